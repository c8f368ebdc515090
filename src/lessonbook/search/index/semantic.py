"""The optional engine: how near in meaning a query is to each record, by a small ONNX model."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

import numpy
from numpy.typing import NDArray

from lessonbook.errors import LessonsError
from lessonbook.records.model import Record
from lessonbook.search.index.cache import Progress
from lessonbook.search.index.reader import Item, passes
from lessonbook.search.results import Filters

Vectors = NDArray[numpy.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_MOST_TOKENS = 256
_MOST_CHARACTERS = 2000
_NEAREST = 10


class Model:
    """A sentence-transformers model exported to ONNX: mean pooling, unit length."""

    def __init__(self, name: str) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            network, vocabulary = _files(name)
        except ImportError as error:
            raise LessonsError(
                f"The semantic engine needs {error.name}. In a clone of lessons, run: "
                "uv tool install --force '.[semantic]' (or pipx install --force, or pip install, "
                "whichever installed lessons)."
            ) from None
        try:
            tokenizer = Tokenizer.from_file(str(vocabulary))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            options = onnxruntime.SessionOptions()
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # share cores
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:  # neither library has a base class of its own
            raise LessonsError(f"Cannot load the model {name}: {error}. Replace it.") from None
        with network.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha1").digest()

    def embed(self, text: str) -> Vectors:
        ids = numpy.array([self._tokenizer.encode(text[:_MOST_CHARACTERS]).ids], dtype=numpy.int64)
        ones, zeros = numpy.ones_like(ids), numpy.zeros_like(ids)
        given = {"input_ids": ids, "attention_mask": ones, "token_type_ids": zeros}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        vector: Vectors = self._session.run(None, inputs)[0][0].mean(axis=0, dtype=numpy.float32)
        return vector / (numpy.linalg.norm(vector) or numpy.float32(1))


def _files(name: str) -> tuple[Path, Path]:
    folder = Path(name).expanduser()
    if folder.is_dir():
        network = "model.onnx" if (folder / "model.onnx").exists() else "onnx/model.onnx"
        return folder / network, folder / "tokenizer.json"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetched(file: str) -> Path:
        cached = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))

    try:
        return fetched("onnx/model.onnx"), fetched("tokenizer.json")
    except Exception as error:  # the hub's client lets those of its HTTP library through
        raise LessonsError(
            f"Cannot get the model {name} ({type(error).__name__}). Connect once to download it, "
            "or set LESSONS_MODEL to a folder with model.onnx and tokenizer.json."
        ) from None


_loaded = cache(Model)


def chosen_model() -> Model:
    return _loaded(os.environ.get("LESSONS_MODEL") or DEFAULT_MODEL)


def _passages(record: Record) -> list[str]:
    """The texts whose vectors are averaged to give the record's."""
    summary = " ".join((record.title, *record.errors, *record.symptoms, *record.tags))
    opening = f"{record.title}\n{record.problem}\n{record.cause or record.body}"
    return [summary, record.problem or record.title, opening]


class Meanings:
    """The vectors of some records. They are cached by content, so an edit costs one record."""

    def __init__(
        self, model: Model, items: Sequence[Item], cache_file: Path, progress: Progress | None
    ) -> None:
        self.model, self._progress = model, progress
        self._items = [item for item in items if item.record.is_searchable]
        self._places = {(item.lane, item.record.key): n for n, item in enumerate(self._items)}
        try:
            self._vectors = self._load(cache_file)
        except sqlite3.OperationalError:  # locked or read-only: do without
            self._vectors = self._load(":memory:")
        except sqlite3.DatabaseError:
            cache_file.unlink(missing_ok=True)
            self._vectors = self._load(cache_file)

    def nearest(self, meaning: Vectors, filters: Filters) -> list[Item]:
        order = numpy.argsort(-(self._vectors @ meaning)) if self._items else ()
        passing = (self._items[place] for place in order if passes(self._items[place], filters))
        return list(islice(passing, _NEAREST))

    def cosine(self, item: Item, meaning: Vectors) -> float:
        place = self._places.get((item.lane, item.record.key))
        return 0.0 if place is None else float(self._vectors[place] @ meaning)

    def _load(self, cache_file: Path | str) -> Vectors:
        texts = [_passages(item.record) for item in self._items]
        keys = [hashlib.sha1(self.model.digest + ascii(each).encode()).digest() for each in texts]
        with closing(sqlite3.connect(cache_file, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
            known = dict(database.execute("SELECT key, vector FROM vectors"))
            missing = {key: each for key, each in zip(keys, texts, strict=True) if key not in known}
            for done, (key, passages) in enumerate(missing.items(), 1):
                known[key] = numpy.mean(list(map(self.model.embed, passages)), 0).tobytes()
                database.execute("REPLACE INTO vectors VALUES (?, ?)", (key, known[key]))
                if self._progress:
                    self._progress(done, len(missing))
        return numpy.array([numpy.frombuffer(known[key], numpy.float32) for key in keys])
