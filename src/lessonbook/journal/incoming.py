"""Storing the events that other nodes' refs hold. Each is checked, masked and counted once."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial

from lessonbook.errors import LessonsError
from lessonbook.git.runner import Git
from lessonbook.journal.batches import read_batches
from lessonbook.journal.database import KEPT_NODE, Database, insert
from lessonbook.journal.folded_ids import COUNTED_KINDS, folded_test
from lessonbook.journal.stored import MAX_EVENT_BYTES, StoredEvent, admitted_fields, parse_event
from lessonbook.journal.summary_ref import stored_file
from lessonbook.records.secrets import Gate

_LINES_A_TRANSACTION = 2000  # hooks write between two of them
_BYTES_A_TRANSACTION = 2 * 1024 * 1024
_LONGEST_REMEMBERED = 200


class _RememberingGate(Gate):
    """Names, keys and hashes come again in event after event."""

    def __init__(self, allow: Collection[str]) -> None:
        super().__init__(allow)
        self._remembered = lru_cache(8192)(super().redact)

    def redact(self, text: str) -> str:
        is_short = len(text) <= _LONGEST_REMEMBERED
        return self._remembered(text) if is_short else super().redact(text)


class Incoming:
    def __init__(self, database: Database, git: Git, gate: Gate, purged: Collection[str]) -> None:
        self._database, self._git, self._purged = database, git, purged
        self._gate = _RememberingGate(gate.allow)
        self._is_folded = folded_test(partial(stored_file, database))
        self._waiting: list[tuple[str, StoredEvent]] = []
        self._size = 0  # of their lines
        self._finished: dict[str, str] = {}
        self._kept: list[str] = []
        self.count, self.damaged = 0, Counter[str]()

    def read(self, tips: Mapping[str, str], blobs: Mapping[str, Sequence[str]]) -> None:
        """`tips` are by node, and `blobs` by tip. A node's tip is noted once all of it is in."""
        files = read_batches(self._git, [b for tip in tips.values() for b in blobs.get(tip, ())])
        for node, tip in tips.items():
            for _ in blobs.get(tip, ()):
                for line in next(files):
                    if len(line) <= MAX_EVENT_BYTES and (event := parse_event(line)):
                        self._waiting.append((node, event))
                        self._size += len(line)
                    else:
                        self.damaged[node] += 1
                    if (
                        len(self._waiting) >= _LINES_A_TRANSACTION
                        or self._size > _BYTES_A_TRANSACTION
                    ):
                        self._store()
            self._finished[node] = tip
        if tips:
            self._store()

    def _store(self) -> None:
        ids = [event.id for _, event in self._waiting]
        asked = f"WHERE id IN ({', '.join('?' * len(ids))})"
        known = {id for (id,) in self._database.rows(f"SELECT id FROM events {asked}", *ids)}
        kept = {id for (id,) in self._database.summary_rows(f"SELECT id FROM kept {asked}", *ids)}
        new, again, repeating, holding_purged = [], [], set(), set()
        for node, event in self._waiting:
            is_folded = _may_be_folded(event) and self._is_folded(event.id, event.at)
            if node == KEPT_NODE:
                self._kept.append(event.id)
            elif is_folded or event.id in kept:
                repeating.add((node,))
            if event.id in self._purged:
                holding_purged.add((node,))
            elif event.id in known:
                again.append((event.id, node))
            elif not is_folded and (admitted := self._admitted(event)):
                new.append((node, *admitted))
            elif not is_folded:
                self.damaged[node] += 1
        with self._database.writing(summary=True) as connection:
            nodes = {node for node, _ in self._waiting} | self._finished.keys()
            connection.executemany("INSERT OR IGNORE INTO nodes (name) VALUES (?)", zip(nodes))
            self.count += sum(insert(connection, e, line, "shared", node) for node, e, line in new)
            connection.executemany(
                "UPDATE events SET state = 'shared' "
                f"WHERE id = ?1 AND ?2 IN (node, '{KEPT_NODE}') AND state = 'unsent'",
                again,
            )
            connection.executemany("INSERT OR IGNORE INTO repeating VALUES (?)", repeating)
            flag = "UPDATE nodes SET holds_purged = 1 WHERE name = ?"
            connection.executemany(flag, holding_purged)
            self._note_finished(connection)
        self._waiting, self._size = [], 0

    def _note_finished(self, connection: sqlite3.Connection) -> None:
        connection.executemany("UPDATE nodes SET tip = ?2 WHERE name = ?1", self._finished.items())
        if KEPT_NODE in self._finished:
            connection.execute("DELETE FROM kept")
            connection.executemany("INSERT OR IGNORE INTO kept VALUES (?)", zip(sorted(self._kept)))
            for check in ("own events to check", "kept events to check"):
                connection.execute("REPLACE INTO noted VALUES (?, 'yes')", (check,))
        self._finished.clear()

    def _admitted(self, event: StoredEvent) -> tuple[StoredEvent, str] | None:
        """An event and its line as they are stored, or None if it is damaged."""
        try:
            fields = admitted_fields(event.kind, event.fields, self._gate, redact=True)
            event = event._replace(agent=self._gate.redact(event.agent), fields=fields)
            f"{event.agent}{event.kind}{event.subject}".encode()  # SQLite takes no lone surrogate
            return event, event.line()
        except (LessonsError, RecursionError, ValueError):
            return None


def _may_be_folded(event: StoredEvent) -> bool:
    is_harvested = event.fields.get("harvested") is True
    return event.kind in COUNTED_KINDS or (is_harvested and event.kind == "memory")
