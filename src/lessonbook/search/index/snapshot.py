"""The index on disk: its layout, and reading one commit of it."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from tantivy import Document, Index, Occur, Query, Schema, SchemaBuilder

from lessonbook.records.model import Record, Skipped
from lessonbook.search.analysis import Analysed
from lessonbook.search.index import reader
from lessonbook.search.index.reader import HAS_TOPICS, LIMITED_TO_PROJECTS, Item, TermCounts
from lessonbook.search.lanes import Lane, is_own
from lessonbook.search.results import Filters

# Raise the number when the analyser, the parser or a document changes: indexes are then rebuilt.
FORMAT = " ".join(["13", *Record._fields])
_SECTIONS = ("problem", "cause", "solution", "verification")
_SEGMENT_FILES = ("idx", "term", "store", "fieldnorm")


class LaneState(TypedDict):
    version: str
    skipped: dict[str, str]  # reasons by key
    added: int  # records and their terms since the lane was last built whole
    terms: int


def schema() -> Schema:
    builder = SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("outside", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("mark", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("data", stored=True)
    return builder.build()


def document(marks: Iterable[str], data: object, text: str = "") -> Document:
    made = Document()
    for mark in marks:
        made.add_text("mark", mark)
    made.add_text("text", text)
    made.add_bytes("data", json.dumps(data).encode())
    return made


def key_mark(lane: Lane, key: str) -> str:
    return f"key:{lane}:{key!a}"


def record_document(record: Record, lane: Lane) -> tuple[Document, int]:
    """The document, and its length in terms. The id is reversed, to be found by its ending."""
    analysed = Analysed.of(record)
    marks = [key_mark(lane, record.page_key), f"di:{record.id[::-1]}"]
    marks += [f"uid:{record.uid}"] if record.uid else []
    text = analysed.weighted() if record.is_searchable else ""
    made = document(marks + reader.marks_of(record, lane), _packed(record, lane, analysed), text)
    if not is_own(lane):  # only to count how many of a term's holders are in the sources
        made.add_text("outside", text)
    return made, text.count(" ")


def _packed(record: Record, lane: Lane, analysed: Analysed) -> list[object]:
    """The item as JSON values. A section is part of the body, so only its place is stored."""
    places = {name: _place(getattr(record, name), record.body) for name in _SECTIONS}
    terms = analysed._asdict() | {"problem": _place(analysed.problem, analysed.body)}
    return [lane, list((record._asdict() | places).values()), list(terms.values())]


def _unpacked(lane: Lane, values: list[Any], analysed: list[Any]) -> Item:
    record = Record._make([tuple(value) if type(value) is list else value for value in values])
    texts: dict[str, Any] = {n: _text_at(getattr(record, n), record.body) for n in _SECTIONS}
    terms = Analysed(*analysed)
    problem = _text_at(terms.problem, terms.body)
    return Item(record._replace(**texts), lane, terms._replace(problem=problem))


def _place(text: str, whole: str) -> str | Sequence[int]:
    start = whole.find(text)
    return text if start < 0 else (start, start + len(text))


def _text_at(place: str | Sequence[int], whole: str) -> str:
    return place if isinstance(place, str) else whole[place[0] : place[1]]


class DamagedIndexError(Exception):
    """The index cannot be read or written. Any other error is no reason to rebuild it."""


@contextmanager
def tantivy_errors() -> Iterator[None]:
    """Tantivy reports a broken file or a full disk as a plain ValueError, or panics."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ in ("ValueError", "JSONDecodeError", "PanicException"):
            raise DamagedIndexError(str(error)) from error
        raise


class Snapshot:
    """One commit. Later commits do not change what it answers."""

    @tantivy_errors()
    def __init__(self, folder: Path) -> None:
        segments = json.loads((folder / "meta.json").read_bytes())["segments"]
        stems = [segment["segment_id"].replace("-", "") for segment in segments]
        self._files = [folder / f"{stem}.{kind}" for stem in stems for kind in _SEGMENT_FILES]
        self._committed = (folder / "meta.json").stat().st_mtime_ns
        if not self.is_untouched():
            raise DamagedIndexError("a file is missing, or was changed after its commit")
        self.index = Index.open(str(folder))
        self.index.config_reader("manual")
        self._schema = self.index.schema
        self._searcher = self.index.searcher()
        ((format, lanes),) = self._data(self._marked(["state"]))
        if format != FORMAT:
            raise DamagedIndexError("another release wrote this index")
        self.lanes: dict[Lane, LaneState] = lanes
        self.size = self._searcher.num_docs - len(self.lanes) - 1  # less checkpoints and state
        if self.has(HAS_TOPICS):  # such a page is found only as its topics
            self.size -= self._count(self._marked([HAS_TOPICS]))
        self.mean_length = _mean_length(self.lanes.values())
        skipped = (lanes[lane]["skipped"].items() for lane in filter(is_own, lanes))
        self.skipped: Sequence[Skipped] = [Skipped(*each) for pairs in skipped for each in pairs]

    def is_untouched(self) -> bool:
        """Tantivy never writes to a committed file, so one that is newer has been damaged."""
        try:
            return all(file.stat().st_mtime_ns <= self._committed for file in self._files)
        except OSError:
            return False

    def checkpoint(self, lane: Lane) -> str | None:
        return next(iter(self._data(self._marked([f"checkpoint:{lane}"]))), None)

    def frequency(self, term: str, field: str = "text") -> int:
        try:  # a search asks this hundreds of times, so it enters no context manager for it
            return self._searcher.doc_freq(field, term)
        except BaseException:
            with tantivy_errors():
                raise

    def size_of(self, lanes: Sequence[Lane]) -> int:
        marks = [f"lane:{lane}" for lane in lanes]
        pages = self._count(self._in_groups([marks, [HAS_TOPICS]])) if self.has(HAS_TOPICS) else 0
        return self._count(self._marked(marks)) - pages

    def without_sources(self) -> TermCounts:
        return self if all(map(is_own, self.lanes)) else _OwnCounts(self)

    def has(self, mark: str) -> bool:
        return self.frequency(mark, "mark") > 0

    def nearest(self, weights: Mapping[str, float], filters: Filters, count: int) -> list[Item]:
        terms = (
            Query.boost_query(Query.term_query(self._schema, "text", term, "freq"), weight)
            for term, weight in weights.items()
        )
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        if not self.has(LIMITED_TO_PROJECTS):
            filters = filters._replace(project=None)
        groups = reader.required_facets(filters)
        # A bare union lets tantivy skip most records, so lanes are filtered only when it matters.
        if not any(self.has(f"lane:{lane}") for lane in self.lanes if lane not in filters.lanes):
            del groups[0]
        if groups:
            query = query.and_must_match(Query.const_score_query(self._in_groups(groups), 0))
        return self._items(query, count)

    def passing(self, filters: Filters, *groups: list[str]) -> list[Item]:
        return self._items(self._in_groups([*reader.required_facets(filters), *groups]))

    @tantivy_errors()
    def ending_with(self, name: str) -> list[Item]:
        name = name.encode(errors="replace").decode()
        ids = self._searcher.terms_with_prefix("mark", f"di:{name[::-1]}")
        return self._items(self._marked([f"uid:{name}", *(mark for mark, _ in ids)]))

    @tantivy_errors()
    def marks_after(self, prefix: str) -> list[str]:
        found = self._searcher.terms_with_prefix("mark", prefix)
        return [mark.removeprefix(prefix) for mark, _ in found]

    def having(self, marks: Iterable[str], count: int | None = None) -> list[Item]:
        # A look-up of each mark costs less than a query that finds nothing.
        held = list(filter(self.has, (mark.encode(errors="replace").decode() for mark in marks)))
        return self._items(self._marked(held), count) if held else []

    def _marked(self, marks: Sequence[str]) -> Query:
        return Query.term_set_query(self._schema, "mark", marks)

    def _in_groups(self, groups: list[list[str]]) -> Query:
        return Query.boolean_query([(Occur.Must, self._marked(group)) for group in groups])

    @tantivy_errors()
    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    @tantivy_errors()
    def _data(self, query: Query, count: int | None = None) -> list[Any]:
        if count is None:
            count = self._count(query)
        hits = self._searcher.search(query, count, count=False).hits if count else []
        return [json.loads(self._searcher.doc(address)["data"][0]) for _, address in hits]

    def _items(self, query: Query, count: int | None = None) -> list[Item]:
        return [_unpacked(*each) for each in self._data(query, count)]


class _OwnCounts:
    """The counts of the corpus alone, in an index that holds sources too."""

    def __init__(self, whole: Snapshot) -> None:
        self._whole = whole
        own = [lane for lane in whole.lanes if is_own(lane)]
        self.size = whole.size_of(own)
        self.mean_length = _mean_length([whole.lanes[lane] for lane in own])

    def frequency(self, term: str) -> int:
        return self._whole.frequency(term) - self._whole.frequency(term, "outside")


def _mean_length(states: Collection[LaneState]) -> float:
    return sum(each["terms"] for each in states) / (sum(each["added"] for each in states) or 1)


def open_snapshot(folder: Path) -> Snapshot | None:
    """None when there is no index yet, or none that this release can trust."""
    try:
        return Snapshot(folder)
    except (DamagedIndexError, OSError, KeyError, TypeError, UnicodeError):
        return None
