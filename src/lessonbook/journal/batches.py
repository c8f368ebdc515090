"""The files of events on the journal's refs."""

import hashlib
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from lessonbook.git import objects
from lessonbook.git.runner import Git
from lessonbook.journal.stored import parse_event, timestamp

JOURNAL_REFS = "refs/lessons/journal/"
SUFFIX = ".jsonl"
COMMITTER = objects.Person("lessons", "journal@lessons.invalid")
READS_SUMMARY = "Reads-Summary"  # a trailer: this node does not send folded events again
_LINES_A_FILE = 250  # of at most 64 KiB each
_MAX_FILE_BYTES = 16 * 1024 * 1024


def write_batch(git: Git, lines: Iterable[str], message: str, parents: Sequence[str] = ()) -> str:
    day, rest, files = timestamp()[:10].replace("-", "/"), iter(lines), {}
    while content := "".join(f"{line}\n" for line in islice(rest, _LINES_A_FILE)).encode():
        files[f"{day}/{hashlib.sha256(content).hexdigest()[:16]}{SUFFIX}"] = content
    return objects.write_commit(git, files, message, COMMITTER, parents)


def read_batches(git: Git, blobs: Sequence[str]) -> Iterator[Iterator[bytes]]:
    """The lines of each file. Only a few files are in memory at a time."""
    for content in objects.read_blobs(git, blobs, _MAX_FILE_BYTES):
        yield filter(None, (line.rstrip(b"\r\n") for line in io.BytesIO(content or b"")))


def without_purged(git: Git, tip: str, purged: Collection[str]) -> str | None:
    """A new history that lacks the purged events, if this one holds any."""
    blobs = objects.blobs_added(git, [tip], [], SUFFIX).get(tip, [])

    def lines(*, are_purged: bool) -> Iterator[str]:
        for batch in read_batches(git, blobs):
            for line in batch:
                if (event := parse_event(line)) and (event.id in purged) == are_purged:
                    yield line.decode(errors="replace")

    if not purged or not any(lines(are_purged=True)):
        return None
    return write_batch(git, lines(are_purged=False), "Purge events\n")
