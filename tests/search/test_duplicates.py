import pytest

from lessonbook.records.model import Record
from lessonbook.search.duplicates import likely_duplicates
from tests.search.shelves import LESSONS, LOCKED, fill, write

REWORDINGS = [
    ("Database is locked error in SQLite", f"I got {LOCKED}.", "Enable WAL and a busy timeout."),
    (
        "SQLite locks when workers write concurrently",
        "With several workers writing, SQLite reports that the database is locked.",
        "Use PRAGMA journal_mode=WAL, and give connections a busy_timeout.",
    ),
    (
        "Avoid lock errors with WAL",
        "Parallel writers make sqlite3 raise OperationalError because the database is locked.",
        "Switch the journal mode to WAL; add a timeout.",
    ),
]
OTHER_FAILURES = [
    (
        "SQLite cannot open the database file",
        "A worker stops with `sqlite3.OperationalError: unable to open database file`.",
        "Create the parent folder first, and use an absolute path.",
    ),
    (
        "SQLite says there is no such table",
        "A query stops with `sqlite3.OperationalError: no such table: users`.",
        "Run the migrations on each new database.",
    ),
]


def duplicates(catalog, texts, id="new", **fields):
    title, problem, solution = texts
    record = Record(id, title, problem=problem, solution=solution, **fields)
    return [entry.record.id for entry in likely_duplicates(catalog, record, ["reviewed"])]


@pytest.mark.parametrize("alone", [True, False])
def test_rewordings_are_named_and_other_failures_of_the_tool_are_not(root, catalog, alone):
    write(root, "sqlite/locked", *LESSONS["sqlite/locked"]) if alone else fill(root)
    assert [duplicates(catalog, texts) for texts in REWORDINGS] == [["sqlite/locked"]] * 3
    assert [duplicates(catalog, texts) for texts in OTHER_FAILURES] == [[], []]


def test_a_record_is_no_duplicate_of_itself_or_of_another_lane(root, catalog, tmp_path):
    texts = LESSONS["sqlite/locked"]
    write(root, "old", *texts, uid="abc")
    write(tmp_path / "draft", "mine", *texts)
    assert duplicates(catalog, texts) == ["old"]
    assert duplicates(catalog, texts, id="old") == []
    assert duplicates(catalog, texts, uid="abc") == []
