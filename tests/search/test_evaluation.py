import json

import pytest

from lessonbook.errors import LessonsError
from lessonbook.records.model import Record
from lessonbook.search.evaluation import RankFigures, evaluate, findability
from tests.search.corpora import LOCKED, fill, write

QUERIES = [
    {"id": "a", "kind": "paste", "query": LOCKED, "relevant": ["lessons/sqlite/locked.md"]},
    {"id": "b", "kind": "paste", "query": "EADDRINUSE", "relevant": ["git/identity"]},
    {"id": "c", "query": "zeppelin mooring", "relevant": []},
    {"id": "d", "query": "Author identity unknown", "relevant": []},
]


@pytest.fixture
def queries(tmp_path):
    path = tmp_path / "queries.jsonl"
    path.write_text("\n".join(map(json.dumps, QUERIES)))
    return path


def test_figures_by_kind_and_misses(root, searcher, queries):
    fill(root)
    result = evaluate(searcher, queries)
    assert result.overall.ranks == RankFigures(top1=0.5, top3=0.5, mrr=0.5)
    assert (result.overall.answered, result.overall.false_match) == (0.5, 0.5)
    assert (result.overall.rejected, result.overall.hidden) == (0.5, 0)
    assert result.overall.baseline.top1 == 0.5
    assert [(each.kind, each.answerable) for each in result.by_kind] == [("paste", 2), ("none", 0)]
    assert [(miss.id, miss.first) for miss in result.misses] == [
        ("b", "net/port"),
        ("d", "git/identity"),
    ]


def test_a_windows_file_reads_the_same(root, searcher, queries):
    fill(root)
    clean = evaluate(searcher, queries)
    queries.write_bytes(b"\xef\xbb\xbf" + queries.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert evaluate(searcher, queries) == clean


def test_an_unknown_answer_is_reported(root, searcher, queries):
    fill(root)
    queries.write_text('{"query": "x", "relevant": "typo"}')
    assert "'typo' names 0" in evaluate(searcher, queries).warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no queries"),
        (b'\n{"query": ', "line 2"),
        (b"[1]", "not an object"),
        (b'{"query": "x"}', '"relevant" must'),
        (b'{"query": 3, "relevant": []}', '"query" must'),
        (b"\xff\xfe", "UTF-8"),
    ],
)
def test_a_bad_file_names_its_fault(searcher, queries, content, message):
    queries.write_bytes(content)
    with pytest.raises(LessonsError, match=message):
        evaluate(searcher, queries)


def test_findability_names_whom_a_lesson_displaces_and_changes_nothing(root, searcher):
    fill(root)
    before = searcher.records()
    new = Record("new", "Quota", errors=("Disk quota exceeded",), body="The disk is full.")
    found = findability(searcher, new)
    assert (found.found, found.rank, found.verdict, found.displaces) == (True, 1, "match", ())
    rival = Record("rival", "Locks", errors=(LOCKED,), body=LOCKED)
    assert findability(searcher, rival).displaces == ("sqlite/locked",)
    assert searcher.records() == before


def test_findability_names_those_ahead(root, searcher):
    write(root, "strong", "Quota exceeded on disk", errors=["Disk quota exceeded"], tags=["quota"])
    weak = Record("weak", "Storage", problem="Error: Disk quota exceeded", body="Disk quota.")
    found = findability(searcher, weak)
    assert (found.rank, found.ahead) == (2, ("strong",))
