import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessonbook.errors import LessonsError
from lessonbook.hosts import HOSTS, transcripts
from lessonbook.hosts.rows import parse_row
from lessonbook.hosts.transcripts import (
    Checkpoint,
    Step,
    Usage,
    find_transcripts,
    read_transcript,
)
from tests.hosts import transcripts as make
from tests.hosts.transcripts import STORY, TOTALS, write_lines

LINES = {
    "claude-code": make.claude(),
    "codex new": make.codex("new"),
    "codex code-mode": make.codex("code mode"),
    "codex old": make.codex("old"),
    "copilot new": make.copilot(),
    "copilot old": make.copilot("old"),
    "gemini": make.gemini(),
    "openclaw": make.openclaw(),
}
DATABASES = {
    "opencode": lambda path: make.opencode_database(path, make.opencode()),
    "hermes": lambda path: make.hermes_database(path, make.hermes()),
    "openclaw": lambda path: make.openclaw_database(path, [("s1", e) for e in make.openclaw()]),
}
each_shape = pytest.mark.parametrize("shape", LINES)
each_database = pytest.mark.parametrize("host", DATABASES)


def read(shape, path, cursor=None):
    return list(read_transcript(shape.split()[0], path, cursor))


def steps(found):
    return [item for item in found if isinstance(item, Step)]


def story(found):
    return [(step.command, step.output, step.exit_code) for step in steps(found)]


def totals(found):
    latest = {item.key: item for item in found if isinstance(item, Usage)}.values()
    names = ("input", "cache_read", "cache_write", "output", "calls")
    return tuple(sum(getattr(usage, name) for usage in latest) for name in names)


@each_shape
def test_lines_give_the_commands_the_failure_and_the_tokens(shape, tmp_path):
    (tmp_path / ".project_root").write_text(make.CWD)
    path = write_lines(tmp_path / "chats/t.jsonl", LINES[shape])
    found = read(shape, path)
    assert (story(found), totals(found)) == (STORY, TOTALS)
    assert [step.failed for step in steps(found)] == [True, False]
    assert {(item.session, item.cwd) for item in found[:-1]} == {("s1", make.CWD)}
    assert read(shape, path, found[-1].cursor) == found[-1:]


@each_database
@pytest.mark.parametrize("as_dump", [False, True])
def test_databases_give_the_same(host, as_dump, tmp_path):
    path = DATABASES[host](tmp_path / "odd name?#.db")
    path = make.dump(path) if as_dump else path
    before = path.read_bytes()
    found = read(host, path)
    assert (story(found), totals(found)) == (STORY, TOTALS)
    assert {(item.session, item.cwd) for item in found[:-1]} == {("s1", make.CWD)}
    assert steps(read(host, path, found[-1].cursor)) == []
    assert path.read_bytes() == before


@each_shape
def test_a_file_read_as_it_grows_gives_each_step_once(shape, tmp_path):
    path = write_lines(tmp_path / "t.jsonl", LINES[shape])
    content, whole = path.read_bytes(), read(shape, path)
    found, cursor = [], None
    for size in [*range(0, len(content), 23), len(content)]:
        path.write_bytes(content[:size])
        found += read(shape, path, cursor)
        cursor = found[-1].cursor
        assert "build" not in cursor
    assert (steps(found), totals(found)) == (steps(whole), TOTALS)


@each_shape
def test_every_checkpoint_is_safe_to_resume_from(shape, tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "ROWS_A_CHECKPOINT", 1)
    path = write_lines(tmp_path / "t.jsonl", LINES[shape])
    whole = read(shape, path)
    checkpoints = [n for n, item in enumerate(whole) if isinstance(item, Checkpoint)]
    assert len(checkpoints) > len(LINES[shape])
    for n in checkpoints:
        resumed = whole[:n] + read(shape, path, whole[n].cursor)
        assert (steps(resumed), totals(resumed)) == (steps(whole), TOTALS)


@each_shape
def test_windows_files_damaged_rows_and_unknown_rows_change_nothing(shape, tmp_path):
    path = write_lines(tmp_path / "t.jsonl", LINES[shape])
    clean = read(shape, path)[:-1]
    noise = b'\r\n\r\n{"type": "novel"}\r\n{"cut\r\n[1]\r\n\xff\x00\r\n' + b"[" * 5000 + b"\r\n"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", noise))
    assert read(shape, path)[:-1] == clean


def test_counts_written_in_other_ways(tmp_path):
    usage = {"input_tokens": "5", "cache_read_input_tokens": True, "output_tokens": 7.0}
    path = write_lines(
        tmp_path / "t.jsonl", [make.claude_row("assistant", "", id="m", usage=usage)]
    )
    assert totals(read("claude-code", path)) == (5, 0, 0, 7, 1)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@each_shape
def test_a_field_of_any_other_type_is_no_crash(shape, tmp_path):
    rows = json.loads(json.dumps(LINES[shape]))
    rows.append(json.loads(json.dumps(rows[0])))
    for parent, key in list(places(rows)):
        original = parent[key]
        for parent[key] in (None, 1e300, "\ud800", [[]], {"a": 1}):
            found = read(shape, write_lines(tmp_path / "t.jsonl", rows))
            assert isinstance(found[-1], Checkpoint)
            assert all("".join(map(str, item)).encode() for item in found)
        parent[key] = original


@pytest.mark.parametrize("cursor", ["", "junk", '{"last": 99999999, "needed": [-4]}'])
def test_a_cursor_that_does_not_fit_means_the_start(cursor, tmp_path):
    path = write_lines(tmp_path / "t.jsonl", make.claude())
    assert story(read("claude-code", path, cursor)) == STORY


def test_a_replaced_or_truncated_file_is_read_again(tmp_path):
    path = write_lines(tmp_path / "t.jsonl", make.claude())
    cursor = read("claude-code", path)[-1].cursor
    assert story(read("claude-code", write_lines(path, make.claude("s2")), cursor)) == STORY
    assert story(read("claude-code", write_lines(path, make.claude()[:6]), cursor)) == STORY[:1]


def test_a_fork_repeats_its_parents_keys(tmp_path):
    parent = read("claude-code", write_lines(tmp_path / "a.jsonl", make.claude()))
    fork = read("claude-code", write_lines(tmp_path / "b.jsonl", make.claude("s2")))
    assert [step.key for step in steps(fork)] == [step.key for step in steps(parent)]
    assert totals(parent + fork) == TOTALS
    rows = make.codex("old")
    header = make.codex_row("session_meta", id="s2", forked_from_id="s1")
    parent = read("codex", write_lines(tmp_path / "c.jsonl", rows))
    fork = read("codex", write_lines(tmp_path / "d.jsonl", [header, *rows[1:]]))
    assert totals(parent + fork) == TOTALS


def test_denials_are_no_steps_and_other_tools_have_no_command(tmp_path):
    rows = [
        *make.claude_call("a", "Bash", {"command": "rm x"}, "Denied", True, toolDenialKind="rule"),
        *make.claude_call("b", "Bash", {"command": "rm y"}, "The user said no", True),
        *make.claude_call("c", "Read", {"command": "x"}, f"No file{make.INJECTED}", True),
    ]
    [step] = steps(read("claude-code", write_lines(tmp_path / "t.jsonl", rows)))
    assert (step.tool, step.command, step.output, step.failed) == ("Read", "", "No file", True)
    assert (step.seconds, step.at) == (2, "2026-03-01T10:00:02.000000Z")


def test_an_edit_names_its_file(tmp_path):
    rows = make.claude_call("e", "Edit", {"file_path": "/a.py"}, "ok")
    [step] = steps(read("claude-code", write_lines(tmp_path / "t.jsonl", rows)))
    assert step.edited == ("/a.py",)


def test_old_codex_gives_a_long_command_the_result_of_its_last_poll(tmp_path):
    running, done = "Process running with session ID 7", "Process exited with code 1"
    rows = [
        make.codex_row("session_meta", id="s1"),
        *make.codex_call("a", "exec_command", running, cmd="make"),
        *make.codex_call("b", "write_stdin", running, session_id=7),
    ]
    path = write_lines(tmp_path / "t.jsonl", rows)
    [checkpoint] = read("codex", path)
    write_lines(path, rows + make.codex_call("c", "write_stdin", done, "no rule", session_id=7))
    assert story(read("codex", path, checkpoint.cursor)) == [("make", "no rule", 1)]


def test_hermes_follows_late_results_growing_totals_compaction_and_denials(tmp_path):
    path = make.hermes_database(tmp_path / "state.db", make.hermes()[:3], (1, 0, 0, 1, 1))
    first = read("hermes", path)
    denied = make.hermes_call("d", "rm -r x", make.hermes_result("", -1, status="blocked"))
    make.hermes_database(path, make.hermes()[3:] + denied + make.hermes()[2:])
    found = first + read("hermes", path, first[-1].cursor)
    assert (story(found), totals(found)) == (STORY, TOTALS)


def test_opencode_follows_a_call_that_ends_later_and_counts_a_fork_once(home):
    first, *rest = make.opencode()
    running = first | {"state": {"status": "running", "input": first["state"]["input"]}}
    path = make.opencode_database(home / ".local/share/opencode/opencode.db", [running, *rest])
    assert find_transcripts("opencode") == [path]
    early = read("opencode", path)
    make.opencode_database(path, [first, *rest])
    late = read("opencode", path, early[-1].cursor)
    assert (story(early), story(late), steps(late)[0].seconds) == (STORY[1:], STORY[:1], 2)
    make.opencode_database(path, make.opencode(), session="fork")
    forked = early + late + read("opencode", path, late[-1].cursor)
    assert (len({step.key for step in steps(forked)}), totals(forked)) == (2, TOTALS)


def test_openclaw_keeps_interleaved_sessions_apart(tmp_path):
    pairs = zip(make.openclaw("a"), make.openclaw("b"), strict=True)
    events = [event for pair in pairs for event in zip("ab", pair, strict=True)]
    found = steps(read("openclaw", make.openclaw_database(tmp_path / "x.sqlite", events)))
    assert [(s.session, s.failed, s.seconds) for s in found] == [
        (session, failed, 1.5) for failed in (True, False) for session in "ab"
    ]


def test_a_dump_cannot_write_files(tmp_path):
    path = make.dump(DATABASES["hermes"](tmp_path / "state.db"))
    statements = [
        "COMMIT;",
        f"ATTACH '{tmp_path}/attached' AS other;",
        "CREATE TABLE other.t (a);",
        f"VACUUM INTO '{tmp_path}/vacuumed';",
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
        "SELECT i FROM n;",
    ]
    path.write_text("\n".join([path.read_text(), *statements]))
    assert story(read("hermes", path)) == STORY
    assert sorted(file.name for file in tmp_path.iterdir()) == ["state.db", "state.sql"]


@pytest.mark.parametrize("host", [host for host in HOSTS if host != "cursor"])
def test_a_file_of_another_kind_is_refused(host, tmp_path):
    others = [rows for shape, rows in LINES.items() if not shape.startswith(host)]
    paths = [write_lines(tmp_path / f"{n}.jsonl", rows) for n, rows in enumerate(others)]
    paths += [build(tmp_path / name) for name, build in DATABASES.items() if name != host]
    (tmp_path / "notes.sql").write_text("just a note")
    (tmp_path / "cr").write_text("\r".join(map(json.dumps, make.claude())))
    for path in [*paths, tmp_path / "cr", tmp_path / "notes.sql", tmp_path / "missing", tmp_path]:
        with pytest.raises(LessonsError, match="Check the path"):
            read(host, path)


def test_a_giant_line_keeps_its_ends_in_little_memory(tmp_path):
    output = "Exit code 1\nfirst " + ('é\\"\n' + "x" * 200) * 100_000 + " last"
    rows = make.claude_call("a", "Bash", {"command": "make"}, output, True, toolUseResult=output)
    path = write_lines(tmp_path / "t.jsonl", [*rows, {"many": [10**17] * 250_000}, *make.claude()])
    tracemalloc.start()
    found = steps(read("claude-code", path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert (found[0].output[:7], found[0].output[-4:], found[0].failed) == ("first é", "last", True)
    assert len(found[0].output) < 9000
    assert story(found[1:]) == STORY


@given(st.text('a"\\é😀\n', min_size=1, max_size=6), st.integers(999, 70_000), st.booleans())
def test_cutting_a_string_anywhere_leaves_valid_json(unit, size, escaped):
    data = json.dumps(
        {"a": unit, "b": unit * (60_000 // len(unit)), "c": 3}, ensure_ascii=escaped
    ).encode()
    row = parse_row(data[at : at + size] for at in range(0, len(data), size))
    assert (row["a"], row["c"]) == (unit, 3)
    assert row["b"].startswith(unit)


def test_finding_transcripts(home, tmp_path, monkeypatch):
    assert find_transcripts("claude-code", []) == []
    names = ("projects/p/s.jsonl", "projects/p/s/subagents/agent-1.jsonl", "history.jsonl")
    files = [write_lines(home / ".claude" / name, []) for name in names]
    assert set(find_transcripts("Claude Code", [])) == set(files[:2])
    assert find_transcripts("claude-code", [files[1].parent, files[1]]) == [files[1]]
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    database = DATABASES["hermes"](tmp_path / "state.db")
    assert find_transcripts("hermes", []) == [database]
    for host, path, cause in [
        ("codex", home / "missing", "neither a file nor"),
        ("cursor", home, "no results"),
        ("vim", home, "no host"),
    ]:
        with pytest.raises(LessonsError, match=cause):
            find_transcripts(host, [path])
