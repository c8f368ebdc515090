"""Local writes that survive crashes and parallel processes."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lessonbook.errors import LessonsError


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """Replace `path` whole or not at all, and return once the content is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def keep_private(path: Path) -> None:
    """Take away other users' rights to the path. A failure shows later, when the path is used."""
    with suppress(OSError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o7700)


class BusyError(LessonsError):
    """Another process held a lock for longer than the caller would wait."""


@contextmanager
def locked(path: Path, seconds: float = 600) -> Iterator[None]:
    """Hold a lock that ends when its process dies."""
    import filelock  # slow to import, and readers take no lock

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        try:
            held = filelock.FileLock(path, fallback_to_soft=False).acquire(timeout=seconds)
        except OSError as error:
            if error.errno != errno.ENOSYS:
                raise
            # Without flock a file's existence is the lock, so one that flock left must not count.
            held = filelock.SoftFileLock(f"{path}.held").acquire(timeout=seconds)
    except filelock.Timeout:
        raise BusyError(f"Another lessons process holds {path}. Try again later.") from None
    with held:
        yield


def take_lock(file: IO[str], *, wait: bool = False) -> bool:
    """Lock a file for work in the background. False if another process is at that work.

    Where the file system has no such locks, the work goes ahead, since it is safe to do twice.
    """
    if sys.platform == "win32":  # nothing runs in the background there
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def is_held(lock: Path) -> bool:
    """Whether a process in the background holds this lock."""
    with suppress(FileNotFoundError, ImportError), lock.open("rb") as file:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:  # without locks, work that has just begun is taken to go on
            age = time.time() - lock.stat().st_mtime
            return isinstance(error, BlockingIOError) or 0 <= age < 60
    return False


def delete_older(folder: Path, seconds: float) -> None:
    """Delete the files of a cache that were last written longer ago than this."""
    for file in folder.glob("*"):
        with suppress(OSError):
            if file.lstat().st_mtime < time.time() - seconds:
                file.unlink()
