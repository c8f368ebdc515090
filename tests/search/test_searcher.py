"""Which records are served, and how a hit looks."""

import pytest

from lessonbook.journal.standing import Standing
from lessonbook.search.ranking import with_standing
from lessonbook.search.results import Filters
from lessonbook.search.signals import Candidate
from lessonbook.search.weights import LEXICAL
from tests.search.corpora import ENGINES, LESSONS, LOCKED, fill, ids, write

SQLITE = LESSONS["sqlite/locked"]


def names(entries):
    return [entry.record.id for entry in entries]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_empty_corpus_says_so(searcher, engine):
    found = searcher.search(LOCKED, engine=engine)
    assert found.verdict == "none"
    assert "empty" in found.warnings[0]


def test_skipped_files_are_named_until_they_are_mended(root, searcher):
    fill(root)
    bad = [root / "lessons" / f"bad{number}.md" for number in range(7)]
    for path in bad:
        path.write_bytes(b"caf\xe9")
    found = searcher.search(LOCKED)
    assert ids(found) == ["sqlite/locked"]
    assert len(found.warnings) == 6
    assert "UTF-8" in found.warnings[0] and "2 more" in found.warnings[-1]
    bad.pop().write_text("café", encoding="utf-8")
    for path in bad:
        path.unlink()
    assert searcher.search(LOCKED).warnings == ()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("status", ["archived", "retracted"])
def test_withdrawn_lessons_are_hidden(root, searcher, engine, status):
    write(root, "old", *SQLITE, status=status)
    assert searcher.search(LOCKED, include_weak=True, engine=engine).hits == ()
    assert searcher.records() == []
    assert [entry.hidden for entry in searcher.records(include_hidden=True)] == [True]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["sqlite/locked", "ked", "lessons/sqlite/locked.md", "u-1234567"])
def test_a_superseded_lesson_is_hidden_while_its_successor_stands(root, searcher, engine, name):
    write(root, "sqlite/locked", *SQLITE, uid="u-1234567")
    successor = write(root, "new", "Use a server", supersedes=[name])
    assert ids(searcher.search(LOCKED, engine=engine)) == []
    successor.unlink()
    assert ids(searcher.search(LOCKED, engine=engine)) == ["sqlite/locked"]


def test_only_a_reviewed_published_lesson_with_a_clear_name_supersedes(root, searcher, tmp_path):
    write(root, "a/locked", *SQLITE, supersedes=["a/locked"])
    write(root, "b/locked", "Another")
    write(root, "ambiguous", "Ambiguous", supersedes=["locked"])
    write(root, "unfinished", "Unfinished", supersedes=["a/locked"], status="draft")
    write(tmp_path / "draft", "mine", "Mine", supersedes=["a/locked"])
    assert not any(entry.hidden for entry in searcher.records(include_hidden=True))


def test_many_superseded_lessons_do_not_bury_a_live_one(root, searcher):
    for number in range(60):
        write(root, f"old-{number}", *SQLITE)
    write(
        root, "new", "Newer", "The database is locked.", supersedes=[f"old-{n}" for n in range(60)]
    )
    assert ids(searcher.search(LOCKED, include_weak=True)) == ["new"]


def test_a_draft_neither_hides_nor_passes_for_the_reviewed_lesson(root, searcher, tmp_path):
    write(root, "x", *SQLITE)
    write(tmp_path / "draft", "x", *SQLITE)
    write(tmp_path / "pending", "x", *SQLITE, status="retracted")
    write(tmp_path / "draft", "y", *LESSONS["net/port"])
    write(tmp_path / "pending", "y", *LESSONS["net/port"])
    everything = Filters(lanes=("reviewed", "draft", "pending"))
    only_reviewed = searcher.search(LOCKED, filters=Filters(lanes=("reviewed",)))
    assert [hit.reviewed for hit in only_reviewed.hits] == [True]
    assert [hit.reviewed for hit in searcher.search(LOCKED, filters=everything).hits] == [
        True,
        False,
    ]
    assert ids(searcher.search("EADDRINUSE", filters=everything)) == ["y"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (Filters(domain="DATA"), {"a"}),
        (Filters(tags=("wal",)), {"a", "b"}),
        (Filters(tags=("WAL", "py")), {"a"}),
        (Filters(kinds=("skill",)), set()),
        (Filters(published_only=True), {"a"}),
        (Filters(lanes=()), set()),
    ],
)
def test_filters(root, searcher, engine, filters, expected):
    write(root, "a", *SQLITE, domain="Data", tags=["wal", "Py"])
    write(root, "b", *SQLITE, domain="ops", tags=["wal"], status="draft")
    assert set(ids(searcher.search(LOCKED, filters=filters, engine=engine))) == expected
    assert set(names(searcher.records(filters))) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("foo", ["foo"]),
        ("git\\bar.md", ["git/bar"]),
        ("lessons/git/bar.md", ["git/bar"]),
        ("bar", ["git/bar", "npm/bar"]),
        ("obar", ["git/foobar"]),
        ("uid-7", ["git/foo"]),
        ("", []),
        (".*", []),
        ("\udcff", []),
    ],
)
def test_find(root, searcher, name, expected):
    for id in ("foo", "git/bar", "npm/bar", "git/foobar"):
        write(root, id, "A title")
    write(root, "git/foo", "A title", uid="uid-7", status="retracted")
    assert names(searcher.find(name)) == expected


def test_triggered_gives_the_visible_records_of_a_program(root, searcher, tmp_path):
    write(root, "push", "Push", triggers={"commands": ["git push --force"]})
    write(root, "gone", "Gone", triggers={"commands": ["git gc"]}, status="archived")
    write(root, "apt", "Apt", triggers={"commands": ["apt install"]})
    write(tmp_path / "draft", "reset", "Reset", triggers={"commands": ["git reset"]})
    assert names(searcher.triggered(["git", "ls"], Filters().lanes)) == ["push", "reset"]


def test_flags_lower_a_hit_and_dormant_ones_need_asking_for(root, searcher):
    write(root, "x", *SQLITE)

    def search(standing, **options):
        return searcher.search(LOCKED, standings=lambda found: [standing] * len(found), **options)

    (plain,) = search(Standing(confirmations=2)).hits
    (flagged,) = search(Standing(flags={"outdated": 2})).hits
    assert plain.confirmations == 2
    assert flagged.confidence < plain.confidence
    assert flagged.warnings == ("Flagged as outdated on 2 machines.",)
    assert search(Standing(dormant=True)).verdict == "none"
    assert search(Standing(dormant=True)).hits == ()
    assert ids(search(Standing(dormant=True), include_weak=True)) == ["x"]


def test_a_hit_shows_its_sections_the_words_that_matched_and_why(root, searcher):
    fill(root)
    (hit,) = searcher.search(LOCKED, explain=True).hits
    assert (hit.title, hit.problem, hit.solution) == SQLITE
    assert {"OperationalError", "database", "locked"} <= set(hit.matched)
    assert hit.explanation["strongest_terms"] > 0
    assert searcher.search(LOCKED).hits[0].explanation is None


def test_long_text_is_cut_and_the_cut_is_marked(root, searcher):
    write(root, "long", "Long", LOCKED, "```sh\n" + "echo step\n" * 5000 + "```")
    (hit,) = searcher.search(LOCKED).hits
    assert len(hit.solution) < 2200
    assert hit.solution.count("```") == 2
    assert hit.solution.endswith("`lessons show long`]")


def test_a_note_without_sections_shows_its_text(root, searcher):
    write(root, "note", "").write_text(f"# A note\n\nOn {LOCKED}, switch to WAL.\n")
    assert "switch to WAL" in searcher.search(LOCKED).hits[0].solution


def test_a_lesson_for_another_system_is_marked(root, searcher):
    write(root, "here", *SQLITE, os=["linux", "macos", "windows"])
    write(root, "there", *SQLITE, os=["Plan9"])
    warnings = {hit.id: hit.warnings for hit in searcher.search(LOCKED).hits}
    assert warnings == {"here": (), "there": ("Written for plan9, which is not this system.",)}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_domain_or_tag_that_no_record_has_is_named(root, searcher, engine):
    write(root, "a", *SQLITE, domain="SQLite", tags=["wal"])

    def warnings(**filters):
        found = searcher.search(LOCKED, filters=Filters(**filters), engine=engine)
        return [warning.partition(".")[0] for warning in found.warnings]

    assert warnings(domain="sqlite", tags=("WAL",)) == []
    assert warnings(domain="sqllite", tags=("wal", "wall")) == [
        "No record has the domain 'sqllite'",
        "No record has the tag 'wall'",
    ]


@pytest.mark.parametrize("lane", ["draft", "pending"])
def test_an_edit_is_told_apart_from_the_published_lesson(root, searcher, tmp_path, lane):
    write(root, "x", *SQLITE)
    write(tmp_path / lane, "x", *SQLITE)
    write(tmp_path / lane, "new", *SQLITE)
    found = searcher.search(LOCKED, include_weak=True, filters=Filters(lanes=("reviewed", lane)))
    assert {(hit.id, hit.reviewed): hit.warnings for hit in found.hits} == {
        ("x", True): (),
        ("x", False): ("An unreviewed edit of the published lesson.",),
        ("new", False): (),
    }


@pytest.mark.parametrize(
    ("standing", "verdict"),
    [
        (Standing(flags={"wrong": 1}), "match"),
        (Standing(flags={"duplicate": 3}), "match"),
        (Standing(flags={"wrong": 2, "stale": 1}), "possible"),
        (Standing(confirmations=2, flags={"wrong": 2, "stale": 1}), "match"),
    ],
)
def test_only_several_agents_who_outnumber_its_confirmers_silence_a_lesson(standing, verdict):
    lowered = with_standing(Candidate(None, {}, [], {}, [], 0.6), standing, LEXICAL.match)
    assert lowered.confidence < 0.6
    assert LEXICAL.verdict(lowered.confidence) == verdict


def test_the_number_of_hits_changes_neither_the_verdict_nor_the_first_hits(root, searcher):
    fill(root)
    for number in range(30):  # BM25 fetches these first, and the order's weights prefer the others
        write(root, f"a{number}", f"Note {number}", f"Case {number}.", "queue stalls worker " * 9)
        write(root, f"b{number}", f"A queue stalls {number}", "It waits. " * 99, f"Step {number}.")
    short, long = (
        searcher.search("worker queue stalls", limit=n, include_weak=True) for n in (5, 99)
    )
    assert (long.verdict, long.hits[:5]) == (short.verdict, short.hits)
    assert len(set(ids(long))) == len(long.hits) > 60
    assert [hit.confidence for hit in long.hits] == sorted(
        (h.confidence for h in long.hits), reverse=True
    )
