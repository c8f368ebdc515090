"""Folding: old events become counts in the summary, and the refs that held them go.

The hub takes two steps. The summary and the ref of kept events are replaced together, and only if
nobody else has replaced them. Then each ref is deleted, if it has not moved. An event that is in
both places for a while counts once, so a fold can stop anywhere and the next one finishes it.
"""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Remote
from lessonbook.journal import events, refs, summary
from lessonbook.journal.database import KEPT_NODE, OWN_NODE, Database
from lessonbook.journal.incidents import is_miss, recurring_failures, repeated_misses, wording_of
from lessonbook.journal.outgoing import line_to_send
from lessonbook.journal.queries import heard, in_batches
from lessonbook.journal.store import Journal
from lessonbook.journal.summary import COUNTED_KINDS, FLEET, IS_FOLDABLE, PRIVATE
from lessonbook.records.model import MEMORY_KINDS

DAYS_OF_DETAIL = 3
_REFS_A_PUSH = 500
_MOST_DAYS = 100_000  # more would leave the calendar
_MOST_FOLDS = 10**9  # a forged number must not grow past what JSON holds
_AMOUNTS = tuple(n for n, kind in events.UsageEvent.__annotations__.items() if kind is float)
_ALIKE_IN = {
    "served": ("subject", "version", "via"),
    "search": ("verdict",),
    "failure": ("subject", "project", "key", "recurrences", "slip", "lesson", "shown", "via"),
    "conversation": ("subject", "project", "lessons", "held_out", "hold_out"),
    "usage": ("subject",),
    "sighting": ("subject", "conversation", "secondary"),
    "request": ("subject", "conversation"),
    "notice": ("subject",),
    "heard": ("subject", "job"),
}
_SIGHTINGS_A_FAILURE = 10  # as many as a hook reads
_LINES_A_SUBJECT_FILE = 10_000  # the newest, so that a hook never reads much
_PRIVATE_DAYS = 30
_SESSION_SUMMARY_DAYS = 30  # for a harvested one that nobody has used
_PRIVATE_AT_LEAST = 1000  # fewer are not worth a sync's time
_EXAMPLES_OF_MISSES = 200  # `gaps` lists fewer
_EVENTS_AT_ONCE = 500
_STATES = {FLEET: "shared", PRIVATE: "private"}
_MEMORY_SUBJECT = " OR ".join(f"subject GLOB '{kind}:*'" for kind in MEMORY_KINDS)
_WORD = ("version", "words", "outcome", "note", "node", "project", "inherited_from", "ci", "passed")
_SAME_WORD = "json_extract(line, {})".format(", ".join(f"'$.{name}'" for name in _WORD))
# The events in which an agent repeats itself, apart from the first and the last of them.
REPEATED_WORDS = (
    "SELECT seq FROM (SELECT seq, at, lag(seq) OVER same AS earlier, lead(seq) OVER same AS later "
    f"FROM events WHERE kind IN ('feedback', 'claim', 'verify') AND v = {events.VERSION} "
    "AND state = 'shared' AND json_valid(line) "
    f"WINDOW same AS (PARTITION BY kind, subject, agent, {_SAME_WORD} ORDER BY at, id)"
    ") WHERE earlier AND later AND at < ?"
)
_Folded = tuple[Sequence[int], dict[str, bytes]]  # the events' numbers, and the changed files
_Lines = dict[tuple[Any, ...], dict[str, Any]]  # of one file, by what their events have in common


@dataclass(frozen=True)
class Fold:
    before: str  # the day from which on events keep their detail
    events: int  # that are now only counted
    kept: int  # that stay whole, on one ref
    refs: int  # that were deleted


def fold(journal: Journal, remote: Remote, days: int, decay_days: int) -> Fold | None:
    """What was folded, or None if nothing is old enough. The node must have just synced."""
    database = journal.database
    tips, last = remote.refs(refs.JOURNAL_REFS), refs.stored_manifest(database)
    if not tips:
        return None
    before = str(_present(database, remote, tips).date() - timedelta(min(days, _MOST_DAYS)))
    read = dict(database.rows("SELECT name, tip FROM nodes"))
    _require_summary(database, remote)
    if tips.get(KEPT_NODE) not in (None, read.get(KEPT_NODE)):
        raise LessonsError("This node has not read all of it. Curate again.")
    whole = {node: tip for node, tip in tips.items() if node != KEPT_NODE and read.get(node) == tip}
    removed = _refs_to_remove(database, remote, whole, before, last)
    folded, files = _fold_events(journal, FLEET, before, decay_days)
    repeated = database.column(REPEATED_WORDS, before)
    if not removed and not folded:
        return None
    # An event is kept if it is not folded, and no node's own ref will hold it.
    staying, gone = tips.keys() - removed.keys() - {KEPT_NODE}, {*folded, *repeated}
    query = "SELECT seq, node, id IN (SELECT id FROM kept) FROM events WHERE state = 'shared'"
    with database.connected() as connection:
        rows = connection.execute(query)
        kept = [n for n, node, held in rows if n not in gone and (held or node not in staying)]
    manifest = refs.Manifest(last.number % _MOST_FOLDS + 1, before, removed)
    commit = refs.write_summary(database, remote.git, files, manifest)
    message = f"Keep {len(kept)} event(s) beside {commit}\n"
    batch = refs.write_batch(remote.git, _lines_of(journal, kept), message)
    both = [
        RefUpdate(refs.SUMMARY_REF, commit, refs.summary_tip(remote)),
        RefUpdate(refs.JOURNAL_REFS + KEPT_NODE, batch, tips.get(KEPT_NODE)),
    ]
    if rejected := list(remote.push(both, atomic=True).values()):
        if any(each.lost_race for each in rejected):
            raise LessonsError("Another node changed the summary meanwhile. Nothing is lost.")
        raise LessonsError(f"The remote refused the summary: {rejected[0].reason}")
    return Fold(before, len(folded) + len(repeated), len(kept), _delete(remote, removed))


def fold_private(journal: Journal, decay_days: int) -> None:
    """Fold the events that never leave the node, which no hub sees. The caller holds its lock."""
    database, before = journal.database, events.days_ago(_PRIVATE_DAYS)[:10]
    if database.noted("private folded before") == before or not database.file.is_file():
        return
    old = f"SELECT count(*) FROM events WHERE kind IN {COUNTED_KINDS} AND state = 'private'"
    is_due = database.value(f"{old} AND at < ?", before) >= _PRIVATE_AT_LEAST
    numbers, files = _fold_events(journal, PRIVATE, before, decay_days) if is_due else ((), {})
    with database.writing() as connection:
        store = f"REPLACE INTO summary VALUES (?, '{PRIVATE}', '', ?)"
        connection.executemany(store, files.items())
        refs.drop_events(connection, numbers)
        connection.execute("REPLACE INTO noted VALUES ('private folded before', ?)", (before,))
    database.shrink()


def _present(database: Database, remote: Remote, tips: Mapping[str, str]) -> datetime:
    """The latest time that another node has reached too, as this one's clock may be ahead."""
    own = database.own_node()
    others = [tip for node, tip in tips.items() if node not in (own, KEPT_NODE)]
    times: list[float] = [each.at for each in objects.read_commits(remote.git, others).values()]
    query = f"SELECT max(at) FROM events WHERE state = 'shared' AND node IS NOT {OWN_NODE}"
    with suppress(TypeError, ValueError):  # there may be none
        times.append(datetime.fromisoformat(database.value(query)).timestamp())
    now = datetime.now(UTC).timestamp()
    return datetime.fromtimestamp(max(0, min(now, max(times, default=now))), UTC)


def _require_summary(database: Database, remote: Remote) -> None:
    """The fold is made from this node's database, which must hold all that it replaces."""
    tip, known = refs.summary_tip(remote), database.noted("summary")
    if tip and tip == database.noted("later summary"):
        raise LessonsError("A later release has folded it. Upgrade this one.")
    if tip and tip != known and not (known and tip == database.noted("damaged summary")):
        raise LessonsError(
            "Its summary cannot be read. Sync a node that has a good copy, or give up the counts "
            f"of old events with `git push origin :{refs.SUMMARY_REF}`."
        )


def _refs_to_remove(
    database: Database, remote: Remote, tips: Mapping[str, str], before: str, last: refs.Manifest
) -> dict[str, str]:
    """The tips of the refs with old events. A node that is still at work starts its ref anew."""
    commits = objects.read_commits(remote.git, tips.values())
    query = "SELECT DISTINCT node FROM events WHERE state = 'shared' AND at < ?"
    due = set(database.column(f"{query} AND id NOT IN (SELECT id FROM kept)", before))
    unfinished = {node: tip for node, tip in last.removed.items() if node in tips}
    history = objects.reachable(remote.git, [tips[node] for node in unfinished])
    due |= {node for node, tip in unfinished.items() if tip in history}
    cutoff = datetime.fromisoformat(f"{before}T00:00Z").timestamp()
    return {node: tip for node, tip in tips.items() if node in due or commits[tip].at < cutoff}


def _delete(remote: Remote, tips: Mapping[str, str]) -> int:
    updates = [RefUpdate(refs.JOURNAL_REFS + node, None, tip) for node, tip in tips.items()]
    deleted = 0
    for start in range(0, len(updates), _REFS_A_PUSH):
        some = updates[start : start + _REFS_A_PUSH]
        rejected = remote.push(some).values()
        deleted += len(some) - len(rejected)
        if refused := [each.reason for each in rejected if not each.lost_race]:
            raise LessonsError(f"The remote would not delete the folded refs: {refused[0]}")
    return deleted


def _fold_events(journal: Journal, origin: str, before: str, decay_days: int) -> _Folded:
    """What the summary becomes with the events before a time. Nothing is changed yet."""
    read_file = partial(summary.stored_file, journal.database, origin)
    numbers = _old_events(journal, origin, before, events.days_ago(decay_days))
    tallies, id_files = _Tallies(read_file), {}
    stored = map(events.parse_event, _lines_of(journal, numbers, as_sent=origin == FLEET))
    for name, of_a_day in groupby(filter(None, stored), lambda event: refs.ids_file(event.at)):
        ids = []
        for event in of_a_day:
            ids.append(event.id)
            if event.kind in COUNTED_KINDS:
                tallies.add(events.typed(event))
        tallies.close(summary.BY_DAY)  # only one day's lines are in memory
        if origin == FLEET:
            id_files[name] = refs.with_ids(read_file(name), ids)
    for last in heard(journal, events.days_ago(-1), _STATES[origin]):
        tallies.add(last)
    return numbers, tallies.changed_files() | id_files


class _Tallies:
    """Adds events, day by day, to the summary's files, which `read_file` gives as they were."""

    def __init__(self, read_file: Callable[[str], bytes]) -> None:
        self._read_file = read_file
        self._open: dict[str, _Lines] = {}
        self._written: dict[str, bytes] = {}

    def add(self, event: events.Event) -> None:
        if event.kind == "job" or (event.kind == "notice" and not event.subject):
            return  # `heard` counts jobs, and such a notice has no lasting use
        name = summary.file_name(event.kind, event.at, event.subject)
        if name not in self._open:
            self._open[name] = {}
            content = self._written.get(name) or self._read_file(name)
            for earlier in summary.events_in(content, type(event)):
                _count(self._open[name], earlier)
        _count(self._open[name], event)

    def changed_files(self) -> dict[str, bytes]:
        self.close(summary.BY_SUBJECT)
        return {name: new for name, new in self._written.items() if new != self._read_file(name)}

    def close(self, kinds: tuple[str, ...]) -> None:
        for name in [name for name in self._open if name.startswith(kinds)]:
            lines = sorted(self._open.pop(name).values(), key=lambda line: line["at"])
            lines = _newest(lines) if name.startswith(summary.BY_SUBJECT) else lines
            text = "".join(map(_as_json, lines)).encode()
            if len(text) > summary.MAX_FILE_BYTES:
                raise LessonsError(f"The summary's file {name} would be larger than a node reads.")
            self._written[name] = summary.packed(text)


def _count(lines: _Lines, event: events.Event) -> None:
    """Only hashes and names are taken. A summary holds no text that might have to be purged."""
    fields = {name: getattr(event, name) for name in ("agent", "kind", *_ALIKE_IN[event.kind])}
    if isinstance(event, events.FailureEvent):
        fields |= {"subject": event.subject or event.id, "wording": wording_of(event)}
    if isinstance(event, events.SearchEvent | events.FailureEvent) and is_miss(event):
        fields["signature"] = event.signature
    # Hooks compare the times of these two kinds, so each event keeps a line of its own.
    key = (*fields.items(), event.at if event.kind in ("request", "notice") else "")
    first = event.first or event.at
    head = {"v": events.VERSION, "id": event.id, "at": event.at}
    line = lines.setdefault(key, {**head, **fields, "times": 0, "first": first})
    line["first"], line["id"] = min((line["first"], line["id"]), (first, event.id))
    line["at"], line["times"] = max(line["at"], event.at), line["times"] + event.times
    if isinstance(event, events.UsageEvent):
        line |= {name: round(line.get(name, 0) + getattr(event, name), 6) for name in _AMOUNTS}
        line["tools"] = Counter(line.get("tools")) + Counter(event.tools)
    if isinstance(event, events.ConversationEvent):  # its totals only grow
        line |= {n: max(line.get(n, 0), getattr(event, n)) for n in ("commands", "tokens")}


def _newest(oldest_first: list[dict[str, Any]]) -> list[dict[str, Any]]:
    seen, kept = Counter[str](), []
    for line in reversed(oldest_first):
        seen[line["subject"]] += 1
        if line["kind"] != "sighting" or seen[line["subject"]] <= _SIGHTINGS_A_FAILURE:
            kept.append(line)
    return kept[:_LINES_A_SUBJECT_FILE][::-1]


def _as_json(line: dict[str, Any]) -> str:
    if line["kind"] != "failure":  # curate lists failures by id, as its evidence
        line["id"] = "-"
    if line["times"] == 1 or line["kind"] not in summary.BY_DAY:
        del line["times"], line["first"]
    given = {name: value for name, value in line.items() if value or name == "agent"}
    return json.dumps(given, separators=(",", ":")) + "\n"


def _old_events(journal: Journal, origin: str, before: str, decayed: str) -> Sequence[int]:
    """The numbers of the events to fold, the oldest first."""
    needed = _still_needed(journal, origin, decayed)
    with journal.database.connected() as connection:
        rows = connection.execute(
            f"SELECT seq, id FROM events WHERE v = {events.VERSION} AND state = ?1 AND at < ?2 "
            f"AND {IS_FOLDABLE} AND (kind != 'memory' OR at < ?4 AND 'summary:' || id NOT IN ("
            "  SELECT subject FROM events WHERE kind IN ('feedback', 'wording') "
            "  OR kind = 'served' AND at >= ?3)) ORDER BY at",
            (_STATES[origin], before, decayed, events.days_ago(_SESSION_SUMMARY_DAYS)),
        )
        return array("q", (number for number, id in rows if id not in needed))


def _still_needed(journal: Journal, origin: str, decayed: str) -> set[str]:
    """The ids of what keeps a memory from decaying, what `gaps` quotes, and what was flagged."""
    servings = journal.database.rows(
        "SELECT id, max(at) FROM events WHERE kind = 'served' AND state = ? AND at >= ? "
        f"AND ({_MEMORY_SUBJECT}) GROUP BY subject",
        *(_STATES[origin], decayed),
    )
    flags = (e for e in journal.events(events.FeedbackEvent) if e.outcome != events.CONFIRMED)
    recent = partial(in_batches, journal, since=decayed, until="~", shared=origin == FLEET)
    misses = repeated_misses(recent([events.SearchEvent, events.FailureEvent]), _EXAMPLES_OF_MISSES)
    examples = (each.example[1] for each in misses)
    failures = recent([events.FailureEvent])
    recurring = [each for each in recurring_failures(journal, failures).values() if each.recurs]
    # Where only counts are shared, the node that met the newest one still has its text.
    costliest = (each.example.id for each in recurring[:_EXAMPLES_OF_MISSES])
    return {*examples, *costliest, *(id for id, _ in servings), *(flag.origin for flag in flags)}


def _lines_of(journal: Journal, numbers: Sequence[int], *, as_sent: bool = True) -> Iterator[str]:
    """The lines of these events. The node's own hold more than may be sent to the fleet."""
    gate = journal.gate()
    for start in range(0, len(numbers), _EVENTS_AT_ONCE):
        some = ", ".join(map(str, numbers[start : start + _EVENTS_AT_ONCE]))
        for line, is_own in journal.database.rows(
            f"SELECT line, node = {OWN_NODE} FROM events WHERE seq IN ({some}) ORDER BY at"
        ):
            yield line_to_send(line, gate) if is_own and as_sent else line
