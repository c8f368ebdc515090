"""What agents did, read from their hosts' transcripts as a stream that can be resumed."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from lessonbook.errors import LessonsError
from lessonbook.hosts import host_home, host_module, host_named
from lessonbook.hosts.transcripts.model import Checkpoint, Step, Usage

__all__ = ["Checkpoint", "Step", "Usage", "find_forks", "find_transcripts", "read_transcript"]


def read_transcript(
    host: str, path: Path, cursor: str | None = None
) -> Iterator[Step | Usage | Checkpoint]:
    """Everything after `cursor`, then a checkpoint. Text is not redacted yet.

    A file that was replaced or truncated is read from its start, and forks copy their parents, so
    a key can come again: a repeated Step is the same step, and a later Usage replaces the earlier.
    """
    try:
        yield from _format(host).read(path, cursor)
    except OSError as error:
        raise LessonsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except sqlite3.Error as error:
        raise LessonsError(
            f"Cannot read {path} as a transcript of {host}: {error}. Check the path and --host."
        ) from None


def find_transcripts(host: str, paths: Sequence[Path] = ()) -> list[Path]:
    """The files named, and the transcripts in the folders named or else in the host's own."""
    format = _format(host)
    folder = format.folder() if hasattr(format, "folder") else host_home(host)
    found = [] if paths else _matching(folder, format.USUAL_PLACES)
    for path in (path.expanduser() for path in paths):
        if path.is_dir():
            found += _matching(path, [f"**/{name}" for name in format.FILE_NAMES])
        elif path.is_file():
            found.append(path)
        else:
            raise LessonsError(f"{path} is neither a file nor a folder. Check the path.")
    return list(dict.fromkeys(path.resolve() for path in found))


def find_forks(host: str, files: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Each forked session with its parent, for a host whose calls have no ids of their own."""
    if forks := getattr(_format(host), "forks", None):
        for file in files:
            with suppress(OSError):  # reading it says so
                yield from forks(file)


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())


def _format(host: str) -> ModuleType:
    if host_named(host) == "cursor":
        raise LessonsError(
            "Cursor's transcripts hold no results and no usage, so there is nothing to harvest. "
            "`lessons install cursor` records its failures as they happen."
        )
    return host_module(host, "transcript")
