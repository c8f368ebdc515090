"""Several nodes around one real remote, driven through the command line."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from lessonbook import cli

PROGRAM = [sys.executable, "-m", "lessonbook"]
WITH_WHEEL = ("--install", "")  # for a fleet that has the tool as `init` commits it
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
LESSONS = {
    "port": (
        "Server cannot bind its port",
        "OSError: [Errno 98] Address already in use when the server starts.",
        "An earlier process still listens there.",
        "Stop the earlier process, or choose another port.",
    ),
    "lock": (
        "SQLite database is locked",
        "sqlite3.OperationalError: database is locked during a migration.",
        "Another connection holds a write transaction.",
        "Commit the other transaction and set a busy timeout.",
    ),
    "tls": (
        "Certificate is not trusted behind a proxy",
        "curl: (60) SSL certificate problem: unable to get local issuer certificate",
        "The proxy signs traffic with its own authority.",
        "Add the authority to the system bundle.",
    ),
}


def lesson_text(name="port", front="", **changes):
    title, problem, cause, solution = LESSONS[name]
    parts = {"title": title, "problem": problem, "cause": cause, "solution": solution} | changes
    return (
        "---\ntitle: {title}\ndomain: ops\ntags: [ops]\nstatus: published\nevidence_level: E1\n"
        "{front}---\n\n## Problem\n\n{problem}\n\n## Root Cause\n\n{cause}\n\n"
        "## Solution\n\n{solution}\n\n## Verification\n\nThe command succeeds.\n"
    ).format(front=front, **parts)


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    return file


def git(folder, *args):
    command = ["git", "-C", str(folder), *map(str, args)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def project(folder, name="acme/app"):
    """A code repository. It has no remote if `name` is empty."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "--template=")
    if name:
        git(folder, "config", "remote.origin.url", f"https://git.example.invalid/{name}.git")
    return folder


@dataclass
class Result:
    code: int
    out: str
    err: str


@dataclass
class Node:
    """A machine: its own LESSONS_HOME, agent name and git identity."""

    name: str
    home: Path
    root: Path | None = None
    variables: dict = field(default_factory=dict)

    @property
    def environment(self):
        return {
            "LESSONS_HOME": str(self.home),
            "LESSONS_AGENT": self.name,
            **({"LESSONS_REPO": str(self.root)} if self.root else {}),
            "GIT_AUTHOR_NAME": self.name,
            "GIT_AUTHOR_EMAIL": f"{self.name}@example.com",
            **self.variables,
        }

    def run(self, *args, stdin=b""):
        """In this process, which is many times quicker."""
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.environment),
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            code = cli.run([str(arg) for arg in args])
        return Result(code, out.getvalue(), err.getvalue())

    def __call__(self, *args, code=0, stdin=b""):
        """The command's JSON. It must exit with `code`."""
        result = self.run("--json", *args, stdin=stdin)
        assert result.code == code, (result.code, result.out, result.err)
        return json.loads(result.out)

    def start(self, *args, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*PROGRAM, *map(str, args)]
        return subprocess.Popen(command, env=os.environ | self.environment, **pipes | options)

    def draft(self, name="port", **changes):
        keys = ("title", "problem", "cause", "solution")
        parts = dict(zip(keys, LESSONS[name], strict=True)) | changes
        flags = [word for key, value in parts.items() for word in (f"--{key}", value)]
        return self("new", *flags, "--domain", "ops", "--tag", "ops", "--verification", "It runs.")

    def propose(self, name="port", *flags, **changes):
        return self("propose", self.draft(name, **changes)["path"], *flags)

    def hits(self, text, *flags):
        result = self.run("search", "--json", text, *flags)
        assert result.code in (0, 1), result.err
        return json.loads(result.out)["hits"]


class Templates:
    """Fleets that `init` made once in this process. Copying one is ten times quicker."""

    def __init__(self, folder):
        self._folder, self._made, self._used = folder, {}, set()

    def start_test(self):
        self._used.clear()

    def copy(self, fleet, flags):
        """Says whether it did. A test's second fleet needs a corpus id of its own."""
        if flags in self._used or fleet.owner.root.exists() or fleet.owner.home.exists():
            return False
        self._used.add(flags)
        if flags not in self._made:
            folder = self._folder / str(len(self._made))
            folder.mkdir(exist_ok=True)
            self._made[flags] = Fleet(folder, *flags).folder
        template = self._made[flags]
        for name in ("remote.git", "owner", "owner-home"):
            shutil.copytree(template / name, fleet.folder / name)
        bindings = fleet.owner.home.glob("corpora/*/remote.json")
        for file in (fleet.owner.root / ".git" / "config", *bindings):
            file.write_text(file.read_text().replace(str(template), str(fleet.folder)))
        return True


class Fleet:
    """`owner` is the maintainer, and works in the folder that `init` made."""

    templates = None  # conftest.py sets it while a test runs

    def __init__(self, folder, *init_flags, url=None, variables=None):
        self.folder = folder
        self.remote = folder / "remote.git"
        self.url = url or str(self.remote)
        self.owner = Node("owner", folder / "owner-home", folder / "owner", variables or {})
        if "--fleet" in init_flags and Path.cwd() == Path.home():
            # Only what is captured in a project of the corpus's owner is shared.
            os.chdir(project(folder / "code"))
            if url:
                git(folder / "code", "config", "remote.origin.url", f"{url.rpartition('/')[0]}/app")
        if not (url or variables) and self.templates and self.templates.copy(self, init_flags):
            return
        if not url:
            git(folder, "init", "-q", "--bare", "--template=", self.remote)
        # Otherwise `init` builds a wheel of the tool, which every clone then has to fetch.
        install = () if "--install" in init_flags else ("--install", "lessonbook")
        self.owner("init", self.owner.root, "--remote", self.url, *install, *init_flags)

    def join(self, name, *flags, **variables):
        node = Node(name, self.folder / f"{name}-home", self.folder / name, variables)
        node("join", self.url, node.root, *flags)
        return node

    def publish(self, name="port", **changes):
        """The id of a new lesson on the default branch."""
        return self.owner.propose(name, "--direct", **changes)["records"][0]

    def commit(self, files):
        """Change the default branch with plain git. None deletes a file."""
        self.owner("sync")
        for path, text in files.items():
            file = self.owner.root / path
            file.unlink() if text is None else write(file, text)
        git(self.owner.root, "add", "-A")
        git(self.owner.root, "commit", "-qm", "Change by hand")
        git(self.owner.root, "push", "-q", "origin", "main")

    def go_offline(self):
        self.remote.rename(self.folder / "away.git")

    def go_online(self):
        (self.folder / "away.git").rename(self.remote)

    def refuse_pushes(self, pattern="."):
        script = f"#!/bin/sh\nif grep -q '{pattern}'; then echo not today >&2; exit 1; fi\n"
        hook = write(self.remote / "hooks" / "pre-receive", script)
        hook.chmod(0o755)
        return hook

    def branches(self):
        return git(self.remote, "for-each-ref", "--format=%(refname)", "refs/heads/lessons").split()

    def holds(self, text):
        """Where a text stands in any file or reachable git object of the fleet."""
        places = [
            f for f in self.folder.rglob("*") if f.is_file() and text.encode() in f.read_bytes()
        ]
        history = git(self.remote, "log", "--all", "-p", "--decorate=full")
        return places + ["the remote's history"] * (text in history)
