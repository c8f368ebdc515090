"""Recording events and reading them back. Neither needs git or a network."""

import hashlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from lessonbook.config import SHARE_LEVELS
from lessonbook.errors import NotFoundError
from lessonbook.journal import events
from lessonbook.journal.database import NEWEST_FIRST, OWN_NODE, Database, insert, placeholders
from lessonbook.journal.events import VERSION, E, Event, StoredEvent, parse_event, timestamp, typed
from lessonbook.journal.outgoing import PROJECT_WORK, Sharing, as_sent, lowest
from lessonbook.journal.summary import FLEET, Summary
from lessonbook.records.layout import random_id
from lessonbook.records.secrets import Gate
from lessonbook.text import unicode_forms

_Where = Callable[[], tuple[str, str]]  # the name and place of the project that the agent works in


class Journal:
    def __init__(
        self, file: Path, sharing: Callable[[], Sharing], gate: Callable[[], Gate], project: _Where
    ) -> None:
        self.database = Database(file)
        self.summary = Summary(self.database, gate, None)
        self.sharing, self.gate, self._project = sharing, gate, project

    def record(self, agent: str, event: E, *, redact: bool = False) -> E:
        """Store what an agent says on purpose. A secret is refused, unless it may be masked."""
        return self._append(agent, [event], self.sharing(), redact)[0]

    def capture(self, agent: str, seen: Sequence[E], *, private: bool = False) -> list[E]:
        """Store what the tool saw, with secrets masked. Returns the events that were new."""
        if not seen:
            return []
        sharing = self.sharing()
        if private or sharing.level == "explicit":
            sharing = sharing._replace(level="off")
        return self._append(agent, seen, sharing, redact=True)

    def _append(self, agent: str, new: Sequence[E], sharing: Sharing, redact: bool) -> list[E]:
        gate, added = self.gate(), []
        project, place = self._project()
        agent = gate.admit(agent, "the agent's name", redact=redact)
        admitted = [events.admitted_fields(e.kind, e.stored_fields(), gate, redact) for e in new]
        with self.database.writing() as connection:
            for event, given in zip(new, admitted, strict=True):
                given.setdefault("project", project)
                given["place"] = place if given["project"] == project else ""
                given["share"] = lowest(sharing.level, _source_level(connection, event.kind, given))
                fields = {name: v for name, v in given.items() if v not in ("", None, [])}
                seed = f"{agent}\0{event.kind}\0{event.once}".encode(errors="replace")
                id = hashlib.sha256(seed).hexdigest()[:16] if event.once else random_id(16)
                stored = StoredEvent(id, event.at or timestamp(), agent, event.kind, fields)
                if event.kind in ("claim", "feedback", "ignore"):
                    stored = _after_its_predecessor(connection, stored)
                state = "private" if sharing.level_of(stored) == "off" else "unsent"
                if insert(connection, stored, stored.line(), state):
                    added.append(event.read(stored))
        return added

    def is_private(self, id: str) -> bool:
        """Whether an event stays on this node."""
        return bool(self.database.value("SELECT state = 'private' FROM events WHERE id = ?", id))

    def events(
        self,
        kind: type[E],
        *,
        subject: str | None = None,
        page: str | None = None,
        agent: str | None = None,
        since: str | None = None,
        last: int | None = None,
    ) -> list[E]:
        """Events of a kind, oldest first, in an order that every node agrees on.

        `page` is a subject together with its topics. Folded events are among the result, without
        their texts, and one of them may stand for several `times`.
        """
        agents = () if agent is None else unicode_forms(agent)
        conditions: dict[str, Sequence[str | None]] = {
            "kind = ?": [kind.kind],
            "subject = ?": [subject],
            "(subject = ? OR subject BETWEEN ? || '#' AND ? || '$')": [page] * 3,
            "at >= ?": [since],
            f"agent IN ({placeholders(agents)})": agents or [None],
        }
        asked = {test: values for test, values in conditions.items() if None not in values}
        where = f"{' AND '.join(asked)} {NEWEST_FIRST} LIMIT ?"
        stored = self.select(where, *chain(*asked.values()), last or -1)
        found = list(map(kind.read, reversed(stored)))
        since = found[0].at if len(found) == last else since
        folded = self.summary.events(kind, subject=subject, since=since or "", starting=page or "")
        of_agent = (event for event in folded if not agents or event.agent in agents)
        found += (event for event in of_agent if not page or is_on(page, event.subject))
        found.sort(key=lambda event: (event.at, event.id))
        return found[-last:] if last else found

    def select(self, where: str, *values: Any) -> list[StoredEvent]:
        """For this package only: `where` is SQL."""
        query = f"SELECT line FROM events WHERE v = {VERSION} AND {where}"
        return list(filter(None, map(parse_event, self.database.column(query, *values))))

    def get(self, name: str) -> Event:
        """An event by its id, or by the id of the mistake or memory that it holds."""
        id = name.rpartition(":")[2]
        found = self.select("id = ?", id) or self.select("substr(id, -?) = ?", len(id) or 99, id)
        if len(found) != 1:
            raise NotFoundError(
                f"No single event has the id {name}. `lessons search` and `lessons memory list` "
                "show ids; `lessons sync` fetches other agents' events. Old searches and "
                "failures are only counted, and have no text any more."
            )
        return typed(found[0])

    def own_node(self) -> str:
        return self.database.own_node()

    def has_private_work(self) -> bool:
        """Whether it holds a mistake, a memory or a claim that stays on this node."""
        query = f"SELECT 1 FROM events WHERE state = 'private' AND kind IN {PROJECT_WORK}"
        return bool(self.database.value(query))

    def unsent(self) -> int:
        return self.database.value("SELECT count(*) FROM events WHERE state = 'unsent'") or 0


class SharedJournal(Journal):
    """A node's journal as the fleet has it. What is derived from it may leave."""

    def __init__(self, whole: Journal) -> None:
        vars(self).update(vars(whole))
        self.summary = Summary(self.database, self.gate, FLEET)

    def select(self, where: str, *values: Any) -> list[StoredEvent]:
        sharing, gate = self.sharing(), self.gate()
        query = f"SELECT line, state, node = {OWN_NODE} FROM events WHERE v = {VERSION}"
        rows = self.database.rows(f"{query} AND state != 'private' AND {where}", *values)
        return [
            as_sent(event, gate) if is_own else event
            for line, state, is_own in rows
            if (event := parse_event(line))
            if state == "shared" or sharing.level_of(event) != "off"
        ]


def is_on(page: str, subject: str) -> bool:
    """Whether a subject is that page or one of its topics."""
    return subject == page or subject.startswith(f"{page}#")


def _source_level(connection: sqlite3.Connection, kind: str, fields: Mapping[str, Any]) -> str:
    """What is made from another event is as private as that, but for what its author typed."""

    def level(where: str, key: object, if_private: str) -> str:
        row = connection.execute(
            "SELECT iif(state = 'private', ?, json_extract(line, '$.share')) FROM events "
            f"WHERE {where} AND node = {OWN_NODE} ORDER BY seq DESC LIMIT 1",
            (if_private, key),
        ).fetchone()
        return row[0] if row and row[0] in SHARE_LEVELS else "all"

    subject = fields.get("subject", "")
    if kind in ("request", "answer"):
        return level("kind = 'sighting' AND subject = ?", subject, "off")
    of_record = level("id = ?", subject.partition(":")[2], "off")
    return lowest(of_record, level("id = ?", fields.get("origin"), "explicit"))


def _after_its_predecessor(connection: sqlite3.Connection, event: StoredEvent) -> StoredEvent:
    """The event, dated after the agent's last on its subject, which a fast clock may have dated."""
    query = "SELECT max(at) FROM events WHERE kind = ? AND subject = ? AND agent = ?"
    (latest,) = connection.execute(query, (event.kind, event.subject, event.agent)).fetchone()
    if latest and latest >= event.at:
        with suppress(OverflowError):
            later = datetime.fromisoformat(latest) + timedelta(microseconds=1)
            return event._replace(at=timestamp(later))
    return event
