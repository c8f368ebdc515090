"""A hook with nothing to say does not load the library, and misses no warning for that."""

import json
import os
import subprocess
import sys

import pytest

from tests.fleet import Fleet, lesson_text, write
from tests.hooks import Talk

WARNS = "triggers: {commands: [zorp wipe --all]}\ncheck: Did you copy the cache?\n"


def modules_loaded(node, event, command):
    payload = {"session_id": "s", "hook_event_name": event, "tool_name": "Bash"}
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lessonbook", "hook", "claude-code"],
        input=json.dumps(payload | {"tool_input": {"command": command}}),
        env=os.environ | node.environment,
        capture_output=True,
        text=True,
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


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
