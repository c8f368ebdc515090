"""The feedback on a record, and the searches and failures for which it was shown."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from lessonbook.error_lines import error_lines, query_lines
from lessonbook.failure_identity import read_failure
from lessonbook.journal.events import FLAG_REASONS, Event, FailureEvent, SearchEvent, typed
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION, StoredEvent, checked_text, timestamp
from lessonbook.text import one_line, unicode_forms

# A failure from the first release names only the lesson that matched.
_SHOWS = (
    "EXISTS (SELECT 1 FROM json_each(line, "
    "iif(json_type(line, '$.shown') IS NULL, '$.lesson', '$.shown')) WHERE {})"
)
_IS_OF_PAGE = "({0} = ?1 OR {0} BETWEEN ?1 || '#' AND ?1 || '$')"


class Occasion(NamedTuple):
    """A search or a failure that showed a record."""

    agent: str
    text: str


def flagged_subjects(journal: Journal) -> list[str]:
    """Those that were ever flagged."""
    rows = journal.database.rows(
        f"SELECT DISTINCT subject FROM events WHERE kind = 'feedback' AND v = {VERSION} "
        f"AND json_extract(line, '$.outcome') IN {FLAG_REASONS}"
    )
    return [subject for (subject,) in rows]


def feedback_on(journal: Journal, subject: str) -> list[StoredEvent]:
    """On a record or on one of its topics, the newest first."""
    where = f"kind = 'feedback' AND {_IS_OF_PAGE.format('subject')} ORDER BY at DESC, id DESC"
    return journal.select(where, subject)


def denials_of(journal: Journal, subject: str) -> list[StoredEvent]:
    """The wordings that call a record, or one of its topics, unrelated to a failure."""
    is_denial = "json_extract(line, '$.fits') IS NOT 1"
    where = f"kind = 'wording' AND {_IS_OF_PAGE.format('subject')} AND {is_denial}"
    return journal.select(where, subject)


def occasions_of(journal: Journal, subject: str) -> list[Occasion]:
    """Those that this node knows of, for a record or one of its topics, the newest first."""
    shows = _SHOWS.format(_IS_OF_PAGE.format("value"))
    where = f"kind IN ('search', 'failure') AND {shows} ORDER BY at DESC"
    found = journal.select(where, subject)
    return [Occasion(each.agent, failure_line(each)) for each in map(typed, found)]


def failure_line(event: Event) -> str:
    """The error or the query in one line. It holds only what may leave a node."""
    if isinstance(event, FailureEvent):
        return one_line(event.error if event.key else _naming_line(error_lines(event.output)))
    return (
        one_line(_naming_line(query_lines(event.query))) if isinstance(event, SearchEvent) else ""
    )


def _naming_line(lines: str) -> str:
    return read_failure(lines).line if "\n" in lines else lines


def failure_behind(journal: Journal, feedback: StoredEvent) -> str:
    """What the record had been shown for. Empty if this node does not know."""
    if error := checked_text(feedback.fields.get("error")):
        return one_line(error)
    origin = checked_text(feedback.fields.get("origin"))
    found = journal.select("id = ?", origin) if origin else _last_showing(journal, feedback)
    return failure_line(typed(found[0])) if found else ""


def _last_showing(journal: Journal, feedback: StoredEvent) -> Sequence[StoredEvent]:
    """Feedback from the first release names no origin. It was its agent's last within a day."""
    try:
        since = timestamp(datetime.fromisoformat(feedback.at) - timedelta(days=1))
    except OverflowError:
        return ()
    agents = unicode_forms(feedback.agent)
    where = (
        "seq IN (SELECT seq FROM events INDEXED BY by_subject WHERE kind IN ('search', 'failure') "
        f"AND at BETWEEN ?2 AND ?3 AND agent IN ({', '.join('?' * len(agents))})) "
        f"AND {_SHOWS.format('value = ?1')} ORDER BY at DESC LIMIT 1"
    )
    return journal.select(where, feedback.subject, since, feedback.at, *agents)
