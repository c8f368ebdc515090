"""Events to and from the remote: a ref per node, a batch per sync, merged by id."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from lessonbook.errors import LessonsError
from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Rejection, Remote
from lessonbook.git.runner import Git
from lessonbook.journal.database import Database, insert
from lessonbook.journal.outgoing import line_to_send
from lessonbook.journal.stored import (
    MAX_EVENT_BYTES,
    StoredEvent,
    admitted_fields,
    parse_event,
    timestamp,
)
from lessonbook.records.secrets import Gate

JOURNAL_REFS = "refs/lessons/journal/"
TOMBSTONES = "tombstones"
_LINES_A_FILE = 250  # of at most 64 KiB each
_LINES_A_TRANSACTION = 500  # hooks write between two of them
_MAX_FILE_BYTES = 16 * 1024 * 1024
_COMMITTER = objects.Person("lessons", "journal@lessons.invalid")


@dataclass(frozen=True)
class Received:
    count: int
    warnings: tuple[str, ...]
    lost: tuple[RefUpdate, ...] = ()  # these put other nodes' journals back on the remote


@dataclass(frozen=True)
class Outgoing:
    updates: tuple[RefUpdate, ...] = ()
    own_ref: str = ""
    event_ids: tuple[str, ...] = ()


def tombstones(git: Git, commit: str) -> set[str]:
    paths = objects.tree(git, commit, TOMBSTONES)
    return {path.rpartition("/")[2].removesuffix(".txt") for path in paths}


def bury(database: Database, event_ids: Collection[str]) -> None:
    """Forget purged events for good, and note whose history still holds them."""
    new = set(event_ids) - _purged(database)
    if not new:
        return
    with database.writing() as connection:
        for id in new:
            connection.execute("INSERT OR IGNORE INTO purged VALUES (?)", (id,))
            holder = "SELECT node FROM events WHERE id = ?"
            connection.execute(f"UPDATE nodes SET holds_purged = 1 WHERE name = ({holder})", (id,))
            connection.execute("DELETE FROM events WHERE id = ?", (id,))


def receive(database: Database, remote: Remote, gate: Gate) -> Received:
    """Take in what the last fetch brought. An event once received stays, whatever the refs do."""
    tips = remote.refs(JOURNAL_REFS)
    known = dict(database.rows("SELECT name, tip FROM nodes"))
    for own, last in database.rows("SELECT name, tip FROM nodes WHERE own AND tip NOT NULL"):
        now = tips.get(own)
        if now != last and not (now and objects.is_ancestor(remote.git, last, now)):
            # The ref was deleted or rewritten: send again whatever it turns out not to hold.
            known[own] = None
            with database.writing() as connection:
                resend = "UPDATE events SET state = 'unsent' WHERE node = ? AND state = 'shared'"
                connection.execute(resend, (own,))
                connection.execute("UPDATE nodes SET tip = NULL WHERE own")
    count, warnings, purged = 0, [], _purged(database)
    lost = _lost_journals(database, remote.git, tips)
    for node, tip in tips.items():
        if known.get(node) == tip or node in lost or not (node.isascii() and node.isprintable()):
            continue
        lines, damaged = _lines(remote.git, tip, known.get(node)), 0
        for start in range(0, len(lines) or 1, _LINES_A_TRANSACTION):
            end = start + _LINES_A_TRANSACTION
            admitted = [_admitted(line, gate) for line in lines[start:end]]
            damaged += admitted.count(None)
            with database.writing() as connection:
                connection.execute("INSERT OR IGNORE INTO nodes (name) VALUES (?)", (node,))
                count += sum(_take_in(connection, *each, node, purged) for each in admitted if each)
                if end >= len(lines):
                    connection.execute("UPDATE nodes SET tip = ? WHERE name = ?", (tip, node))
        if damaged:
            warnings.append(f"Skipped {damaged} damaged line(s) in the journal of node {node}.")
    return Received(count, tuple(warnings), tuple(lost.values()))


def _lost_journals(database: Database, git: Git, tips: Mapping[str, str]) -> dict[str, RefUpdate]:
    """Other nodes' refs that are gone or went back. Their machines may not exist any more."""
    others = database.rows("SELECT name, tip FROM nodes WHERE NOT own AND tip NOT NULL")
    moved = {node: last for node, last in others if tips.get(node) != last}
    here, purged = objects.read_commits(git, moved.values()), _purged(database)
    return {
        node: RefUpdate(JOURNAL_REFS + node, last, tips.get(node))
        for node, last in moved.items()
        if last in here and (node not in tips or objects.is_ancestor(git, tips[node], last))
        if not purged or not _without(git, last, purged)
    }


def _admitted(line: bytes, gate: Gate) -> tuple[StoredEvent, str] | None:
    """An event and its line as they are stored, or None if the line is damaged."""
    event = parse_event(line) if len(line) <= MAX_EVENT_BYTES else None
    if event is None:
        return None
    try:
        fields = admitted_fields(event.kind, event.fields, gate, redact=True)
        event = event._replace(agent=gate.redact(event.agent), fields=fields)
        f"{event.agent}{event.kind}{event.subject}".encode()  # SQLite takes no lone surrogate
        return event, event.line()
    except (LessonsError, RecursionError, ValueError):
        return None


def _take_in(
    connection: sqlite3.Connection, event: StoredEvent, line: str, node: str, purged: set[str]
) -> bool:
    """Whether the event is new."""
    if event.id in purged:
        connection.execute("UPDATE nodes SET holds_purged = 1 WHERE name = ?", (node,))
        return False
    if insert(connection, event, line, "shared", node):
        return True
    arrived = "UPDATE events SET state = 'shared' WHERE id = ? AND node = ? AND state = 'unsent'"
    connection.execute(arrived, (event.id, node))
    return False


def prepare(database: Database, remote: Remote, gate: Gate) -> Outgoing:
    """The commits to push: this node's new batch, and any history without its purged events."""
    tips = remote.refs(JOURNAL_REFS)
    heads = {}
    for (node,) in database.rows("SELECT name FROM nodes WHERE holds_purged"):
        if node in tips and (clean := _without(remote.git, tips[node], _purged(database))):
            heads[node] = clean
        else:
            with database.writing() as connection:
                connection.execute("UPDATE nodes SET holds_purged = 0 WHERE name = ?", (node,))
    unsent = database.rows("SELECT id, line FROM events WHERE state = 'unsent' ORDER BY seq")
    own = ""
    if unsent:
        ((own,),) = database.rows("SELECT name FROM nodes WHERE own")
        files = dict(_batch_files([line_to_send(line, gate) for _, line in unsent]))
        parents = [parent] if (parent := heads.get(own) or tips.get(own)) else []
        message = f"Record {len(unsent)} event(s)\n"
        heads[own] = objects.write_commit(remote.git, files, message, _COMMITTER, parents)
    updates = (RefUpdate(JOURNAL_REFS + node, sha, tips.get(node)) for node, sha in heads.items())
    return Outgoing(tuple(updates), JOURNAL_REFS + own, tuple(id for id, _ in unsent))


def acknowledge(database: Database, outgoing: Outgoing, rejected: Mapping[str, Rejection]) -> int:
    """Note what the remote took, and return how many events that was."""
    if not outgoing.event_ids or outgoing.own_ref in rejected:
        return 0
    (tip,) = (update.commit for update in outgoing.updates if update.ref == outgoing.own_ref)
    with database.writing() as connection:
        ids = [(id,) for id in outgoing.event_ids]
        connection.executemany("UPDATE events SET state = 'shared' WHERE id = ?", ids)
        connection.execute("UPDATE nodes SET tip = ? WHERE own", (tip,))
    return len(ids)


def _batch_files(lines: list[str]) -> Iterator[tuple[str, bytes]]:
    day = timestamp()[:10].replace("-", "/")
    for start in range(0, len(lines), _LINES_A_FILE):
        content = "".join(f"{line}\n" for line in lines[start : start + _LINES_A_FILE]).encode()
        yield f"{day}/{hashlib.sha256(content).hexdigest()[:16]}.jsonl", content


def _lines(git: Git, tip: str, after: str | None) -> list[bytes]:
    ids = objects.blobs_added_since(git, after, tip, ".jsonl")
    batches = filter(None, objects.read_blobs(git, ids, _MAX_FILE_BYTES))
    return [line for batch in batches for line in batch.splitlines() if line]


def _without(git: Git, tip: str, purged: set[str]) -> str | None:
    """A new history that lacks the purged events, if this one holds any."""
    events = [(line, event) for line in _lines(git, tip, None) if (event := parse_event(line))]
    kept = [line.decode(errors="replace") for line, event in events if event.id not in purged]
    if len(kept) == len(events):
        return None
    return objects.write_commit(git, dict(_batch_files(kept)), "Purge events\n", _COMMITTER)


def _purged(database: Database) -> set[str]:
    return {id for (id,) in database.rows("SELECT id FROM purged")}
