"""The journal's files on the remote: batches of events, and the fleet's summary."""

import hashlib
import io
import json
import re
import sqlite3
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Remote
from lessonbook.git.runner import Git
from lessonbook.journal.database import Database
from lessonbook.journal.events import parse_event, timestamp
from lessonbook.journal.summary import FILE_CONTENT, FLEET, IS_FOLDABLE, stored_file

JOURNAL_REFS = "refs/lessons/journal/"
SUFFIX = ".jsonl"
_COMMITTER = objects.Person("lessons", "journal@lessons.invalid")
SUMMARY_REF = "refs/lessons/summary"
FORMAT = 1
_MANIFEST = "summary.json"
_LINES_A_FILE = 250  # of at most 64 KiB each
_FILE = re.compile(r"[a-z]{1,20}\.[\d-]{2,10}\.(?:jsonl\.gz|bin)|summary\.json", re.ASCII)
_MAX_FILE_BYTES = 16 * 1024 * 1024
_MAX_BYTES = 1024 * 1024 * 1024
_MAX_FILES = 50_000
_ID_BYTES = 6  # among a million events of one day, two are confused once in 280 million
_FOLDS_A_HISTORY = 7  # a fetch brings only what changed, and a join at most this many versions


class Manifest(NamedTuple):
    number: int = 0  # of folds so far
    before: str = ""  # the day from which on events keep their detail
    removed: Mapping[str, str] = {}  # the refs that this fold is to delete
    files: Mapping[str, int] = {}  # the CRC-32 of each of the summary's other files


class _DamagedSummaryError(LessonsError):
    pass


class _LaterFormatError(Exception):
    pass


def write_batch(git: Git, lines: Iterable[str], message: str, parent: str | None = None) -> str:
    day, rest, files = timestamp()[:10].replace("-", "/"), iter(lines), {}
    while content := "".join(f"{line}\n" for line in islice(rest, _LINES_A_FILE)).encode():
        files[f"{day}/{hashlib.sha256(content).hexdigest()[:16]}{SUFFIX}"] = content
    return objects.write_commit(git, files, message, _COMMITTER, [parent] if parent else [])


def read_batches(git: Git, blobs: Sequence[str]) -> Iterator[Iterator[bytes]]:
    """The lines of each file. Only a few files are in memory at a time."""
    for content in objects.read_blobs(git, blobs, _MAX_FILE_BYTES):
        yield filter(None, (line.rstrip(b"\r\n") for line in io.BytesIO(content or b"")))


def without_purged(git: Git, tip: str, purged: Collection[str]) -> str | None:
    """A new history that lacks the purged events, if this one holds any."""
    blobs = objects.blobs_added(git, [tip], [], SUFFIX).get(tip, [])

    def lines(*, are_purged: bool) -> Iterator[str]:
        for line in chain.from_iterable(read_batches(git, blobs)):
            if (event := parse_event(line)) and (event.id in purged) == are_purged:
                yield line.decode(errors="replace")

    if not purged or not any(lines(are_purged=True)):
        return None
    return write_batch(git, lines(are_purged=False), "Purge events\n")


def summary_tip(remote: Remote) -> str | None:
    return remote.refs(SUMMARY_REF).get("")


def stored_manifest(database: Database) -> Manifest:
    content = stored_file(database, FLEET, _MANIFEST)
    return _manifest(content) if content else Manifest()


def receive_summary(database: Database, remote: Remote) -> tuple[list[str], list[RefUpdate]]:
    """Warnings, and the update that puts this node's copy back if the remote has lost it."""
    git, tip, known = remote.git, summary_tip(remote), database.noted("summary")
    if (tip or "") == known or tip == database.noted("later summary"):
        return [], []
    warnings, is_damaged = [], tip == database.noted("damaged summary")
    if tip and not is_damaged and not (known and objects.is_ancestor(git, tip, known)):
        try:
            _take_in(database, git, tip)
            return [], []
        except _DamagedSummaryError as error:
            database.note("damaged summary", tip)
            warnings.append(
                f"The journal's summary on the remote is damaged, and is not used: {error}. "
                "A node that has a good copy puts it back at its next sync."
            )
        except _LaterFormatError:
            database.note("later summary", tip)
            return ["A later release has folded the journal. Upgrade to count old events."], []
    is_here = known and objects.resolve(git, known)
    return warnings, [RefUpdate(SUMMARY_REF, known, tip)] if is_here else []


def _take_in(database: Database, git: Git, tip: str) -> None:
    """Store a summary and drop what it counts in one transaction, so that all counts once."""
    files = {name: each for name, each in objects.top_files(git, tip) if _FILE.fullmatch(name)}
    sizes = [size for _, size in files.values()]
    if _MANIFEST not in files:
        raise _DamagedSummaryError(f"it has no {_MANIFEST}")
    (content,) = objects.read_blobs(git, [files[_MANIFEST][0]], _MAX_FILE_BYTES)
    listed = _manifest(content or b"").files
    if odd := listed.keys() ^ (files.keys() - {_MANIFEST}):
        raise _DamagedSummaryError(f"it lacks or does not list {len(odd)} file(s)")
    if max(sizes) > _MAX_FILE_BYTES or sum(sizes) > _MAX_BYTES or len(sizes) > _MAX_FILES:
        raise _DamagedSummaryError("it is larger than a node reads")
    held = dict(database.rows("SELECT name, blob FROM summary WHERE origin = ?", FLEET))
    new = {name: blob for name, (blob, _) in files.items() if held.get(name) != blob}
    with database.writing() as connection:
        gone = [(name, FLEET) for name in held if name not in files]
        connection.executemany("DELETE FROM summary WHERE name = ? AND origin = ?", gone)
        contents = objects.read_blobs(git, list(new.values()), _MAX_FILE_BYTES)
        for (name, blob), content in zip(new.items(), contents, strict=True):
            if content is None or (name in listed and zlib.crc32(content) != listed[name]):
                raise _DamagedSummaryError(f"{name} is not as the hub wrote it")
            row = (name, FLEET, blob, content)
            connection.execute("REPLACE INTO summary VALUES (?, ?, ?, ?)", row)

        @lru_cache(4)
        def read_file(name: str) -> bytes:
            return next((row[0] for row in connection.execute(FILE_CONTENT, (FLEET, name))), b"")

        where = f"state != 'private' AND {IS_FOLDABLE}"
        rows = connection.execute(f"SELECT seq, id, at FROM events WHERE {where} ORDER BY at")
        folded = array("q", (seq for seq, id, at in rows if is_folded(read_file, id, at)))
        drop_events(connection, folded)
        connection.execute("REPLACE INTO noted VALUES ('summary', ?)", (tip,))
    database.shrink()


def _manifest(content: bytes) -> Manifest:
    try:
        stored = json.loads(content)
        if stored["format"] > FORMAT:
            raise _LaterFormatError
        found = Manifest(*(stored[name] for name in Manifest._fields))
        is_valid = (
            type(found.number) is int
            and isinstance(found.files, dict)
            and re.fullmatch(r"[0-9-]{10}", found.before)
            and all(re.fullmatch("[0-9a-f]{40,64}", tip) for tip in found.removed.values())
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        is_valid = False
    if not is_valid:
        raise _DamagedSummaryError(f"{_MANIFEST} cannot be read")
    return found


def write_summary(
    database: Database, git: Git, changed: Mapping[str, bytes], manifest: Manifest
) -> str:
    """The commit of this node's copy with the changed files."""
    known = database.noted("summary")
    extends = manifest.number % _FOLDS_A_HISTORY and known and objects.resolve(git, known)
    query = "SELECT name, content FROM summary WHERE origin = ? AND name != ?"
    files = {**dict(database.rows(query, FLEET, _MANIFEST)), **changed}
    listed = manifest._replace(files={name: zlib.crc32(each) for name, each in files.items()})
    files = dict(changed) if extends else files
    files[_MANIFEST] = json.dumps({"format": FORMAT, **listed._asdict()}).encode()
    if max(map(len, files.values())) > _MAX_FILE_BYTES:
        raise LessonsError("A file of the summary would be larger than a node reads.")
    message = f"Fold the journal before {manifest.before}\n"
    return objects.write_commit(git, files, message, _COMMITTER, [known] if extends else [])


def drop_events(connection: sqlite3.Connection, numbers: Sequence[int]) -> None:
    memories = "SELECT count(*) FROM events WHERE kind = 'memory'"
    before = connection.execute(memories).fetchone()
    connection.executemany("DELETE FROM events WHERE seq = ?", zip(sorted(numbers)))
    if connection.execute(memories).fetchone() != before:  # the search index must forget them
        connection.execute("REPLACE INTO noted VALUES ('memories dropped', hex(randomblob(6)))")


def ids_file(at: str) -> str:
    """The file with the ids that were folded on a day, so that a repeated event counts once."""
    return f"ids.{at[:10]}.bin"


def with_ids(content: bytes, ids: Iterable[str]) -> bytes:
    known = {content[n : n + _ID_BYTES] for n in range(0, len(content) - _ID_BYTES + 1, _ID_BYTES)}
    return b"".join(sorted(known.union(map(_digest, ids))))


def is_folded(read_file: Callable[[str], bytes], id: str, at: str) -> bool:
    content, wanted = read_file(ids_file(at)), _digest(id)
    starts = range(0, len(content), _ID_BYTES)
    start = _ID_BYTES * bisect_left(starts, wanted, key=lambda n: content[n : n + _ID_BYTES])
    return content[start : start + _ID_BYTES] == wanted


def _digest(id: str) -> bytes:
    return hashlib.sha256(id.encode()).digest()[:_ID_BYTES]
