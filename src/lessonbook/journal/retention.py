"""Which events are old enough to be folded, and folding those that never leave the node."""

import sqlite3
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from lessonbook.journal.database import KEPT_NODE, OWN_NODE
from lessonbook.journal.events import (
    CONFIRMED,
    FailureEvent,
    FeedbackEvent,
    HeardEvent,
    SearchEvent,
    typed,
)
from lessonbook.journal.folded_ids import COUNTED_KINDS, IS_FOLDABLE, ids_file, with_ids
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION, StoredEvent, days_ago, parse_event
from lessonbook.journal.summary import FLEET, PRIVATE
from lessonbook.records.model import MEMORY_KINDS

PRIVATE_DAYS = 30
SESSION_SUMMARY_DAYS = 30  # for a harvested one that nobody has used
_PRIVATE_AT_LEAST = 1000  # fewer are not worth a sync's time
_EXAMPLES_OF_MISSES = 200  # `gaps` lists fewer
_EVENTS_AT_ONCE = 500
_STATES = {FLEET: "shared", PRIVATE: "private"}
_MEMORY_SUBJECT = " OR ".join(f"subject GLOB '{kind}:*'" for kind in MEMORY_KINDS)
_OF_A_WORD = ("version", "words", "outcome", "note", "project", "inherited_from", "ci", "passed")
_SAME_WORD = "json_extract(line, {})".format(", ".join(f"'$.{name}'" for name in _OF_A_WORD))
# An agent's word that it has said before, and said again or replaced since.
REPEATED_WORDS = (
    "SELECT seq FROM (SELECT seq, at, lag(seq) OVER same AS earlier, lead(seq) OVER same AS later "
    f"FROM events WHERE kind IN ('feedback', 'claim', 'verify') AND v = {VERSION} "
    "AND state = 'shared' AND json_valid(line) "
    f"WINDOW same AS (PARTITION BY kind, subject, agent, {_SAME_WORD} ORDER BY at, id)"
    ") WHERE earlier AND later AND at < ?"
)


class Folded(NamedTuple):
    numbers: Sequence[int]  # of the events in this node's database
    files: dict[str, bytes]  # of the summary, where they have changed


def fold_events(journal: Journal, origin: str, before: str, decay_days: int) -> Folded:
    """What the summary becomes with the events before a time. Nothing is changed yet."""
    from lessonbook.journal.tallies import Tallies  # most syncs fold nothing

    read_file = partial(journal.summary.content, origin)
    numbers = _old_events(journal, origin, before, days_ago(decay_days))
    tallies, id_files = Tallies(read_file), {}
    stored = _stored(journal, numbers, as_sent=origin == FLEET)
    for name, of_a_day in groupby(stored, lambda event: ids_file(event.at)):
        ids = []
        for event in of_a_day:
            ids.append(event.id)
            if event.kind in COUNTED_KINDS:
                tallies.add(typed(event))
        if origin == FLEET:
            id_files[name] = with_ids(read_file(name), ids)
    for node, agent, job, last in journal.database.rows(
        "SELECT node, agent, iif(kind = 'job', subject, '') AS job, max(at) FROM events "
        "WHERE state = ? AND node != ? AND at <= ? GROUP BY node, agent, job",
        *(_STATES[origin], KEPT_NODE, days_ago(-1)),
    ):
        tallies.add(HeardEvent(subject=node, agent=agent, job=job, at=last))
    return Folded(numbers, tallies.files() | id_files)


def fold_private(journal: Journal, decay_days: int) -> None:
    """No hub sees these events, so the node folds them itself. One sync at a time may."""
    database, before = journal.database, days_ago(PRIVATE_DAYS)[:10]
    if database.noted("private folded before") == before or not database.file.is_file():
        return
    old = f"SELECT count(*) FROM events WHERE kind IN {COUNTED_KINDS} AND state = 'private'"
    rows = database.rows(f"{old} AND at < ?", before)
    is_due = rows and rows[0][0] >= _PRIVATE_AT_LEAST
    folded = fold_events(journal, PRIVATE, before, decay_days) if is_due else Folded((), {})
    with database.writing(summary=True) as connection:
        connection.executemany(
            "INSERT OR REPLACE INTO summary VALUES (?, ?, '', ?)",
            ((name, PRIVATE, content) for name, content in folded.files.items()),
        )
        drop_events(connection, folded.numbers)
        connection.execute("REPLACE INTO noted VALUES ('private folded before', ?)", (before,))
    database.shrink()


def drop_events(connection: sqlite3.Connection, numbers: Sequence[int]) -> None:
    memories = "SELECT count(*) FROM events WHERE kind = 'memory'"
    before = connection.execute(memories).fetchone()
    connection.executemany("DELETE FROM events WHERE seq = ?", ((n,) for n in sorted(numbers)))
    if connection.execute(memories).fetchone() != before:  # the search index must forget them
        connection.execute("REPLACE INTO noted VALUES ('memories dropped', hex(randomblob(6)))")


def _old_events(journal: Journal, origin: str, before: str, decayed: str) -> Sequence[int]:
    """The oldest first."""
    state = _STATES[origin]
    needed = _still_needed(journal, origin, decayed)
    with journal.database.reading() as connection:
        if not connection:
            return ()
        rows = connection.execute(
            f"SELECT seq, id FROM events WHERE v = {VERSION} AND state = ?1 AND at < ?2 "
            f"AND {IS_FOLDABLE} AND (kind != 'memory' OR at < ?4 AND 'summary:' || id NOT IN ("
            "  SELECT subject FROM events WHERE kind IN ('feedback', 'wording') "
            "  OR kind = 'served' AND at >= ?3)) ORDER BY at",
            (state, before, decayed, days_ago(SESSION_SUMMARY_DAYS)),
        )
        return array("q", (number for number, id in rows if id not in needed))


def _still_needed(journal: Journal, origin: str, decayed: str) -> set[str]:
    """What keeps a memory from decaying, what `gaps` quotes, and the failure behind a flag."""
    from lessonbook.journal.incidents import repeated_misses
    from lessonbook.journal.queries import in_batches

    servings = journal.database.rows(
        "SELECT id, max(at) FROM events WHERE kind = 'served' AND state = ? AND at >= ? "
        f"AND ({_MEMORY_SUBJECT}) GROUP BY subject",
        *(_STATES[origin], decayed),
    )
    flags = (each for each in journal.events(FeedbackEvent) if each.outcome != CONFIRMED)
    kinds = [SearchEvent, FailureEvent]
    events = in_batches(journal, kinds, decayed, "~", shared_only=origin == FLEET)
    examples = (each.example[1] for each in repeated_misses(events, _EXAMPLES_OF_MISSES))
    return {*examples, *(id for id, _ in servings), *(flag.origin for flag in flags)}


def lines_by_number(journal: Journal, numbers: Sequence[int], *, as_sent: bool) -> Iterator[str]:
    """The node has more of its own events than it sends, and that must not reach the fleet."""
    from lessonbook.journal.outgoing import line_to_send

    gate = journal.gate()
    for start in range(0, len(numbers), _EVENTS_AT_ONCE):
        some = ", ".join(map(str, numbers[start : start + _EVENTS_AT_ONCE]))
        for line, is_own in journal.database.rows(
            f"SELECT line, node = {OWN_NODE} FROM events WHERE seq IN ({some}) ORDER BY at"
        ):
            yield line_to_send(line, gate) if is_own and as_sent else line


def _stored(journal: Journal, numbers: Sequence[int], *, as_sent: bool) -> Iterator[StoredEvent]:
    return filter(None, map(parse_event, lines_by_number(journal, numbers, as_sent=as_sent)))
