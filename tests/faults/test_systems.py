"""Systems that lack something: a file system without locks, and native Windows."""

import subprocess
import sys
from subprocess import PIPE

import pytest

from lessonbook.actions.recording import send_soon
from tests.fleet import LESSONS, git, lesson_text, write
from tests.hooks import Talk
from tests.hosts.test_short_lived import wait_for

WITHOUT_FLOCK = """\
import errno, fcntl, os

def flock(*_):
    raise OSError(errno.{code}, os.strerror(errno.{code}))

fcntl.flock = flock
"""


def record_without_flock(node, folder, code):
    write(folder / "site" / "sitecustomize.py", WITHOUT_FLOCK.format(code=code))
    node.variables["PYTHONPATH"] = str(folder / "site")
    process = node.start("memory", "add", "--kind", "handoff", "Finish the migration")
    assert process.communicate() and process.returncode == 0


def test_a_node_without_flock_sends_in_the_background(fleet, tmp_path):
    record_without_flock(fleet.join("agent"), tmp_path, "ENOSYS")
    wait_for(lambda: "Finish the migration" in git(fleet.remote, "log", "--all", "-p"))


def test_a_lock_without_flock_is_held_once_and_ends_with_its_process(tmp_path):
    start = f"""{WITHOUT_FLOCK.format(code="ENOSYS")}
import pathlib, time
from lessonbook.files import locked
"""
    hold = f"{start}with locked(pathlib.Path('lock'), {{}}): print(flush=True); time.sleep({{}})"

    def take(wait, stay):
        command = [sys.executable, "-c", hold.format(wait, stay)]
        return subprocess.Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE)

    with take(0, 60) as holder:
        holder.stdout.readline()
        refusal = take(0, 0).communicate()[1]
        holder.kill()
    assert b"Another lessons process" in refusal
    assert take(30, 0).communicate() == (b"\n", b"")


def test_a_node_that_cannot_lock_at_all_says_so(fleet, tmp_path):
    record_without_flock(agent := fleet.join("agent"), tmp_path, "ENOLCK")
    wait_for((log := agent.home / "hook-errors.log").exists)
    assert "No locks available" in log.read_text()
    assert str(log) in " ".join(agent("status", "--offline")["warnings"])


@pytest.fixture
def become_windows(monkeypatch):
    """To be called once the libraries are loaded, which would take it for the real thing."""

    def become():
        monkeypatch.setattr(sys, "platform", "win32")
        for name in ("os.killpg", "os.uname", "select.poll"):
            monkeypatch.delattr(name)
        for name in ("fcntl", "termios"):
            monkeypatch.setitem(sys.modules, name, None)
        monkeypatch.delitem(sys.modules, "lessonbook.shell.process", raising=False)

    return become


def test_on_windows_what_cannot_work_names_wsl_and_starts_nothing(fleet, tmp_path, become_windows):
    check = f"```sh\ntouch {tmp_path}/ran\n```"
    fleet.commit({"lessons/port.md": lesson_text().replace("The command succeeds.", check)})
    fleet.owner("sync")
    draft = fleet.owner.draft("lock")["path"]
    become_windows()
    for command in (
        ["sync"],
        ["join", fleet.url],
        ["init", tmp_path / "new"],
        ["propose", draft],
        ["review", "list"],
        ["verify", "port", "--yes"],
        ["run", "--", "touch", tmp_path / "ran"],
    ):
        assert "WSL" in fleet.owner(*command, code=2)["error"], command
    assert not (tmp_path / "ran").exists() and not (tmp_path / "new" / ".git").exists()


def test_on_windows_searches_feedback_and_hooks_work(fleet, become_windows, monkeypatch):
    fleet.commit({"lessons/port.md": lesson_text()})
    (owner := fleet.owner)("sync")
    owner.hits("warm")
    monkeypatch.setattr("lessonbook.actions.recording.send_soon", send_soon)
    become_windows()
    assert owner.hits(LESSONS["port"][1])[0]["id"] == "port"
    owner("confirm", "port")
    assert LESSONS["port"][3] in Talk(owner, "talk").fails("python serve.py", LESSONS["port"][1])
