"""Recording events and reading them back. Neither needs git or a network."""

import hashlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from lessonbook.errors import NotFoundError
from lessonbook.journal.database import Database, insert
from lessonbook.journal.events import VERSION, Event, parse_event, timestamp
from lessonbook.records.layout import random_id
from lessonbook.records.secrets import Gate

_LATEST_WINS = ("claim", "feedback")


class Observation(NamedTuple):
    """An event that is yet to be recorded."""

    kind: str
    fields: Mapping[str, Any]
    once: str = ""  # observations of one kind and agent with the same text here are one event
    at: str = ""


class Journal:
    def __init__(self, file: Path, share: Callable[[], str], gate: Callable[[], Gate]) -> None:
        self.database = Database(file)
        self._share, self._gate = share, gate

    def record(
        self, agent: str, kind: str, fields: Mapping[str, Any], *, redact: bool = False
    ) -> Event:
        """Store what an agent says on purpose. A secret is refused, unless it may be masked."""
        admitted = self._gate().admit_all(dict(fields), f"this {kind}", redact=redact)
        shared = self._share() != "off"
        (event,) = self._append(agent, [Observation(kind, admitted)], shared)
        return event

    def capture(self, agent: str, observations: Sequence[Observation]) -> list[Event]:
        """Store what the tool saw, with secrets masked. Returns the events that were new."""
        gate = self._gate()
        masked = [
            seen._replace(fields=gate.admit_all(dict(seen.fields), seen.kind, redact=True))
            for seen in observations
        ]
        return self._append(agent, masked, self._share() == "all") if masked else []

    def _append(self, agent: str, observations: Sequence[Observation], shared: bool) -> list[Event]:
        added = []
        with self.database.writing() as connection:
            for seen in observations:
                fields = {name: v for name, v in seen.fields.items() if v not in ("", None, [])}
                seed = f"{agent}\0{seen.kind}\0{seen.once}".encode(errors="replace")
                id = hashlib.sha256(seed).hexdigest()[:16] if seen.once else random_id(16)
                event = Event(id, seen.at or timestamp(), agent, seen.kind, fields)
                if event.kind in _LATEST_WINS:
                    event = _after_its_predecessor(connection, event)
                if insert(connection, event, event.line(), "unsent" if shared else "private"):
                    added.append(event)
        return added

    def events(
        self,
        kind: str,
        *,
        subject: str | None = None,
        agent: str | None = None,
        since: str | None = None,
        last: int | None = None,
    ) -> list[Event]:
        """Events of a kind, oldest first, in an order that every node agrees on."""
        asked = {"kind = ?": kind, "subject = ?": subject, "agent = ?": agent, "at >= ?": since}
        conditions = {test: value for test, value in asked.items() if value is not None}
        where = f"{' AND '.join(conditions)} ORDER BY at DESC, id DESC LIMIT ?"
        return self.select(where, *conditions.values(), last or -1)[::-1]

    def select(self, where: str, *values: Any) -> list[Event]:
        query = f"SELECT line FROM events WHERE v = {VERSION} AND {where}"
        lines = self.database.rows(query, *values)
        return [event for (line,) in lines if (event := parse_event(line))]

    def get(self, name: str) -> Event:
        """An event by its id, or by the id of the mistake or memory that it holds."""
        id = name.rpartition(":")[2]
        found = self.select("id = ?", id) or self.select("substr(id, -?) = ?", len(id) or 99, id)
        if len(found) != 1:
            raise NotFoundError(
                f"No single event has the id {name}. `lessons search` and `lessons memory list` "
                "show ids; `lessons sync` fetches other agents' events."
            )
        return found[0]

    def unsent(self) -> int:
        rows = self.database.rows("SELECT count(*) FROM events WHERE state = 'unsent'")
        return int(rows[0][0]) if rows else 0


def _after_its_predecessor(connection: sqlite3.Connection, event: Event) -> Event:
    """An agent's new word must outrank its old one, even if a fast clock stamped the old one."""
    (latest,) = connection.execute(
        "SELECT max(at) FROM events WHERE kind = ? AND subject = ? AND agent = ?",
        (event.kind, event.subject, event.agent),
    ).fetchone()
    if latest and latest >= event.at:
        with suppress(OverflowError):
            later = datetime.fromisoformat(latest) + timedelta(microseconds=1)
            return event._replace(at=timestamp(later))
    return event
