"""A hook with nothing to say does not load the library, and misses no warning for that."""

import json
import os
import subprocess
import sys

import pytest

from lessonbook.hosts import HOSTS
from lessonbook.hosts.hook import run_hook
from tests.fleet import Fleet, lesson_text, write
from tests.hooks import Talk
from tests.hosts.test_hook import finished

WARNS = "triggers: {commands: [zorp wipe --all]}\ncheck: Did you copy the cache?\n"


def imports_of(arguments, stdin="", environment=None):
    command = [sys.executable, "-X", "importtime", *arguments]
    variables = os.environ | (environment or {})
    done = subprocess.run(command, input=stdin, env=variables, capture_output=True, text=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def modules_loaded(node, event, command):
    payload = {"session_id": "s", "hook_event_name": event, "tool_name": "Bash"}
    stdin = json.dumps(payload | {"tool_input": {"command": command}})
    return imports_of(["-m", "lessonbook", "hook", "claude-code"], stdin, node.environment)


@pytest.mark.parametrize("host", HOSTS)
def test_a_quiet_hook_loads_few_of_our_modules_and_nothing_slow(host, home, corpus):
    stdin = json.dumps(finished(host, home, "ls -la", "total 0", 0))
    argv = [host, "--repo", str(corpus), "--agent", "ada"]
    assert run_hook(argv, stdin.encode()) == ""  # copies the triggers
    loaded = imports_of(["-m", "lessonbook", "hook", *argv], stdin)
    ours = {name for name in loaded if name.startswith("lessonbook")}
    assert f"lessonbook.hosts.{host.replace('-', '_')}" in ours
    assert len(ours) <= 12, ours
    assert loaded - ours <= imports_of(["-c", "import atexit, gc, json, re, runpy, typing"])


def test_a_start_with_no_news_builds_no_dataclass(fleet):
    fleet.owner("memory", "add", "--kind", "handoff", "Finish the migration")
    fleet.owner("sync")  # or the hook would start one
    loaded = modules_loaded(fleet.owner, "SessionStart", "")
    assert ("lessonbook.advice.start" in loaded, "dataclasses" in loaded) == (True, False)


def test_only_a_command_that_a_trigger_matches_loads_the_library(solo):
    write(solo.root / "lessons" / "wipe.md", lesson_text(front=WARNS))
    library = {"tantivy", "sqlite3", "dataclasses"}
    assert library <= modules_loaded(solo, "PreToolUse", "ls")
    assert not library & modules_loaded(solo, "PreToolUse", "ls && zorp wipe one")
    assert not library & modules_loaded(solo, "PostToolUse", "zorp wipe --all")
    assert library <= modules_loaded(solo, "PreToolUse", "sudo zorp wipe --all")


@pytest.mark.parametrize("path", ["wipe.md", "ops/wipe.md", "ops/port.md", "new/deep/wipe.md"])
def test_a_lesson_saved_in_a_folder_warns_at_once(solo, path):
    write(solo.root / "lessons" / "ops" / "port.md", lesson_text())
    talk = Talk(solo, "s")
    assert talk.begins("zorp wipe --all") == talk.begins("zorp wipe --all") == ""
    write(solo.root / "lessons" / path, lesson_text("lock", front=WARNS))
    assert "copy the cache" in talk.begins("zorp wipe --all")


def test_what_a_sync_brings_or_an_agent_records_warns_at_once(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    ada, bob = fleet.join("ada"), fleet.join("bob")
    talk = Talk(ada, "s")

    def mistake(node, command):
        node("mistake", "--command", command, "--error", "it broke", "--lesson", "Stop it first")

    assert talk.begins("quux reload") == ""
    mistake(ada, "quux reload")
    assert "Stop it first" in talk.begins("quux reload")
    mistake(bob, "frob restart")
    bob("sync")
    assert talk.begins("frob restart") == ""
    ada("sync")
    assert "Stop it first" in talk.begins("frob restart")
    fleet.commit({"lessons/ops/wipe.md": lesson_text(front=WARNS)})
    ada("sync")
    assert "copy the cache" in talk.begins("zorp wipe --all")


def test_a_damaged_copy_of_the_triggers_is_made_again(solo):
    write(solo.root / "lessons" / "wipe.md", lesson_text(front=WARNS))
    assert Talk(solo, "s").begins("ls") == ""
    (copy,) = (solo.home / "cache" / "triggers").iterdir()
    for number, damage in enumerate(("", "[]", '{"key": 1}')):
        copy.write_text(damage)
        assert "copy the cache" in Talk(solo, f"s{number}").begins("zorp wipe --all")
