import json
import os
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures.identity import project_id
from lessonbook.hub.ledger import Ledger
from lessonbook.journal.events import FailureEvent
from lessonbook.journal.store import Journal
from tests.fleet import TOKEN, Node, write
from tests.hooks import Talk
from tests.hosts import transcripts as made
from tests.hosts.transcripts import CWD, claude_call, write_lines

LINE = "error: missing --target"
KINDS = ["failure", "job", "sighting", "usage"]
NOTHING = (0, 0, 0, [0, 0, 0, 0])
STORY = (2, 1, 3, [600, 140, 0, 21])
WRITERS = {
    "claude-code": lambda path: write_lines(path, made.claude()),
    "codex": lambda path: write_lines(path, made.codex("old")),
    "gemini": lambda path: write_lines(path, made.gemini()),
    "openclaw": lambda path: made.openclaw_database(path, [("s1", e) for e in made.openclaw()]),
    "hermes": lambda path: made.hermes_database(path, made.hermes()),
}


@pytest.fixture
def node(tmp_path):
    (tmp_path / "corpus").mkdir()
    return Node("ada", tmp_path / "lessons-home", tmp_path / "corpus")


@pytest.fixture
def story(tmp_path):
    return write_lines(tmp_path / "story.jsonl", made.claude())


def harvest(node, *args, host="claude-code"):
    new = node("harvest", *args, "--host", host)
    return new["commands"], new["failures"], new["calls"], list(new["tokens"].values())


def events(node, kind=None):
    (file,) = node.home.rglob("journal.sqlite")
    with closing(sqlite3.connect(file)) as database:
        found = [json.loads(line) for (line,) in database.execute("SELECT line FROM events")]
    return [event for event in found if kind in (None, event["kind"])]


def total(node, name):
    return sum(event[name] for event in events(node, "usage"))


def session(folder, name, *steps):
    """A step is a command that worked, or a command and its error."""
    rows = []
    for number, step in enumerate(steps):
        command, error = (step, "") if isinstance(step, str) else step
        result = f"Exit code 1\n{error}" if error else "ok"
        rows += claude_call(f"{name}{number}", "Bash", {"command": command}, result, bool(error))
    return write_lines(folder / f"{name}.jsonl", [row | {"sessionId": name} for row in rows])


@pytest.mark.parametrize("host", WRITERS)
def test_each_host_is_counted_once(node, tmp_path, host):
    file = WRITERS[host](tmp_path / "transcript")
    assert harvest(node, file, host=host) == STORY
    first = events(node)
    assert sorted(event["kind"] for event in first) == KINDS
    (failure,) = events(node, "failure")
    assert (failure["command"], failure["error"]) == ("sh build.sh", LINE)
    assert (failure["host"], failure["transcript"]) == (host, str(file))
    (usage,) = events(node, "usage")
    assert (failure.get("project"), failure["at"][:10]) == (usage.get("project"), usage["at"][:10])
    assert "Pass --target" not in json.dumps(first)
    copy = shutil.copy(file, tmp_path / "copy")
    assert harvest(node, file, copy, host=host) == NOTHING
    assert events(node) == first


def test_usage_has_the_transcripts_time(node, story):
    harvest(node, story)
    (usage,) = events(node, "usage")
    assert usage["at"].startswith("2026-03-01T10:00:02")
    assert (usage["tools"], usage["successes"], usage["seconds"]) == ({"Bash": 2}, 1, 4)


def test_a_transcript_that_grows_line_by_line_adds_up(node, tmp_path):
    rows = made.claude()
    for end in range(1, len(rows) + 1):
        harvest(node, write_lines(tmp_path / "live.jsonl", rows[:end]))
    names = ("input", "cache_read", "cache_write", "output", "calls")
    assert tuple(total(node, name) for name in names) == made.TOTALS
    assert (total(node, "commands"), total(node, "seconds")) == (2, 4)
    assert len(events(node, "failure")) == 1


def test_a_fork_adds_only_its_own_steps(node, story, tmp_path):
    more = [r | {"sessionId": "fork"} for r in claude_call("x", "Bash", {"command": "ls"}, "a")]
    harvest(node, story)
    fork = write_lines(tmp_path / "fork.jsonl", made.claude("fork") + more)
    assert harvest(node, fork) == (1, 0, 0, [0, 0, 0, 0])


@pytest.mark.parametrize("batches", [["abc"], ["cba"], ["a", "b", "c"], ["c", "b", "a"]], ids=str)
def test_a_fork_of_a_codex_fork_adds_only_its_own_calls(node, tmp_path, batches):
    def used(total, last):
        info = {"total_token_usage": {"input_tokens": total}}
        info["last_token_usage"] = {"input_tokens": last}
        return made.codex_row("event_msg", type="token_count", info=info)

    rows = [used(1000, 1000), used(1400, 400), used(1450, 50)]
    sessions = {"a": (None, 1), "b": ("a", 2), "c": ("b", 3), "x": (None, 1)}
    for id, (parent, calls) in sessions.items():
        header = made.codex_row("session_meta", id=id, forked_from_id=parent)
        write_lines(tmp_path / id, [header, *rows[:calls]])
    runs = [
        node("harvest", *(tmp_path / id for id in b), "--host", "codex") for b in [*batches, "x"]
    ]
    assert sum(run["tokens"]["input"] for run in runs) == 1450 + 1000  # x only looks like a


def test_a_total_that_grows_in_place_gives_its_growth(node, tmp_path):
    file = made.hermes_database(tmp_path / "state.db", made.hermes())
    harvest(node, file, host="hermes")
    made.hermes_database(file, [], totals=(700, 140, 0, 30, 4))
    assert harvest(node, file, host="hermes") == (0, 0, 1, [100, 0, 0, 9])


def test_a_lost_ledger_counts_nothing_twice(node, story):
    harvest(node, story)
    next(node.home.rglob("harvest.sqlite")).write_text("damaged" * 200)
    assert "delete it" in node("harvest", story, "--host", "claude", code=2)["error"]
    next(node.home.rglob("harvest.sqlite")).unlink()
    write_lines(story, made.claude() + claude_call("x", "Bash", {"command": "ls"}, "a"))
    assert harvest(node, story) == (1, 0, 0, [0, 0, 0, 0])
    assert len(events(node, "failure")) == 1


@pytest.mark.parametrize(("owner", "method"), [(Journal, "capture"), (Ledger, "put")])
@pytest.mark.parametrize("calls", range(1, 4))
def test_a_crash_loses_and_doubles_nothing(node, story, owner, method, calls):
    real, left = getattr(owner, method), iter(range(calls - 1, -1, -1))

    def crash_after(*args, **options):
        result = real(*args, **options)
        if not next(left, 0):
            raise OSError("the power went")
        return result

    with mock.patch.object(owner, method, crash_after):
        node("harvest", story, "--host", "claude-code", code=2)
    write_lines(story, made.claude() + claude_call("x", "Bash", {"command": "ls"}, "a"))
    harvest(node, story)
    assert (total(node, "commands"), total(node, "input")) == (3, 600)
    assert len(events(node, "failure")) == 1


def test_harvests_at_once_share_the_work(node, story):
    runs = [node.start("harvest", story, "--host", "claude-code", "--json") for _ in range(3)]
    assert sorted(json.loads(run.communicate()[0])["commands"] for run in runs) == [0, 0, 2]
    assert total(node, "input") == 600


def test_the_hosts_folder_is_read_only_for_allowed_projects(node, tmp_path):
    node.variables["CLAUDE_CONFIG_DIR"] = str(tmp_path / "claude")
    write_lines(tmp_path / "claude/projects/app/s1.jsonl", made.claude())
    assert "--project" in node("harvest", "--host", "claude-code", code=2)["error"]
    assert harvest(node, "--project", CWD[:-1]) == NOTHING
    assert harvest(node, "--project", CWD[:-1], "--project", "/srv") == STORY


def test_a_bad_file_is_named_and_the_rest_are_read(node, story, tmp_path):
    bad = write(tmp_path / "notes.jsonl", "just some words\n")
    found = node("harvest", tmp_path, "--host", "claude-code")
    assert (found["commands"], found["transcripts"]) == (2, 1)
    assert str(bad) in found["warnings"][0]
    assert str(bad) in node("harvest", bad, story, "--host", "claude-code", code=2)["error"]


def test_no_secret_is_stored(node, tmp_path):
    failing = (f"deploy --token {TOKEN}", f"error: the server refused the token {TOKEN}")
    steps = [failing, f"export KEY={TOKEN}", f"deploy --key {TOKEN}", "make a", "make b"]
    found = node("harvest", *(session(tmp_path, n, *steps) for n in "ab"), "--host", "claude")
    assert found["mistakes"] == 2
    shown = node.run("gaps", node("gaps")["recurring"][0]["id"]).out
    assert "deploy --key" in shown and TOKEN not in shown
    files = [file for file in node.home.rglob("*") if file.is_file()]
    assert not [file for file in files if TOKEN.encode() in file.read_bytes()]


def test_a_search_that_finds_nothing_is_no_failure(node, tmp_path):
    file = session(tmp_path, "a", ("lessons search x", "No match"), "lessons search y")
    assert harvest(node, file)[:2] == (2, 0)
    assert not events(node, "failure")


@pytest.mark.parametrize(
    ("command", "output", "counted"),
    [
        ("make | tail", "ModuleNotFoundError: No module named 'zorp'", 1),
        ("make | tail", "Nothing to be done.", 0),
        ("make", "ModuleNotFoundError: No module named 'zorp'", 0),
        ("cat old.log | tail", "ModuleNotFoundError: No module named 'zorp'", 0),
    ],
)
def test_an_exit_code_of_0_is_judged_as_a_hook_judges_it(node, tmp_path, command, output, counted):
    Talk(node, "live", tmp_path).succeeds(command, output)
    rows = claude_call("x", "Bash", {"command": command}, output)
    harvest(node, write_lines(tmp_path / "past.jsonl", rows))
    assert [each["via"] for each in events(node, "failure")] == ["hook", "harvest"] * counted


@pytest.mark.parametrize("seen_by_hook", [made.ERROR, "fatal: the middle of a long output"])
def test_what_a_hook_saw_counts_once(node, tmp_path, seen_by_hook):
    Talk(node, "a", CWD).fails("sh build.sh", seen_by_hook)
    failing, other = ("sh build.sh", made.ERROR), ("zorp", "zorp: error: the map is sealed")
    file = session(tmp_path, "a", other, failing, failing)
    assert node("harvest", file, "--host", "claude", "--agent", "bo")["mistakes"] == 2
    assert len({each["subject"] for each in events(node, "failure")}) == 1
    next(node.home.rglob("harvest.sqlite")).unlink()
    assert node("harvest", file, "--host", "claude")["mistakes"] == 0


def test_past_failures_earn_a_request_at_once(node, story):
    harvest(node, story)
    assert "lessons new --from" in Talk(node, "new", CWD).fails("sh build.sh", made.ERROR)


def test_gaps_gives_what_agents_did_next(node, tmp_path):
    failing, worse = ("sh build.sh", made.ERROR), ("sh build.sh -t", "error: unknown option -t")
    steps = [failing, "make clean", failing, "ls", worse, "sh build.sh --target dev"]
    files = [session(tmp_path, "a", *steps), *(session(tmp_path, n, failing) for n in "bc")]
    harvest(node, *files)
    files[1].unlink()
    (listed,) = node("gaps")["recurring"]
    assert (listed["conversations"], listed["failed_commands"]) == (3, 4)
    went_on, stopped, gone = node("gaps", listed["id"])["sequels"]
    assert [tuple(step.values()) for step in went_on["steps"]] == [
        ("failed", *worse),
        ("worked", "sh build.sh --target dev", ""),
    ]
    assert "nothing after it" in stopped["note"]
    assert gone["note"] == f"Its transcript has gone: {files[1]}"
    assert "worked  sh build.sh --target dev" in node.run("gaps", listed["id"]).out


def test_failures_without_text_add_to_the_counts_under_the_projects_name(node, story):
    harvest(node, story)
    (own,) = events(node, "failure")
    met = [("app", own["recurrences"]), *[("app", ["#a1"])] * 2, *[("unknown", ["#b2"])] * 2]
    later = "2026-03-02T00:00:00.000000Z"
    counts = [
        FailureEvent(subject=str(n), project=project_id(name), recurrences=ids, at=later)
        for n, (name, ids) in enumerate(met)
    ]
    with mock.patch.dict(os.environ, node.environment):
        LocalCorpus(node.root).journal.capture("bo", counts)
    listed = {(e["project"], e["error"], e["conversations"]) for e in node("gaps")["recurring"]}
    assert listed == {("app", LINE, 2), ("app", "", 2), (project_id("unknown"), "", 2)}
    assert project_id("unknown") not in node.run("gaps").out
    assert "a machine that has met it" in node.run("gaps", "a1").out


def test_a_procedure_that_recurs_is_listed_until_a_skill_has_it(node, tmp_path):
    def listed(name, *steps):
        harvest(node, session(tmp_path, name, *steps))
        return node("gaps")["procedures"]

    steps = ["npm ci", "docker build -t a .", "docker push a"]
    assert not listed("a", *steps, *steps)
    assert not listed("b", *steps[:2], ("make x", "error: no"), steps[2])
    assert not listed("c", steps[0], "ls", "docker build -t b .", "docker push b")
    (procedure,) = listed("d", *steps)
    assert procedure["steps"] == ["npm ci", "docker build", "docker push"]
    assert (procedure["conversations"], procedure["example"]) == (3, steps)
    text = "---\nname: ship\ndescription: Ship it.\n---\n" + "\n".join(steps)
    write(node.root / "skills/ops/ship/SKILL.md", text)
    assert node("gaps")["procedures"] == []


def test_a_purged_command_is_left_in_no_file_of_the_node(fleet, tmp_path):
    node, command = fleet.owner, "admit zzgrace --ward zzgrace"
    steps = [(command, "error: the ward is closed today"), command, "make a", "npm ci"]
    harvest(node, *(session(tmp_path, name, *steps) for name in "abc"))
    assert node("gaps")["procedures"][0]["example"] == steps[1:]
    node("purge", "--text", "zzgrace")
    files = [file for file in node.home.rglob("*") if file.is_file()]
    assert not [file for file in files if b"zzgrace" in file.read_bytes()]
    (tmp_path / "c.jsonl").unlink()
    assert node("gaps")["procedures"] == []
