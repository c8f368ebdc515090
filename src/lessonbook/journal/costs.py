"""What each lesson's failure has cost a project's conversations, with the lesson and without."""

import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from lessonbook.failures.identity import project_id
from lessonbook.files import write_atomically
from lessonbook.journal import events
from lessonbook.journal.database import PROJECT, JournalError
from lessonbook.journal.store import Journal

_PERIODS_DAYS = (7, 30, 90, 180)
_ENOUGH_CONVERSATIONS = 500
# Without evidence, a failure is taken to cost this much. It weighs as much as 15 conversations.
_ASSUMED_COST, _ASSUMED_CONVERSATIONS = 0.03, 15
_KEPT = 0.97  # of a conversation's weight, with each later one
_QUICK_TO_READ = 1000  # events
_GROWTH_BETWEEN_READINGS = 0.05
_READ_AGAIN_SECONDS = 24 * 60 * 60
_Counted = events.ConversationEvent | events.FailureEvent


class Cost(NamedTuple):
    """The counts of one lesson, from the first conversation that met it or could be given it."""

    conversations: float = 0
    cost: float = 0
    conversations_without: float = 0  # those that did not have it at their start
    cost_without: float = 0

    def after(self, cost: float, *, was_given: bool) -> "Cost":
        """The counts of those without the lesson do not fade while it is given."""
        without = (_KEPT * self.conversations_without + 1, _KEPT * self.cost_without + cost)
        every = (_KEPT * self.conversations + 1, _KEPT * self.cost + cost)
        return Cost(*every, *(self[2:] if was_given else without))

    @property
    def expected(self) -> float:
        """What a conversation pays if it is not told.

        A lesson that works makes its failure rare, so those that had it can only raise the figure.
        """
        assumed = _ASSUMED_COST * _ASSUMED_CONVERSATIONS
        return max(
            (self.cost_without + assumed) / (self.conversations_without + _ASSUMED_CONVERSATIONS),
            self.cost / (self.conversations + _ASSUMED_CONVERSATIONS),
        )


class Costs(NamedTuple):
    conversations: int
    by_lesson: dict[str, Cost]
    confirmed: list[str]  # the subjects of the records that someone has confirmed in the project


def costs_in(journal: Journal, project: str, folder: Path, patience: int = 1) -> Costs:
    """A large journal is read again only once it has grown, since a few events change little.

    With more `patience`, counts that are that many times as old will do.
    """
    cache = _cache_file(folder, project)
    size = journal.database.value("SELECT max(seq) FROM events") or 0
    with suppress(OSError, ValueError, TypeError):
        read_size, conversations, counts, confirmed = json.loads(cache.read_bytes())
        is_recent = time.time() - cache.stat().st_mtime < patience * _READ_AGAIN_SECONDS
        if is_recent and 0 <= size - read_size < patience * _GROWTH_BETWEEN_READINGS * size:
            return Costs(conversations, {k: Cost(*v) for k, v in counts.items()}, confirmed)
    costs = _counted(journal, project)
    if size > _QUICK_TO_READ or journal.database.rows("SELECT 1 FROM summary LIMIT 1"):
        with suppress(OSError):
            write_atomically(cache, json.dumps([size, *costs]))
    return costs


def renew_costs(journal: Journal, project: str, folder: Path) -> None:
    """Count ahead of the next start, if an earlier one has found the journal large."""
    if _cache_file(folder, project).exists():
        with suppress(JournalError):
            costs_in(journal, project, folder)


def _cache_file(folder: Path, project: str) -> Path:
    return folder / f"costs-{project_id(project)[1:]}.json"


def _recent_events(journal: Journal, project: str) -> list[_Counted]:
    found: list[_Counted] = []
    names, until = (project, project_id(project)), "~"
    for since in map(events.days_ago, _PERIODS_DAYS):
        where = (
            "seq IN (SELECT seq FROM events INDEXED BY by_subject WHERE kind IN ('conversation', "
            f"'failure') AND at >= ? AND at < ?) AND {PROJECT} IN (?, ?)"
        )
        read = list(map(events.typed, journal.select(where, since, until, *names)))
        for kind in (events.ConversationEvent, events.FailureEvent):
            for name in names:
                folded = journal.summary.events(kind, since=since, until=until, starting=name)
                read += (each for each in folded if each.project == name)
        found += (each for each in read if isinstance(each, _Counted))
        if len({each.subject for each in found}) >= _ENOUGH_CONVERSATIONS:
            break
        until = since
    return sorted(found, key=lambda event: event.at)


def _counted(journal: Journal, project: str) -> Costs:
    recent = _recent_events(journal, project)
    # A failure counts for its lesson also where it came before the lesson was written.
    failures = (each for each in recent if isinstance(each, events.FailureEvent) and not each.slip)
    lessons = {e.recurrences[0]: e.lesson for e in failures if e.lesson and e.recurrences}
    lessons |= {e.subject: e.lesson for e in journal.events(events.AnswerEvent) if e.lesson}
    met: dict[str, Counter[str]] = {each.subject: Counter() for each in recent}
    listed, given = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for event in recent:
        if isinstance(event, events.FailureEvent):
            known = {event.lesson, *event.shown, *map(lessons.get, event.recurrences)}
            met[event.subject].update(dict.fromkeys(filter(None, known), event.times))
        else:
            listed[event.subject].update(event.lessons)
            given[event.subject].update(() if event.held_out else event.lessons)
    counts: dict[str, Cost] = {}
    for conversation, commands in met.items():
        for subject in {*counts, *commands, *listed[conversation]}:
            # One conversation that is stuck says less than several that are stopped once.
            cost, was_given = sqrt(commands[subject]), subject in given[conversation]
            counts[subject] = counts.get(subject, Cost()).after(cost, was_given=was_given)
    confirmed = journal.database.column(
        "SELECT DISTINCT subject FROM events WHERE kind = 'feedback' "
        f"AND {PROJECT} IN (?, ?) AND json_extract(line, '$.outcome') = ?",
        *(project, project_id(project), events.CONFIRMED),
    )
    return Costs(len(met), counts, confirmed)
