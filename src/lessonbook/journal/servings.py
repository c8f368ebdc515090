"""Who was shown a record."""

from typing import NamedTuple

from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION
from lessonbook.text import composed


class Served(NamedTuple):
    agent: str
    times: int
    last: str


def served_to(journal: Journal, subject: str) -> list[Served]:
    """The agents that were shown a record or one of its topics, the latest first."""
    rows = journal.database.rows(
        "SELECT agent, count(*), max(at) FROM events "
        f"WHERE kind = 'served' AND v = {VERSION} "
        "AND (subject = ?1 OR subject BETWEEN ?1 || '#' AND ?1 || '$') "
        "GROUP BY agent ORDER BY 3 DESC",
        subject,
    )
    return [Served(composed(agent), times, last) for agent, times, last in rows]
