"""What agents' use of a record says about it."""

import hashlib
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from lessonbook.journal.database import JournalError
from lessonbook.journal.events import CONFIRMED, FLAG_REASONS
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION, days_ago
from lessonbook.records.model import MEMORY_KINDS, Record
from lessonbook.text import composed, name_key


class Standing(NamedTuple):
    """Each agent's last word on a record's current solution. The author has no say."""

    confirmations: int = 0
    flags: Mapping[str, int] = {}  # agents, by reason
    dormant: bool = False  # a decayed memory: shown only when weak hits are asked for

    @property
    def doubts(self) -> int:
        """By how many the flags outnumber the confirmations."""
        return max(0, sum(self.flags.values()) - self.confirmations)

    @property
    def is_silenced(self) -> bool:
        """It takes two agents, as a lesson that nobody is shown can never be confirmed."""
        return self.doubts - self.flags.get("duplicate", 0) >= 2


def solution_version(record: Record) -> str:
    words = " ".join((record.solution or record.body).split())
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def is_author(agent: str, record: Record) -> bool:
    return name_key(agent) == name_key(record.author)


def counts(record: Record, agent: str, outcome: str, project: str) -> bool:
    """The author has no say, and a lesson cannot be wrong where it does not claim to apply."""
    return not is_author(agent, record) and (outcome == CONFIRMED or record.is_for(project))


def standings_of(journal: Journal, records: Sequence[Record], decay_days: int) -> list[Standing]:
    with suppress(JournalError), journal.database.reading() as connection:
        if connection:
            cutoff = days_ago(decay_days)
            return [_standing(connection, record, cutoff) for record in records]
    return [Standing() for _ in records]


def _standing(connection: sqlite3.Connection, record: Record, cutoff: str) -> Standing:
    last_words = connection.execute(
        "SELECT agent, json_extract(line, '$.outcome'), json_extract(line, '$.project'), "
        "max(at || id) AS said FROM events "
        f"WHERE kind = 'feedback' AND subject = ? AND v = {VERSION} "
        "AND json_extract(line, '$.version') = ? GROUP BY agent ORDER BY said",
        (record.subject, solution_version(record)),
    )
    by_agent = {composed(agent): (outcome, project) for agent, outcome, project, _ in last_words}
    outcomes = [
        outcome
        for agent, (outcome, project) in by_agent.items()
        if counts(record, agent, outcome, project or "")
    ]
    flags = {reason: outcomes.count(reason) for reason in FLAG_REASONS if reason in outcomes}
    return Standing(outcomes.count(CONFIRMED), flags, _has_decayed(connection, record, cutoff))


def _has_decayed(connection: sqlite3.Connection, record: Record, cutoff: str) -> bool:
    if record.path or record.kind not in MEMORY_KINDS or record.updated >= cutoff:
        return False
    about = "SELECT 1 FROM events WHERE subject = ? AND "
    done = connection.execute(about + "kind = 'done'", (record.id,)).fetchone()
    if record.kind == "handoff" and not done:
        return False
    used = about + (
        "kind IN ('served', 'feedback') AND at >= ? "
        f"AND (kind = 'served' OR json_extract(line, '$.outcome') = '{CONFIRMED}')"
    )
    return not connection.execute(used, (record.id, cutoff)).fetchone()
