"""One person with a code repository and past transcripts, and no corpus yet."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.fleet import Node, git, project, write
from tests.hooks import Talk
from tests.hosts import transcripts as make
from tests.review.test_inbox import Terminal

ERROR = "error: no deploy target is set for the shop bundle"


@pytest.fixture
def ada(tmp_path, home, monkeypatch):
    monkeypatch.chdir(project(tmp_path / "shop", "acme/shop"))
    for folder, error in ((tmp_path / "shop", ERROR), (project(tmp_path / "diary"), "error: x")):
        for session in (f"{folder.name}{n}" for n in range(3)):
            result = f"Exit code 1\n{error}"
            rows = make.claude_call(session, "Bash", {"command": "./build.sh"}, result, True)
            rows = [row | {"sessionId": session, "cwd": str(folder)} for row in rows]
            make.write_lines(home / f".claude/projects/p/{session}.jsonl", rows)
    (home / ".codex").mkdir()
    return Node("ada", tmp_path / "state")


def installed_hook(home, **payload):
    [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    command = group["hooks"][0]["command"]
    return subprocess.check_output(command, shell=True, input=json.dumps(payload), text=True)


@pytest.mark.parametrize("has_remote", [True, False])
def test_three_commands_each_name_the_next(ada, home, tmp_path, has_remote):
    if not has_remote:
        git(".", "remote", "remove", "origin")
    said = ada.run("init").out
    assert (list((home / ".codex").iterdir()), ada("gaps")["recurring"]) == ([], [])
    for _ in range(2):
        said = ada.run(*shlex.split(re.search(r"Next.*: lessons (.*)", said)[1])).out
    assert ERROR in said
    [gap] = ada("gaps")["recurring"]
    assert git(".", "status", "--porcelain") == ""
    assert "Next" not in ada.run("init").out
    answers = ("--cause", "No default.", "--solution", "Pass --target dev.", "--verification", "ok")
    sent = ada("new", "--from", gap["id"], *answers, "--propose")
    ada("review", "approve", sent["proposal"], "--yes")
    start = {"cwd": str(tmp_path / "shop"), "hook_event_name": "SessionStart"}
    assert "Pass --target dev." in installed_hook(home, session_id="s1", **start)
    assert "Pass --target dev." in Talk(ada, "s2", tmp_path / "shop").fails("./build.sh", ERROR)


@pytest.mark.parametrize(("hooks", "history"), [("", "y"), ("", ""), ("n", None)])
def test_at_a_terminal_each_step_needs_consent(ada, home, hooks, history):
    terminal = Terminal(ada, "init")
    try:
        terminal.answer("Add hooks to claude-code and codex?", hooks)
        if history is not None:
            terminal.read_until("as the agent ada-codex")
            terminal.answer("once the corpus has a remote.\r\nRead those of", history)
        if history:
            terminal.read_until(ERROR)
        assert terminal.process.wait(60) == 0
    finally:
        terminal.close()
    assert (home / ".codex/hooks.json").exists() == (hooks != "n")
    assert len(ada("gaps")["recurring"]) == bool(history)


def test_join_offers_the_same_and_a_broken_host_stops_no_other(ada, fleet, home):
    write(home / ".claude/settings.json", "{")
    terminal = Terminal(ada, "join", fleet.url)
    try:
        terminal.answer("Add hooks", "y")
        terminal.read_until("claude-code got no hooks")
        terminal.answer("Only hashes and counts", "n")
        assert terminal.process.wait(60) == 0
    finally:
        terminal.close()
    assert (home / ".codex/hooks.json").exists()
    assert "already" in ada("init", code=2)["error"]


def test_help_leads_with_the_first_commands(ada):
    first = ada.run("--help").out.partition("Start here")[2].partition("╰")[0]
    names = re.findall(r"(?m)^│ (\w+)", first)
    assert names == ["init", "join", "install", "gaps", "search", "new", "review", "status"]


def test_a_command_in_a_hosts_shell_is_that_hosts_agent(ada, monkeypatch):
    ada("init")
    ada("install")
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    assert ada("status", "--offline")["agent"] == "ada"  # LESSONS_AGENT goes first
    ada.variables["LESSONS_AGENT"] = ""
    assert ada("status", "--offline")["agent"] == "ada-codex"
    assert ada("status", "--offline", "--agent", "bo")["agent"] == "bo"


def test_a_project_outside_the_fleet_and_an_unpushed_setting_are_named(ada, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "team.git")
    root = Path(ada("init", "--remote", tmp_path / "team.git")["corpus"])
    assert "not among" not in ada.run("status").out
    settings = root / "lessons.toml"
    settings.write_text(settings.read_text().replace("# projects = [", "projects = ["))
    git(root, "commit", "-qam", "Name the projects")
    assert "commits that the remote lacks" in " ".join(ada("status")["warnings"])
    assert "acme/shop leaves this machine" in ada.run("init", "--remote", tmp_path / "team.git").out
    assert not ada("status")["warnings"]
    assert "not among the corpus's projects" in ada.run("status").out
