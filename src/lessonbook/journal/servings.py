"""Who was shown a record."""

from typing import NamedTuple

from lessonbook.journal.events import ServedEvent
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
        "GROUP BY agent",
        subject,
    )
    rows += [
        (each.agent, each.times, each.at)
        for each in journal.summary.events(ServedEvent, starting=subject)
        if each.subject == subject or each.subject.startswith(f"{subject}#")
    ]
    found: dict[str, Served] = {}
    for agent, times, last in rows:
        known = found.get(name := composed(agent), Served(name, 0, ""))
        found[name] = Served(name, known.times + times, max(known.last, last))
    return sorted(found.values(), key=lambda each: (each.last, each.agent), reverse=True)
