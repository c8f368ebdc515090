"""Runs git so that it never prompts, never hangs and never trips over a crashed run.

Git gets the user's way to the remote, such as their proxy and keys, but none of their habits.
"""

import os
import posixpath
import re
import select
import shlex
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lessonbook.errors import NEEDS_WSL, LessonsError
from lessonbook.records.secrets import Gate
from lessonbook.text import one_line
from lessonbook.waiting import network_wait, no_answer, started, time_limit

# Inside a git hook, the other GIT_ variables point at the wrong repository.
_DROPPED = re.compile(
    "GIT_(?!SSH|SSL|CONFIG_|AUTHOR|COMMITTER|HTTP|PROXY|EXEC_PATH|ALLOW_PROTOCOL|CEILING)"
)
_FIXED_VARIABLES = {
    "LANGUAGE": "C",  # git's messages are read to tell whose fault a failure is
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "20",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
# These would change what we parse, ask for a key, or leave a process behind.
_EVERYWHERE = {
    "color.ui": "false",
    "color.diff": "false",
    "color.grep": "false",
    "core.fsmonitor": "",
    "diff.orderFile": os.devnull,
    "fetch.pruneTags": "false",
    "gc.autoDetach": "false",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showSignature": "false",
    "maintenance.autoDetach": "false",
    "merge.conflictStyle": "merge",
    "push.gpgSign": "false",
    "push.negotiate": "false",
    "push.pushOption": "",
    "push.recurseSubmodules": "no",
    "submodule.recurse": "false",
}
_NO_HOOKS = {"core.hooksPath": os.devnull}
_IN_OWN_CLONE = {
    **_NO_HOOKS,
    "checkout.defaultRemote": "origin",
    "clone.defaultRemoteName": "origin",
    "clone.rejectShallow": "false",
    "core.attributesFile": os.devnull,
    "core.autocrlf": "false",
    "core.eol": "lf",
    "core.excludesFile": os.devnull,
    "core.safecrlf": "false",
    "core.symlinks": "false",
    "filter.lfs.process": "",
    "filter.lfs.required": "false",
    "filter.lfs.smudge": "",
    "init.defaultRefFormat": "files",
}
_IN_USERS_FOLDER = {"gc.auto": "0", "maintenance.auto": "false"}  # their own git sees to that
_MOVE_USERS_FILES = ("commit", "merge", "checkout")  # so their hooks have a say
_ON_THE_NETWORK = ("clone", "fetch", "push", "ls-remote", "remote")
# These may stall or change something, so they must not outlive us. The rest end by themselves.
_WATCHED = (*_ON_THE_NETWORK, *_MOVE_USERS_FILES, "cat-file", "fsck", "init")
_OTHER_OWNER = re.compile(r"(?:dubious ownership in repository at|unsafe repository \()\s*'(.+?)'")
_LOCK_IN_THE_WAY = re.compile(r"Unable to create '([^']+\.lock)': File exists")
_OUR_REFS = re.compile(r"/refs/(lessons|lessonbook|heads/lessons|remotes)/|/packed-refs\.lock$")
_STALE_SECONDS = 5  # for a lock
_NEED_RECENT_GIT = ("init", "clone", "fetch", "push")  # searches and hooks work with any
# After any other command, what was remembered is asked again. `write_commit` writes no ref.
_MOVE_NO_REF = re.compile(
    "cat-file|diff|diff-tree|fast-import|for-each-ref|grep|hash-object|log|ls-files|ls-remote"
    "|ls-tree|merge-base|merge-file|rev-list|rev-parse|var|version"
)
OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
# The revisions in a question. `remembering` keeps its answer if all are ids, since names can move.
About = Sequence[str] | None


class GitError(LessonsError):
    """Git failed for a cause on this machine, such as a damaged clone or a full disk."""


class GitResult(NamedTuple):
    code: int
    stdout: bytes
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout.decode(errors="surrogateescape").rstrip("\n")

    @property
    def complaint(self) -> str:
        lines = [line for line in self.stderr.splitlines() if not line.startswith("hint:")]
        return one_line(Gate().redact(" ".join(lines)), 500)


class _Memory(NamedTuple):
    answers: dict[tuple[Path, tuple[str, ...]], GitResult]
    readers: dict[Path, "ObjectReader"]

    def close_readers(self) -> None:
        for reader in self.readers.values():
            reader.close()


_memory: ContextVar[_Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """In this block git is asked each question `about` commits once, and one process reads objects.

    The caller must hold the node's lock on the remote, so that no other process moves our refs.
    """
    token = _memory.set(memory := _Memory({}, {}))
    try:
        yield
    finally:
        _memory.reset(token)
        memory.close_readers()


@dataclass(frozen=True)
class Git:
    folder: Path
    owned: bool = False  # the tool's own clone, where no person runs git
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    seconds: int = 120
    subfolder: str = ""  # the corpus's, which the paths in git/objects.py are relative to
    joined: bool = False  # a sync can repair it
    stand_in: str = ""  # who signs where only a project's hook has joined, and git has no identity

    def in_repository(self, path: str) -> str:
        return posixpath.normpath(f"{self.subfolder}/{path}") if self.subfolder else path

    def in_corpus(self, path: str) -> str:
        """A file of the code around it starts with `../`."""
        return posixpath.relpath(f"/{path}", f"/{self.subfolder}") if self.subfolder else path

    def text(self, *args: str, stdin: bytes = b"", about: About = None) -> str:
        """The output of a command that has to succeed."""
        outcome = self.attempt(*args, stdin=stdin, about=about)
        if outcome.code:
            raise self.failure(args[0], outcome.complaint)
        return outcome.output

    def names(self, *args: str, about: About = None) -> list[str]:
        """The output of a command that was given -z."""
        return self.text(*args, about=about).split("\0")[:-1]

    def optional(self, *args: str, about: About = None) -> str | None:
        """The answer to a question that git may answer with a failure."""
        outcome = self.attempt(*args, about=about)
        return None if outcome.code else outcome.stdout.decode(errors="replace").strip()

    def failure(self, command: str, complaint: str) -> GitError:
        step = " If the clone is damaged, `lessons sync` repairs it." if self.joined else ""
        return GitError(f"git {command} failed in {self.folder}: {complaint}{step}")

    @contextmanager
    def reader(self) -> Iterator["ObjectReader"]:
        if memory := _memory.get():
            yield memory.readers.setdefault(self.folder, ObjectReader(self))
        else:
            with closing(ObjectReader(self)) as reader:
                yield reader

    def attempt(self, *args: str, stdin: bytes = b"", about: About = None) -> GitResult:
        memory, key = _memory.get() or _Memory({}, {}), (self.folder, args)
        command = args[2] if args[0] == "-c" else args[0]
        if not _MOVE_NO_REF.fullmatch(command):
            memory.answers.clear()
        if command in ("clone", "fetch"):  # they repair a clone, or deepen its history
            memory.close_readers()
        if command in _NEED_RECENT_GIT:
            _require_recent_git(os.environ.get("PATH"))
        outcome = memory.answers.get(key) or self._run_past_locks(command, args, stdin)
        if outcome.code:
            _require_same_owner(outcome.stderr)
        if about is not None and all(map(OBJECT_ID.fullmatch, about)) and not outcome.stderr:
            memory.answers[key] = outcome
        return outcome

    def _run_past_locks(self, command: str, args: Sequence[str], stdin: bytes) -> GitResult:
        seconds, is_remote = time_limit(self.seconds), command in _ON_THE_NETWORK
        with network_wait(f"git {command}", seconds) if is_remote else nullcontext(seconds) as left:
            deadline = time.monotonic() + left
            for _ in range(10):
                if not (outcome := self._run(args, stdin, deadline)):
                    raise TimeoutError if is_remote else no_answer(f"git {command}", seconds)
                locks = _LOCK_IN_THE_WAY.findall(outcome.stderr) if outcome.code else []
                if not [lock for lock in locks if self._outwait(Path(lock))]:
                    break
        assert outcome
        return outcome

    def _outwait(self, lock: Path) -> bool:
        """Wait for a lock to go, and remove one of ours that a killed git left behind."""
        in_own_clone = self.owned and lock.is_relative_to(self.folder)
        if not in_own_clone and not _OUR_REFS.search(lock.as_posix()):
            return False
        end = time.monotonic() + _STALE_SECONDS
        try:
            while time.time() - lock.stat().st_mtime < _STALE_SECONDS and time.monotonic() < end:
                time.sleep(0.05)
            lock.unlink()
        except FileNotFoundError:
            return lock.parent.exists()  # a lock on another machine is out of reach
        return True

    @contextmanager
    def _start(self, *args: str) -> Iterator[subprocess.Popen[bytes]]:
        words, env = ["git", "-C", str(self.folder), *args], self._variables(args[0])
        try:
            with started(words, watched=args[0] in _WATCHED, env=env) as process:
                yield process
        except FileNotFoundError:
            missing = "This needs git, which is not on the PATH. Install it."
            raise LessonsError(NEEDS_WSL if os.name == "nt" else missing) from None

    def _variables(self, command: str) -> dict[str, str]:
        settings = _EVERYWHERE | (_IN_OWN_CLONE if self.owned else _IN_USERS_FOLDER)
        settings |= {} if command in _MOVE_USERS_FILES else _NO_HOOKS
        kept = {name: value for name, value in os.environ.items() if not _DROPPED.match(name)}
        # This is how git hands on its `-c`, which outranks every file and variable.
        given = [kept.get("GIT_CONFIG_PARAMETERS"), *(f"'{k}={v}'" for k, v in settings.items())]
        chosen = {**_FIXED_VARIABLES, "GIT_CONFIG_PARAMETERS": " ".join(filter(None, given))}
        if os.path.lexists(self.folder / ".git"):  # if it is damaged, git would look further up
            chosen["GIT_CEILING_DIRECTORIES"] = str(self.folder.parent)
        if self.owned:
            chosen["GIT_ATTR_NOSYSTEM"] = "1"
        return {**kept, **chosen, **self.environment}

    def _run(self, args: Sequence[str], stdin: bytes, deadline: float) -> GitResult | None:
        """None at the deadline."""
        with suppress(subprocess.TimeoutExpired), self._start(*args) as process:
            stdout, stderr = process.communicate(stdin, timeout=deadline - time.monotonic())
            return GitResult(process.returncode, stdout, stderr.decode(errors="replace"))
        return None


class GitObject(NamedTuple):
    sha: str
    kind: str
    content: bytes | None  # None if it is over the limit


class ObjectReader:
    """One `git cat-file --batch`, started at the first question. It looks names up each time."""

    def __init__(self, git: Git) -> None:
        self._git, self._running = git, ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, name: str, limit: int) -> GitObject | None:
        """None if nothing has this name."""
        if not name or "\n" in name:
            return None
        if not self._process:
            self._process = self._running.enter_context(self._git._start("cat-file", "--batch"))
        try:
            return self._ask(self._process, name, limit)
        except BaseException:
            self.close()  # half an answer may be left in the pipe
            raise

    def close(self) -> None:
        self._process = None
        self._running.close()

    def _ask(self, process: subprocess.Popen[bytes], name: str, limit: int) -> GitObject | None:
        assert process.stdin and process.stdout and process.stderr
        out, err, pipes = process.stdout.fileno(), process.stderr.fileno(), select.poll()
        received, complaints, seconds = bytearray(), bytearray(), time_limit(self._git.seconds)
        pipes.register(out, select.POLLIN)
        pipes.register(err, select.POLLIN)

        def receive() -> None:
            """What git wrote to stderr before a piece of output is collected first."""
            if not (ready := dict(pipes.poll(min(seconds, 86400) * 1000))):
                raise no_answer("git cat-file", seconds)
            if err in ready and (said := os.read(err, 65536)):
                complaints.extend(said)
            elif out in ready and (chunk := os.read(out, 65536)):
                received.extend(chunk)
            else:
                raise self._failure(complaints)

        with suppress(BrokenPipeError):  # reading then tells why git has stopped
            process.stdin.write(os.fsencode(f"{name}\n"))
        while b"\n" not in received:
            receive()
        if not (header := re.match(rb"(\S+) (\w+) (\d+)\n", bytes(received))):
            if b"error:" in complaints:  # git calls a damaged object missing
                raise self._failure(complaints)
            return None
        sha, kind, size = header[1].decode(), header[2].decode(), int(header[3])
        if size > limit:
            self.close()  # that is quicker than reading past it
            return GitObject(sha, kind, None)
        while len(received) <= header.end() + size:
            receive()
        return GitObject(sha, kind, bytes(received[header.end() : -1]))

    def _failure(self, complaints: bytearray) -> GitError:
        said = complaints.decode(errors="replace") or "It broke off. Run `git fsck` there."
        _require_same_owner(said)
        return self._git.failure("cat-file", GitResult(1, b"", said).complaint)


def _require_same_owner(stderr: str) -> None:
    if foreign := _OTHER_OWNER.search(stderr):
        raise LessonsError(
            f"{foreign[1]} has another owner, so git will not use it. Run this as that user, "
            "change the folder's owner, or if you trust it run "
            f"`git config --global --add safe.directory {shlex.quote(foreign[1])}`."
        )


@cache
def _require_recent_git(path: str | None) -> None:
    """`path` is only the key of the cache."""
    said = Git(Path(os.sep)).optional("version") or ""
    found = re.search(r"(\d+)\.(\d+)", said)
    # This is the first version to take settings, and so a token, from its environment.
    if found and (int(found[1]), int(found[2])) < (2, 31):
        raise LessonsError(f"This needs git 2.31 or later, and found {said}. Upgrade git.")
