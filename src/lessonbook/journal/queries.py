"""Questions to the journal that `Journal.events` would answer too slowly."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from lessonbook.journal.database import OWN_NODE, JournalError
from lessonbook.journal.events import Event, FailureEvent, typed
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION

_EVENTS_AT_ONCE = 5000


def subjects(
    journal: Journal, kind: type[Event], *, agent: str | None = None, since: str = ""
) -> set[str]:
    query = "SELECT DISTINCT subject FROM events WHERE kind = ?1 AND at >= ?2"
    rows = journal.database.rows(
        f"{query} AND agent = coalesce(?3, agent)", kind.kind, since, agent
    )
    return {subject for (subject,) in rows}


def has_any_before(journal: Journal, kind: type[Event], moment: str) -> bool:
    query = "SELECT 1 FROM events WHERE kind = ? AND at < ? LIMIT 1"
    return bool(journal.database.rows(query, kind.kind, moment))


def has_mistakes(journal: Journal) -> bool:
    with suppress(JournalError):
        return bool(journal.database.rows("SELECT 1 FROM events WHERE kind = 'mistake' LIMIT 1"))
    return False


def servings(journal: Journal, until: str) -> list[tuple[str, str, str]]:
    """The subject, time and agent of each."""
    query = f"SELECT subject, at, agent FROM events WHERE kind = 'served' AND v = {VERSION}"
    return journal.database.rows(f"{query} AND at <= ?", until)


def in_batches(
    journal: Journal, kinds: Sequence[type[Event]], since: str, until: str
) -> Iterator[Event]:
    """So that memory stays flat, and no hook waits long to write."""
    rows = journal.database.rows("SELECT max(seq) FROM events")
    newest = (rows[0][0] or 0) if rows else 0
    names = ", ".join(f"'{each.kind}'" for each in kinds)
    # The + keeps SQLite on the range of seq, and off the index of kinds.
    where = f"seq BETWEEN ? AND ? AND +kind IN ({names}) AND at BETWEEN ? AND ?"
    for start in range(1, newest + 1, _EVENTS_AT_ONCE):
        last = start + _EVENTS_AT_ONCE - 1
        yield from map(typed, journal.select(where, start, last, since, until))


def last_heard(journal: Journal, until: str) -> list[tuple[str, str, str]]:
    """Each node and agent with the time of its last event, apart from runs of curate."""
    return journal.database.rows(
        "SELECT node, agent, max(at) FROM events "
        "WHERE NOT (kind = 'job' AND subject = 'curate') AND at <= ? GROUP BY node, agent",
        until,
    )


def last_runs(journal: Journal, job: str, until: str) -> list[tuple[str, str]]:
    """Each node with the time of its last run, the oldest first."""
    query = "SELECT node, max(at) FROM events WHERE kind = 'job' AND subject = ? AND at <= ?"
    return journal.database.rows(f"{query} GROUP BY node ORDER BY 2", job, until)


def records_position(journal: Journal) -> tuple[str, int]:
    """A name that changes when events are purged, and the number of the newest record."""
    newest = "(SELECT coalesce(max(seq), 0) FROM events WHERE kind = '{}')"
    rows = journal.database.rows(
        "SELECT name || '/' || (SELECT count(*) FROM purged), "
        f"max({newest.format('mistake')}, {newest.format('memory')}) FROM nodes WHERE own"
    )
    return rows[0] if rows else ("", 0)


def records_between(journal: Journal, after: int, last: int) -> list[Event]:
    where = "kind IN ('mistake', 'memory') AND seq > ? AND seq <= ?"
    return list(map(typed, journal.select(where, after, last)))


def mistake_triggers(journal: Journal, program: str) -> list[str]:
    """The distinct triggers of the recorded mistakes with one program."""
    rows = journal.database.rows(
        "SELECT DISTINCT subject FROM events "
        "WHERE kind = 'mistake' AND subject >= ?1 AND subject < ?1 || '!'",
        program,
    )
    return [trigger for (trigger,) in rows]


def own_failures(journal: Journal, project: str, most: int) -> list[FailureEvent]:
    """Those that this node saw in a project, the newest first."""
    where = (
        f"kind = 'failure' AND node = {OWN_NODE} "
        "AND coalesce(json_extract(line, '$.project'), '') = ? ORDER BY seq DESC LIMIT ?"
    )
    return list(map(FailureEvent.read, journal.select(where, project, most)))


def showings(journal: Journal, subject: str, since: str) -> list[Event]:
    """This node's searches and failures that showed a record, the newest first."""
    where = (
        f"kind IN ('search', 'failure') AND node = {OWN_NODE} AND at >= ? AND EXISTS "
        "(SELECT 1 FROM json_each(line, '$.shown') WHERE value = ?) ORDER BY seq DESC"
    )
    return list(map(typed, journal.select(where, since, subject)))


def anchor_last_shown(journal: Journal, page: str, since: str) -> str:
    """Of the page's first topic in this node's newest search or failure that showed one."""
    prefix = f"{page}#"
    where = (
        f"kind IN ('search', 'failure') AND node = {OWN_NODE} AND at >= ? AND EXISTS "
        "(SELECT 1 FROM json_each(line, '$.shown') WHERE instr(value, ?) = 1) "
        "ORDER BY seq DESC LIMIT 1"
    )
    events = map(typed, journal.select(where, since, prefix))
    shown: list[str] = next((getattr(event, "shown", []) for event in events), [])
    return next((each.removeprefix(prefix) for each in shown if each.startswith(prefix)), "")
