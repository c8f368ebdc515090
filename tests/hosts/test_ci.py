"""The action, run as a runner runs a composite step, and the line for any other CI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.fleet import LESSONS, Fleet, git, write
from tests.hooks import checkout

ACTION = Path(__file__).parents[2] / "action.yml"
LOG = "Starting…\r\n\x1b[31mOSError: [Errno 98] Address already in use\x1b[0m\r\n"


def run_action(folder, corpus, log, command="python serve.py", **more):
    (step,) = yaml.safe_load(ACTION.read_text())["runs"]["steps"]
    summary = write(folder / "summary.md", "")
    file = write(folder / "step.log", log) if log is not None else folder / "missing.log"
    inputs = {"corpus": corpus, "log": str(file), "command": command, "token": ""}
    variables = {name: inputs[value[11:-3]] for name, value in step["env"].items()}
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        env=os.environ | variables | {"PATH": path, "GITHUB_STEP_SUMMARY": str(summary)} | more,
        cwd=checkout(folder / "shop", "https://example.com/acme/shop.git"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, summary.read_text()


def test_the_lesson_reaches_the_summary_and_the_failure_the_fleet(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    fleet.publish()
    printed, summary = run_action(tmp_path, fleet.url, "compiling\n" * 200_000 + LOG)
    assert LESSONS["port"][3] in summary and LESSONS["port"][3] in printed
    assert "was sent to the fleet" in printed
    journal = git(fleet.remote, "log", "--all", "-p")
    assert '"via":"ci"' in journal and '"project":"acme/shop"' in journal


@pytest.mark.parametrize("place", ["later on PATH/python3", "cache/Python/3.12.1/x64/bin/python3"])
def test_the_tool_is_installed_although_the_jobs_python_is_too_old(tmp_path, place):
    def script(name, text):
        write(file := tmp_path / name, f"#!/bin/sh\n{text}\n").chmod(0o755)
        return file

    script("first/python3", "exit 1")
    (tmp_path / "first" / "bash").symlink_to(shutil.which("bash"))
    script("made/pip", "")
    script("made/lessons", "echo It ran.")
    script(place, f'[ "$3" != venv ] || {shutil.which("cp")} -R "{tmp_path}/made" "$5/bin"')
    (tmp_path / "lessons-tool").mkdir()
    runner = {"RUNNER_TEMP": str(tmp_path), "RUNNER_TOOL_CACHE": str(tmp_path / "cache")}
    path = f"{tmp_path}/first:{tmp_path}/later on PATH"
    assert run_action(tmp_path, "unused", LOG, PATH=path, **runner)[0] == "It ran.\n"


def test_a_lesson_stays_text(fleet, tmp_path):
    fix = "Stop it.\n\n````\n::error::stop\n````\n\n<img src=x> ##[error] [a](https://example.com)"
    fleet.publish(solution=fix)
    printed, summary = run_action(tmp_path, fleet.url, LOG, command="$(touch ran) `touch ran`")
    (fence,) = (token for token in MarkdownIt().parse(summary) if token.type == "fence")
    assert fix in fence.content
    assert "\n::" not in printed and "##[" not in printed
    assert "was sent to the fleet" in printed
    assert "touch ran" not in git(fleet.remote, "log", "--all", "-p")
    assert not (tmp_path / "shop" / "ran").exists()


@pytest.mark.parametrize(
    ("remote", "log", "said"),
    [
        ("remote.git", "error: the zorp map cannot be opened", "no lesson fits"),
        ("remote.git", "", "There is no log"),
        ("remote.git", None, "cannot be read"),
        ("missing.git", LOG, "cannot be reached"),
    ],
)
def test_nothing_changes_the_jobs_result(fleet, tmp_path, remote, log, said):
    printed, summary = run_action(tmp_path, str(tmp_path / remote), log)
    assert said in printed and summary == ""


@pytest.mark.parametrize("code", [0, 7])
def test_the_documented_line_keeps_the_commands_exit_code(fleet, tmp_path, code):
    fleet.publish()
    page = (ACTION.parent / "docs" / "project.md").read_text()
    (line,) = (each for each in page.splitlines() if each.startswith("make test"))
    failing = f"make() {{ echo 'OSError: [Errno 98] Address already in use'; return {code}; }}"
    script = (
        f"{failing}; PATH={Path(sys.executable).parent}:$PATH; {line.replace('URL', fleet.url)}"
    )
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, LESSONS["port"][3] in done.stdout) == (code, bool(code))
