"""What agents' use of a record says about it."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lessonbook.journal.database import JournalError
from lessonbook.journal.events import VERSION, days_ago
from lessonbook.journal.store import Journal
from lessonbook.records.model import MEMORY_KINDS, Record

CONFIRMED = "confirmed"
FLAG_REASONS = ("wrong", "stale", "duplicate")


class Evidence(NamedTuple):
    """Each agent's last word on the current solution. The author has no say."""

    confirmed_by: tuple[str, ...] = ()
    flagged_by: tuple[tuple[str, str], ...] = ()  # agent and reason
    dormant: bool = False

    @property
    def flags(self) -> dict[str, int]:
        reasons = [reason for _, reason in self.flagged_by]
        return {reason: reasons.count(reason) for reason in FLAG_REASONS if reason in reasons}


def solution_version(record: Record) -> str:
    words = " ".join((record.solution or record.body).split())
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def is_author(agent: str, record: Record) -> bool:
    return agent.casefold() == record.author.casefold()


def evidence_for(journal: Journal, records: Sequence[Record], decay_days: int) -> list[Evidence]:
    with suppress(JournalError), journal.database.reading() as connection:
        if connection:
            cutoff = days_ago(decay_days)
            return [_evidence(connection, record, cutoff) for record in records]
    return [Evidence() for _ in records]


def _evidence(connection: sqlite3.Connection, record: Record, cutoff: str) -> Evidence:
    last_words = connection.execute(
        "SELECT agent, json_extract(line, '$.outcome'), max(at || id) FROM events "
        f"WHERE kind = 'feedback' AND subject = ? AND v = {VERSION} "
        "AND json_extract(line, '$.version') = ? GROUP BY agent",
        (record.subject, solution_version(record)),
    )
    outcomes = {agent: outcome for agent, outcome, _ in last_words if not is_author(agent, record)}
    return Evidence(
        tuple(agent for agent, outcome in outcomes.items() if outcome == CONFIRMED),
        tuple((agent, outcome) for agent, outcome in outcomes.items() if outcome in FLAG_REASONS),
        _has_decayed(connection, record, cutoff),
    )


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


def served_subjects(journal: Journal, agent: str) -> list[str]:
    query = "SELECT DISTINCT subject FROM events WHERE kind = 'served' AND agent = ?"
    return [subject for (subject,) in journal.database.rows(query, agent)]
