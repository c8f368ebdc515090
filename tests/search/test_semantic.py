"""The semantic engine, on a real ONNX network that is small enough to write out here."""

import json
import sys

import pytest

from lessonbook.errors import LessonsError
from lessonbook.search.results import Filters
from tests.search.corpora import fill, ids, searcher_of, write

TOPICS = {"[UNK]": None, "zeppelin": 0, "airship": 0, "sqlite": 1, "port": 2}


@pytest.fixture
def model(tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    pytest.importorskip("tokenizers")
    make, kinds = onnx.helper, onnx.TensorProto
    table = [float(topic == column) for topic in TOPICS.values() for column in range(3)]
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "input_ids"], ["vectors"])],
        "topics",
        [make.make_tensor_value_info("input_ids", kinds.INT64, [1, None])],
        [make.make_tensor_value_info("vectors", kinds.FLOAT, [1, None, 3])],
        [make.make_tensor("table", kinds.FLOAT, [len(TOPICS), 3], table)],
    )
    (folder := tmp_path / "model").mkdir()
    network = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)])
    onnx.save(network, folder / "model.onnx")
    vocabulary = {word: number for number, word in enumerate(TOPICS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    monkeypatch.setenv("LESSONS_MODEL", str(folder))
    return folder


def test_it_finds_a_lesson_that_shares_no_word_and_hides_what_is_hidden(root, searcher, model):
    def search(**options):
        return ids(searcher.search("airship", include_weak=True, **options))

    fill(root)
    write(root, "air", "Zeppelin", "The zeppelin drifts.")
    assert search() == []
    assert search(engine="semantic")[0] == "air"
    assert search(engine="semantic", filters=Filters(domain="git")) == ["git/identity"]
    write(root, "newer", "Newer", supersedes=["air"])
    assert "air" not in search(engine="semantic")


def test_vectors_are_cached_by_content_and_survive_damage(root, tmp_path, model):
    def embedded():
        searcher_of(tmp_path).refresh()
        steps = []
        searcher_of(tmp_path, lambda *step: steps.append(step)).search("port", engine="semantic")
        return len(steps)

    fill(root)
    assert embedded() == 3
    (root / "lessons/net/port.md").rename(root / "lessons/net/moved.md")
    write(root, "air", "Zeppelin")
    assert embedded() == 1
    (tmp_path / "cache/vectors.sqlite").write_bytes(b"rubbish" * 100)
    assert embedded() == 4


def test_a_folder_without_a_model_is_an_error(searcher, model):
    (model / "model.onnx").write_text("not a network")
    with pytest.raises(LessonsError, match="Cannot load the model"):
        searcher.search("port", engine="semantic")


def test_a_missing_extra_says_how_to_install_it(searcher, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(LessonsError, match=r"uv tool install.*\[semantic\].*pipx"):
        searcher.search("port", engine="semantic")
