"""Runs a command as if nothing stood in between, and keeps the end of what it printed."""

import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from lessonbook.errors import NEEDS_WSL, LessonsError
from lessonbook.waiting import ended_with_this_process

if sys.platform == "win32":  # it has none of the following
    raise LessonsError(NEEDS_WSL)

import fcntl
import termios
import tty

_KEPT_BYTES = 64 * 1024
_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGKILL)
_DRAINED_BYTES = 1024 * 1024
_NO_INTERPRETER = "cannot execute: required file not found"


def run_through(command: Sequence[str]) -> tuple[int, str]:
    """The exit code, negative for a signal, and the last output."""
    # Streams that share a destination share a channel, which keeps their order.
    targets = (1,) if os.path.sameopenfile(1, 2) else (1, 2)
    channels = {target: _channel(target) for target in targets}
    try:
        out, err = channels[1][1], channels[targets[-1]][1]
        child = subprocess.Popen(command, stdout=out, stderr=err, close_fds=False)
    except OSError as error:  # this prints and returns what a shell would
        code, reason = 126, error.strerror
        if isinstance(error, FileNotFoundError):
            code, reason = 127, _NO_INTERPRETER if shutil.which(command[0]) else "command not found"
        message = f"{command[0]}: {reason}\n"
        os.write(2, os.fsencode(message))
        return code, message
    readers = {reader: target for target, (reader, _) in channels.items()}
    for _, writer in channels.values():
        os.close(writer)

    def forward(number: int, _frame: object) -> None:
        if number not in _FROM_KEYBOARD or not _in_foreground():
            child.send_signal(number)

    def resize(_number: int, _frame: object) -> None:
        for reader, target in readers.items():
            _copy_size(target, reader)

    handlers = {number: signal.signal(number, forward) for number in (*_FORWARDED, *_FROM_KEYBOARD)}
    handlers[signal.SIGWINCH] = signal.signal(signal.SIGWINCH, resize)
    try:
        with ended_with_this_process(child.pid):
            tail = _relay(child, readers)
            return child.wait(), tail.decode(errors="replace")
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def is_failure(code: int) -> bool:
    """A command that was interrupted, or whose reader left, did not fail."""
    return code > 0 or -code in _CRASHES


def _channel(target: int) -> tuple[int, int]:
    if not os.isatty(target):
        return os.pipe()
    reader, writer = os.openpty()
    tty.setraw(writer)
    _copy_size(target, reader)
    return reader, writer


def _copy_size(source: int, destination: int) -> None:
    with suppress(OSError):
        size = fcntl.ioctl(source, termios.TIOCGWINSZ, bytes(8))
        fcntl.ioctl(destination, termios.TIOCSWINSZ, size)


def _in_foreground() -> bool:
    """If so, the terminal sends the signal of Ctrl-C to the command by itself."""
    for stream in (0, 1, 2):
        with suppress(OSError):  # it is no terminal
            if os.tcgetpgrp(stream) == os.getpgrp():
                return True
    return False


def _relay(child: subprocess.Popen[bytes], readers: dict[int, int]) -> bytes:
    tail, drained = b"", 0
    while readers and drained < _DRAINED_BYTES:
        running = child.poll() is None
        ready, _, _ = select.select(list(readers), [], [], 0.05 if running else 0)
        if not ready and not running:
            break
        for reader in ready:
            chunk = _pass_on(reader, readers[reader])
            tail = (tail + chunk)[-_KEPT_BYTES:]
            drained += 0 if running else len(chunk)
            if not chunk:
                del readers[reader]
                os.close(reader)
    for reader, target in readers.items():  # a background process of the command may still write
        subprocess.Popen(["cat"], stdin=reader, stdout=target, stderr=subprocess.DEVNULL)
    return tail


def _pass_on(reader: int, target: int) -> bytes:
    """One chunk, or nothing once either end has closed."""
    try:
        chunk = rest = os.read(reader, 65536)
        while rest:
            select.select([], [target], [])
            rest = rest[os.write(target, rest) :]
    except OSError:
        return b""
    return chunk
