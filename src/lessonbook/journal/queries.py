"""Questions to the journal that `Journal.events` would answer too slowly."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from lessonbook.journal import events
from lessonbook.journal.database import IS_TOLD, KEPT_NODE, OWN_NODE, PROJECT, JournalError
from lessonbook.journal.store import Journal, is_on
from lessonbook.journal.summary import FLEET, Summary
from lessonbook.text import composed, name_key

_NEWEST = "(SELECT coalesce(max(seq), 0) FROM events WHERE kind = '{}')"
_TAKEN_BACK = "FROM events WHERE kind = 'done' AND subject GLOB 'mistake:*'"
_STANDS = f"id NOT IN (SELECT substr(subject, length('mistake:') + 1) {_TAKEN_BACK})"
_Kind = type[events.Event]
_EVENTS_AT_ONCE = 5000
_FAILURES_SEEN = "failures compared with fixes"
_FAILURES_COMPARED = 200  # the newest, so that a sync stays quick
_NEWEST_OF_AN_AGENT = 100  # on one subject; more could only cost time


class Wording(NamedTuple):
    """A query that an agent said a record fits, or does not."""

    agent: str  # for another node's wording, that node, as an agent chooses its own name
    query: str
    fits: bool
    own: bool  # recorded on this node


def subjects(journal: Journal, kind: _Kind, agent: str | None = None, since: str = "") -> set[str]:
    query = "SELECT DISTINCT subject FROM events WHERE kind = ?1 AND at >= ?2"
    query += " AND agent = coalesce(?3, agent)"
    found = journal.database.column(query, kind.kind, since, agent)
    name = composed(agent or "")
    folded = journal.summary.events(kind, since=since, starting=name)
    return {*found, *(event.subject for event in folded if name in ("", event.agent))}


def flagged_subjects(journal: Journal) -> list[str]:
    """The subjects that were ever flagged or called unrelated, or whose fix has failed."""
    reasons = (*events.FLAG_REASONS, events.UNRELATED)
    is_flag = f"kind = 'feedback' AND json_extract(line, '$.outcome') IN {reasons}"
    where = f"v = {events.VERSION} AND (kind = 'failed_fix' OR {is_flag})"
    return journal.database.column(f"SELECT DISTINCT subject FROM events WHERE {where}")


def was_served(journal: Journal, page: str, agent: str) -> bool:
    """Whether an agent was shown a record or one of its topics. Letter case does not matter."""
    where = "kind = 'served' AND (subject = ?1 OR subject BETWEEN ?1 || '#' AND ?1 || '$')"
    names = journal.database.column(f"SELECT DISTINCT agent FROM events WHERE {where}", page)
    folded = journal.summary.events(events.ServedEvent, starting=page)
    names += [event.agent for event in folded if is_on(page, event.subject)]
    return name_key(agent) in map(name_key, names)


def has_any_before(journal: Journal, kind: _Kind, moment: str) -> bool:
    query = "SELECT 1 FROM events WHERE kind = ? AND at < ? LIMIT 1"
    earlier = (e.first < moment for e in journal.summary.events(kind, until=f"{moment[:10]}~"))
    return bool(journal.database.rows(query, kind.kind, moment)) or any(earlier)


def has_mistakes(journal: Journal) -> bool:
    with suppress(JournalError):
        return bool(journal.database.rows("SELECT 1 FROM events WHERE kind = 'mistake' LIMIT 1"))
    return False


def in_batches(
    journal: Journal, kinds: Sequence[type[events.E]], since: str, until: str, shared: bool = False
) -> Iterator[events.E]:
    """The events of a period, or only the `shared` ones. Those that were folded come first.

    They are read in batches, so that memory stays flat and no hook waits long to write.
    """
    summary = Summary(journal.database, journal.gate, FLEET) if shared else journal.summary
    for kind in kinds:
        yield from summary.events(kind, since=since, until=until)
    newest = journal.database.value("SELECT max(seq) FROM events") or 0
    types = {each.kind: each for each in kinds}
    names = ", ".join(f"'{name}'" for name in types)
    # The + keeps SQLite on the range of seq, and off the index of kinds.
    where = f"seq BETWEEN ? AND ? AND +kind IN ({names}) AND at BETWEEN ? AND ?"
    where += " AND state = 'shared'" if shared else ""
    for start in range(1, newest + 1, _EVENTS_AT_ONCE):
        batch = journal.select(where, start, start + _EVENTS_AT_ONCE - 1, since, until)
        yield from (types[each.kind].read(each) for each in batch if each.kind in types)


def heard(journal: Journal, until: str, state: str | None = None) -> list[events.HeardEvent]:
    """For each node and agent, its last unfolded event and its last run of each job."""
    rows = journal.database.rows(
        "SELECT node, agent, iif(kind = 'job', subject, '') AS job, max(at) FROM events "
        "WHERE state = coalesce(?, state) AND node != ? AND at <= ? GROUP BY node, agent, job",
        *(state, KEPT_NODE, until),
    )
    return [events.HeardEvent(subject=n, agent=agent, job=job, at=at) for n, agent, job, at in rows]


def last_heard(journal: Journal, until: str) -> list[events.HeardEvent]:
    """Like `heard`, with what was folded. The oldest come first."""
    found = [*heard(journal, until), *journal.summary.events(events.HeardEvent, until=until)]
    return sorted(found, key=lambda each: (each.at, each.subject))


def position(journal: Journal, kinds: Sequence[str]) -> tuple[str, int]:
    """A name that changes when an indexed event goes, and the number of the kinds' newest."""
    name = "name || '/' || (SELECT count(*) FROM purged)"
    name += " || coalesce((SELECT value FROM noted WHERE name = 'memories dropped'), '')"
    # The + keeps SQLite on the index of subjects.
    name += f" || coalesce('/' || (SELECT max(+seq) {_TAKEN_BACK}), '')"
    query = f"SELECT {name}, max(0, {', '.join(map(_NEWEST.format, kinds))}) FROM nodes WHERE own"
    return next(iter(journal.database.rows(query)), ("", 0))


def records_between(journal: Journal, after: int, last: int) -> list[events.Event]:
    where = f"kind IN ('mistake', 'memory') AND seq > ? AND seq <= ? AND {_STANDS}"
    return list(map(events.typed, journal.select(where, after, last)))


def mistake_triggers(journal: Journal, program: str) -> list[str]:
    """The distinct triggers of the recorded mistakes with one program."""
    where = "kind = 'mistake' AND subject >= ?1 AND subject < ?1 || '!'"
    return journal.database.column(f"SELECT DISTINCT subject FROM events WHERE {where}", program)


def mistakes(journal: Journal, since: str = "") -> list[events.MistakeEvent]:
    """The mistakes that agents recorded and that were not taken back, the oldest first."""
    where = f"kind = 'mistake' AND at >= ? AND {_STANDS} AND {IS_TOLD} ORDER BY at, id"
    return list(map(events.MistakeEvent.read, journal.select(where, since)))


def mistakes_with(
    journal: Journal, trigger: str, project: str, most: int, *, own: bool
) -> list[events.MistakeEvent]:
    """Those of a project that have a trigger, the newest first. With `own`, only this node's."""
    where = f"kind = 'mistake' AND subject = ? AND {PROJECT} IN ('', ?) AND {_STANDS} AND {IS_TOLD}"
    where += f" AND node = {OWN_NODE}" if own else ""
    found = journal.select(f"{where} ORDER BY at DESC, id DESC LIMIT ?", trigger, project, most)
    return list(map(events.MistakeEvent.read, found))


def unseen_failures(journal: Journal) -> Iterator[events.FailureEvent]:
    """This node's recent failures that no earlier call has given to the end."""
    seen = int(journal.database.noted(_FAILURES_SEEN) or 0)
    newest = journal.database.value(f"SELECT {_NEWEST.format('failure')}") or 0
    where = f"kind = 'failure' AND seq > ? AND node = {OWN_NODE} AND at > ? ORDER BY seq DESC"
    found = journal.select(f"{where} LIMIT ?", seen, events.days_ago(30), _FAILURES_COMPARED)
    yield from map(events.FailureEvent.read, reversed(found))
    if found:
        journal.database.note(_FAILURES_SEEN, str(newest))


def own_servings_before(journal: Journal, event: events.Event) -> dict[str, events.ServedEvent]:
    """By subject, what this node last served in the event's project in the day before it."""
    since = events.timestamp(datetime.fromisoformat(event.at) - timedelta(days=1))
    where = f"kind = 'served' AND node = {OWN_NODE} AND at BETWEEN ? AND ? AND {PROJECT} = ?"
    found = journal.select(f"{where} ORDER BY at", since, event.at, event.project)
    return {each.subject: events.ServedEvent.read(each) for each in found}


def own_failures(journal: Journal, project: str, most: int) -> list[events.FailureEvent]:
    """The failures that this node saw in a project, the newest first."""
    where = f"kind = 'failure' AND node = {OWN_NODE} AND {PROJECT} = ? ORDER BY seq DESC LIMIT ?"
    return list(map(events.FailureEvent.read, journal.select(where, project, most)))


def wordings_since(journal: Journal, after: int, longest: int) -> dict[str, list[Wording]]:
    """All the wordings, newest first, of each subject that has gained one."""
    rows = journal.database.rows(
        f"SELECT subject, iif(node = {OWN_NODE} OR json_type(line, '$.node') IS NOT 'text', "
        "agent, json_extract(line, '$.node')), "
        "CAST(substr(json_extract(line, '$.query'), 1, ?2) AS BLOB), "
        f"json_type(line, '$.fits') IS 'true', node = {OWN_NODE} FROM events JOIN ("
        "  SELECT seq, row_number() OVER ("
        "    PARTITION BY subject, agent, node ORDER BY at DESC, seq DESC) AS place FROM events"
        f"  WHERE kind = 'wording' AND v = {events.VERSION} AND subject IN ("
        "    SELECT subject FROM events INDEXED BY by_kind WHERE kind = 'wording' AND seq > ?1)"
        ") USING (seq) WHERE place <= ?3 AND json_type(line, '$.query') = 'text' "
        "ORDER BY at DESC, seq DESC",
        *(after, longest, _NEWEST_OF_AN_AGENT),
    )
    found: dict[str, list[Wording]] = {}
    for subject, agent, query, fits, own in rows:
        text = events.checked_text(query.decode(errors="replace") if query else "")
        found.setdefault(subject, []).append(Wording(name_key(agent), text, bool(fits), bool(own)))
    return found


def verdict_on(journal: Journal, subject: str) -> events.IgnoreEvent | None:
    """The word that a failure is not worth a lesson, unless it was undone."""
    last = journal.events(events.IgnoreEvent, subject=subject, last=1)
    return last[0] if last and last[0].why else None
