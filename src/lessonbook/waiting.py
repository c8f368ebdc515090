"""Limits on waiting: for the network over a whole operation, and for child processes."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE
from typing import Any

from lessonbook.errors import NEEDS_WSL, LessonsError, OfflineError

# Its stdin closes when this process ends, however that happens. TERM lets git remove its locks.
_GUARD = 'read _; kill -s TERM -- "$0" && sleep 1 && kill -s KILL -- "$0"'


@dataclass
class _Allowance:
    seconds: int
    spent: float = 0


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


def time_limit(default: int) -> int:
    seconds = os.environ.get("LESSONS_GIT_TIMEOUT") or str(default)
    if not seconds.isdecimal():
        raise LessonsError("LESSONS_GIT_TIMEOUT must be a whole number of seconds. Correct it.")
    return int(seconds)


@contextmanager
def network_limit(seconds: int) -> Iterator[None]:
    """All waits for the network in this block share `seconds`. An outer limit stays in force."""
    token = _allowance.set(_allowance.get() or _Allowance(time_limit(seconds)))
    try:
        yield
    finally:
        _allowance.reset(token)


@contextmanager
def network_wait(what: str, most: int) -> Iterator[float]:
    """Yields the seconds that one wait may take. Its TimeoutError becomes an OfflineError."""
    allowance, began = _allowance.get() or _Allowance(most), time.monotonic()
    left = allowance.seconds - allowance.spent
    try:
        if left <= 0:
            raise TimeoutError
        yield min(most, left)
    except TimeoutError:
        raise no_answer(what, most if most < left else allowance.seconds) from None
    finally:
        allowance.spent += time.monotonic() - began


def no_answer(what: str, seconds: int) -> OfflineError:
    advice = "On a slow link, raise LESSONS_GIT_TIMEOUT."
    return OfflineError(f"{what} gave no answer in {seconds} seconds. {advice}")


def ended_with_this_process(target: int) -> AbstractContextManager[object]:
    """Watch over a process, or a group if `target` is negative, even past our kill -9."""
    guard, env = ["/bin/sh", "-c", _GUARD, str(target)], {"PATH": os.defpath}
    return started(guard, watched=False, stdout=DEVNULL, stderr=DEVNULL, cwd=os.sep, env=env)


@contextmanager
def started(
    words: Sequence[str], *, watched: bool = True, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A child that has no terminal to ask at. If it outlasts the block, it and its children end.

    One that is `watched` also ends when this process is killed.
    """
    if watched and sys.platform == "win32":
        raise LessonsError(NEEDS_WSL)
    options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, **options}
    with subprocess.Popen(words, bufsize=0, start_new_session=True, **options) as child:
        try:
            with ended_with_this_process(-child.pid) if watched else nullcontext():
                yield child
        finally:
            if child.returncode is None:
                kill_group(child.pid)


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def output_of(*words: str, env: dict[str, str] | None = None) -> str:
    """What a local program prints, or "" if it is missing, fails or takes too long."""
    with suppress(OSError, subprocess.TimeoutExpired), started(words, env=env) as child:
        output, _ = child.communicate(timeout=min(10, time_limit(10)))
        return "" if child.returncode else output.decode(errors="replace")
    return ""
