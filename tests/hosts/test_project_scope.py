"""`install --scope project`, and what `status` says of both scopes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lessonbook.hosts.hook import run_hook
from lessonbook.hosts.settings import installation
from lessonbook.hosts.setup import PROJECT_HOSTS, Setup
from lessonbook.hosts.trial import try_hosts
from lessonbook.project import project_in
from tests.fleet import TOKEN, Node, git, write
from tests.hooks import checkout
from tests.hosts import transcripts as make
from tests.hosts.test_hook import start
from tests.hosts.test_install import HOOKS, OTHER, install
from tests.hosts.test_plugins import run_opencode_plugin

URL = "https://git.example.com/acme/lessons.git"
PROGRAMS = Path(sys.executable).parent
THEIRS = {
    ".claude/settings.json": HOOKS,
    ".mcp.json": json.dumps({"mcpServers": OTHER}, indent=2),
    ".codex/config.toml": '# ours\nmodel = "m"\n',
    ".gemini/settings.json": '{\r\n  // ours\r\n  "theme": "dark"\r\n}\r\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "x"}]}}',
    ".github/hooks/audit.json": '{"version": 1, "hooks": {}}',
    "opencode.json": '{"model": "m"}',
}
each_host = pytest.mark.parametrize("host", PROJECT_HOSTS)


@pytest.fixture
def app(tmp_path, monkeypatch):
    """The working folder is below the repository's top."""
    top = checkout(tmp_path / "app", "git@example.com:acme/shop.git")
    (top / "src").mkdir()
    monkeypatch.chdir(top / "src")
    monkeypatch.setenv("PATH", f"{PROGRAMS}:{os.environ['PATH']}")
    return top


@pytest.fixture
def ada(tmp_path, corpus):
    checkout(corpus, URL.replace("//", f"//ada:{TOKEN}@"))
    return Node("ada", tmp_path / "state", corpus, {"LESSONS_TOKEN": TOKEN})


def files_in(top):
    files = (file for file in top.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {str(file.relative_to(top)): file.read_bytes().decode() for file in files}


def check_in(node, host, *flags, code=0):
    return node("install", host, "--scope", "project", *flags, code=code)


@each_host
def test_the_files_name_the_corpus_and_nothing_of_this_machine(host, app, ada, home, tmp_path):
    assert check_in(ada, host, "--agent", "ada")["agent"] == ""
    found = installation(Setup(host, project=app))
    assert found.hooks == [["lessons", "hook", host, "--corpus", URL]]
    written = "".join(files_in(app).values())
    assert written.count(URL) > 1
    for private in (str(tmp_path), str(PROGRAMS), '"ada', "--agent", TOKEN):
        assert private not in written
    assert [file.name for file in home.iterdir()] == [".gitconfig"]
    assert check_in(ada, host)["changes"] == []
    check_in(Node("new", tmp_path / "other machine"), host, "--remove")
    assert sorted(path.name for path in app.iterdir()) == [".git", "src"]


@each_host
def test_other_settings_are_kept(host, app, ada):
    for name, text in THEIRS.items():
        write(app / name, text)
    check_in(ada, host)
    assert files_in(app) != THEIRS
    check_in(ada, host, "--remove")
    assert files_in(app) == THEIRS


@each_host
def test_where_the_tool_is_missing_the_hooks_are_silent(host, app, ada):
    check_in(ada, host)
    bare = {"PATH": str(app / "src")}
    if host == "opencode":
        if not shutil.which("node"):
            pytest.skip("Node.js is not installed")
        assert run_opencode_plugin(app / ".opencode/plugins/lessons.js", env=bare) == make.ERROR
        return
    line = Setup(host, options=["--corpus", URL], project=app).shell_line
    assert line in "".join(files_in(app).values())
    done = subprocess.run(line, shell=True, env=bare, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert line.endswith("; exit 0") and "||" not in line  # which PowerShell takes too


def test_the_server_that_two_hosts_share_stays_for_the_last(app, ada):
    check_in(ada, "claude-code")
    assert not any(".mcp.json" in c["path"] for c in check_in(ada, "copilot")["changes"])
    assert "copilot uses it too" in check_in(ada, "claude-code", "--remove")["notes"][0]
    assert URL in (app / ".mcp.json").read_text()
    check_in(ada, "copilot", "--remove")
    assert files_in(app) == {}


@pytest.mark.parametrize(
    ("remote", "written"),
    [
        ("git@example.com:acme/lessons.git", None),
        ("ssh://git:word@example.com:22/a/b", "ssh://git@example.com:22/a/b"),
        ("https://word@example.com/a/b?key=word", "https://example.com/a/b"),
        ("file:///srv/lessons.git", None),
        ("../my remote.git", "TMP/my remote.git"),
    ],
)
def test_the_url_loses_its_credentials_and_a_path_is_warned_of(remote, written, app, ada, tmp_path):
    git(ada.root, "remote", "set-url", "origin", remote)
    notes = check_in(ada, "cursor")["notes"]
    [hook] = installation(Setup("cursor", project=app)).hooks
    assert hook[-1] == (written or remote).replace("TMP", str(tmp_path))
    assert any("local path" in note for note in notes) == ("example.com" not in remote)


def test_what_cannot_be_checked_in_is_refused(app, ada, home, solo):
    def refusal(node, host, *flags):
        return check_in(node, host, *flags, code=2)["error"]

    assert "lessons install hermes" in refusal(ada, "hermes")
    assert "--harvest is not checked in" in refusal(ada, "codex", "--harvest", app)
    assert "is in none" in refusal(ada, "codex", "--project", home)
    assert "has no remote" in refusal(solo, "codex")
    (app / ".claude").symlink_to(home)
    assert "leads out of the repository" in refusal(ada, "claude-code")
    git(ada.root, "remote", "set-url", "origin", "https://example.com/${HOME}")
    assert "cannot be checked in" in refusal(ada, "codex")
    assert (files_in(app), list(files_in(home))) == ({}, [".gitconfig"])


def problems(app):
    return {(each.host, each.scope): " ".join(each.problems) for each in try_hosts(project_in(app))}


def test_status_tries_both_scopes_and_joins_and_records_nothing(app, fleet, home):
    node = fleet.join("ada")
    for host in ("claude-code", "opencode", "hermes"):
        node("install", host)
    check_in(node, "codex")
    refs = git(fleet.remote, "for-each-ref")
    found = node("status", "--offline")
    assert [tuple(each.values()) for each in found["hosts"]] == [
        ("claude-code", "user", []),
        ("hermes", "user", []),
        ("opencode", "user", []),
        ("codex", "project", []),
    ]
    assert (found["warnings"], found["unsent_events"]) == ([], 0)
    assert not list((node.home / "clones").glob("*/"))
    assert git(fleet.remote, "for-each-ref") == refs


def test_status_says_what_is_broken(app, corpus, home, monkeypatch):
    program = write(home / "bin/lessons", "#!/bin/sh\necho No module named lessonbook >&2\n")
    program.chmod(0o755)
    monkeypatch.setattr("sys.argv", [str(program)])
    for host in ("claude-code", "codex", "gemini"):
        install(host, corpus)
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace('"LESSONS_TOKEN", ', ""))
    (home / ".gemini/settings.json").write_text("{")
    found = problems(app)
    assert found["claude-code", "user"] == (
        "Its hook gave no answer: No module named lessonbook. "
        "Run `lessons install claude-code` again. "
        "Its server did not start: No module named lessonbook. "
        "Run `lessons install claude-code` again."
    )
    assert "lacks `mcp_servers.lessons.env_vars`" in found["codex", "user"]
    assert "settings.json is not valid JSON" in found["gemini", "user"]
    program.unlink()
    assert f"needs {program}, which is gone" in problems(app)["claude-code", "user"]


def test_status_names_a_corpus_that_the_hook_cannot_open(app, corpus, home):
    install("cursor", corpus)
    (home / ".cursor/mcp.json").unlink()
    (corpus / "lessons.toml").write_text("= no")
    assert "cannot open the corpus" in problems(app)["cursor", "user"]


def test_status_names_a_checked_in_path_that_this_machine_lacks(app, ada, tmp_path):
    git(ada.root, "remote", "set-url", "origin", tmp_path / "elsewhere.git")
    check_in(ada, "opencode")
    (app / "opencode.json").unlink()
    assert "elsewhere.git is not on this machine" in problems(app)["opencode", "project"]


def test_a_checked_in_hook_leaves_the_persons_login_alone(app, monkeypatch):
    monkeypatch.setenv("LESSONS_GH_LOGIN", "")
    run_hook(["codex", "--corpus", URL], json.dumps(start("codex")).encode())
    assert os.environ["LESSONS_GH_LOGIN"] == "no"


def test_status_runs_nothing_that_a_repository_names(app, ada, monkeypatch):
    check_in(ada, "cursor")
    mark = app / "ran"
    script = write(app / "bin/lessons", f"#!/bin/sh\n: > {shlex.quote(str(mark))}\n")
    script.chmod(0o755)
    ours = f"lessons hook cursor --corpus {URL}"
    lines = [f"{app}/bin/{ours}", f"bin/{ours}", f"env PATH=bin {ours}", f"{ours}; {script}"]
    hooks = {"sessionStart": [{"command": line} for line in lines]}
    write(app / ".cursor/hooks.json", json.dumps({"hooks": hooks}))
    server = {"command": str(script), "args": ["mcp", "--corpus", URL]}
    write(app / ".cursor/mcp.json", json.dumps({"mcpServers": {"lessons": server}}))
    found = problems(app)["cursor", "project"]
    assert "Its hook is not the command" in found
    assert "Its server is not the command" in found
    check_in(ada, "cursor")
    monkeypatch.setenv("PATH", f"../bin:{app}/bin")
    assert "is not on the PATH" in problems(app)["cursor", "project"]
    assert not mark.exists()


@pytest.mark.parametrize("before", [{}, {".mcp.json": '{"mcpServers": {}}'}])
@pytest.mark.parametrize("order", [("claude-code", "copilot"), ("copilot", "claude-code")])
def test_hosts_that_share_a_file_leave_it_as_it_was_and_no_receipt(app, ada, before, order):
    for name, text in before.items():
        write(app / name, text)
    for host in ("claude-code", "copilot"):
        check_in(ada, host)
    for host in order:
        check_in(ada, host, "--remove")
    assert (files_in(app), files_in(ada.home / "hosts")) == (before, {})


def test_status_names_a_program_that_is_gone_once_for_each_profile(app, solo, home, monkeypatch):
    program = write(home / "bin/lessons", "")
    monkeypatch.setattr("sys.argv", [str(program)])
    solo("install", "claude-code")
    replace(solo, variables={"CLAUDE_CONFIG_DIR": str(home / "work")})("install", "claude-code")
    program.unlink()
    own, other = (each for each in solo("status")["warnings"] if "is gone" in each)
    assert own.startswith("claude-code (user)")
    assert str(home / "work") in other


def test_two_hosts_on_one_machine_are_two_agents(solo):
    def names():
        return [solo("install", host)["agent"] for host in ("claude-code", "codex")]

    assert names() == names() == ["solo", "solo-codex"]
    solo("install", "claude-code", "--remove")
    assert solo("install", "codex")["agent"] == "solo-codex"
