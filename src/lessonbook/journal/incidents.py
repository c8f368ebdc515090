"""Searches and failures: which of them missed, what the others showed, and what came of that."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from lessonbook.failures.identity import forms, key_of, recurrence_id
from lessonbook.failures.reading import error_lines, query_lines, read_failure
from lessonbook.journal import events
from lessonbook.journal.database import OWN_NODE, PROJECT, placeholders
from lessonbook.journal.events import FailureEvent, SearchEvent
from lessonbook.journal.store import Journal, is_on
from lessonbook.text import one_line, unicode_forms

Showing = SearchEvent | FailureEvent
_Period = tuple[str, str]  # its first time and its last
_read_failure = lru_cache(1024)(read_failure)


class Trail(NamedTuple):
    """What agents were served, for what, and what they said of it. Each has the newest first."""

    servings: list[events.ServedEvent]
    showings: list[Showing]
    feedback: list[events.FeedbackEvent]


@dataclass(slots=True)
class Missed:
    """The searches and failures with one signature that found no lesson."""

    times: int = 0
    agents: set[str] = field(default_factory=set)
    last: str = ""
    example: tuple[str, str, str] = ("", "", "")  # the newest with a text: its time, id and text


class Met(NamedTuple):
    """A recorded failure, and the line of it that is meant."""

    event: FailureEvent
    subject: str  # its `recurrence_id`; empty for one that cannot recur
    line: str
    form: str  # what of the line recurs

    @classmethod
    def of(cls, event: FailureEvent, subject: str = "") -> "Met":
        """By default, the line is the one that names the cause best."""
        subject = subject or next(iter(event.recurrences), "")
        for line in (*event.lines, event.error, *event.output.splitlines()):
            for form in forms(line):
                if recurrence_id(event.project, key_of(form)) == subject:
                    return cls(event, subject, line, form)
        line = failure_line(event)
        return cls(event, subject, line, forms(line)[0])


@dataclass(slots=True)
class Tally:
    """How often one failure of one project was met."""

    subject: str
    example: FailureEvent  # the newest, and if possible one that still has its text
    project: str = ""
    conversations: set[str] = field(default_factory=set)
    times: int = 0
    last: str = ""
    is_slip: bool = True
    lessons: list[str] = field(default_factory=list)  # the subjects of those that answered it

    @property
    def recurs(self) -> bool:
        """What looks like work in progress needs one more conversation to count."""
        return len(self.conversations) > (2 if self.is_slip else 1)

    @property
    def met(self) -> Met | None:
        return Met.of(self.example, self.subject) if self.example.error else None


def recurring_failures(
    journal: Journal, seen: Iterable[events.Event], wanted: str = ""
) -> dict[str, Tally]:
    """By `recurrence_id`, the costliest first.

    A failure has several. It counts under the `wanted` one, or else under the one that an agent
    was last asked about, or else under that of its best line.
    """
    asked = {each.subject: each.at for each in journal.events(events.RequestEvent)} | {wanted: "~"}
    found: dict[str, Tally] = {}
    for event in seen:
        if isinstance(event, FailureEvent) and event.recurrences:
            subject = max(event.recurrences, key=lambda each: asked.get(each, ""))
            tally = found.setdefault(subject, Tally(subject, event))
            tally.conversations.add(event.subject or event.id)
            if not tally.project or not is_project_id(event.project or "#"):
                tally.project = event.project
            tally.is_slip = event.slip
            tally.times, tally.last = tally.times + event.times, max(tally.last, event.at)
            if event.lesson and event.lesson not in tally.lessons:
                tally.lessons.append(event.lesson)
            tally.example = max(event, tally.example, key=lambda each: (bool(each.error), each.at))
    return dict(sorted(found.items(), key=lambda pair: (-pair[1].times, pair[0])))


def is_project_id(project: str) -> bool:
    """Whether it comes from a node that shares only a hash of the name."""
    return project.startswith("#")


def project_names(journal: Journal) -> list[str]:
    names = journal.database.column(f"SELECT DISTINCT {PROJECT} FROM events")
    return list(filter(None, map(events.checked_text, names)))


def failures_with(journal: Journal, subject: str, *, own: bool = False) -> Iterator[FailureEvent]:
    """The failures with this sign, the latest first. This node's come first, or alone."""
    where = "kind = 'failure' AND (instr(line, ?) OR NOT instr(line, '\"recurrences\"'))"
    where += f" AND node = {OWN_NODE}" if own else ""
    found = journal.select(f"{where} ORDER BY node = {OWN_NODE} DESC, at DESC, seq DESC", subject)
    return (each for each in map(FailureEvent.read, found) if subject in each.recurrences)


def trail(
    journal: Journal, page: str | None, agents: Sequence[str] = (), period: _Period = ("", "~")
) -> Trail:
    """The trail of a record with its topics, for its history, or of agents, for the report."""
    since, until = period
    names: Sequence[str | None] = agents or (None,)

    def of_kind(kind: type[events.E]) -> list[events.E]:
        found = (journal.events(kind, page=page, agent=each, since=since) for each in names)
        in_time = (event for event in chain(*found) if event.at <= until)
        return sorted(in_time, key=lambda event: (event.at, event.id), reverse=True)

    shown = list(showings(journal, page, agents, period))
    return Trail(of_kind(events.ServedEvent), shown, of_kind(events.FeedbackEvent))


def showings(
    journal: Journal, page: str | None, agents: Sequence[str], period: _Period, *, own: bool = False
) -> Iterator[Showing]:
    """The searches and failures that showed a page, one of its topics, or with None anything.

    The newest come first. With `own`, only this node's are given.
    """
    names = [form for agent in agents for form in unicode_forms(agent)]
    by_agent = f"AND agent IN ({placeholders(names)})" if names else ""
    on_node = f"AND node = {OWN_NODE}" if own else ""
    # The index and a test of the raw line leave only a few events to parse.
    where = (
        "seq IN (SELECT seq FROM events INDEXED BY by_subject "
        f"WHERE kind IN ('search', 'failure') AND at BETWEEN ? AND ? {by_agent}) "
        f"{on_node} AND instr(line, ?) ORDER BY at DESC, seq DESC"
    )
    quoted = json.dumps(page or "", ensure_ascii=False)[:-1]
    for event in map(events.typed, journal.select(where, *period, *names, quoted)):
        if isinstance(event, Showing) and any(not page or is_on(page, s) for s in event.shown):
            yield event


def failure_line(event: Showing) -> str:
    """The error or the query in one line. It holds only what may leave a node."""
    if isinstance(event, FailureEvent) and (error := error_lines(event.error)):
        return one_line(error)
    is_search = isinstance(event, SearchEvent)
    lines = query_lines(text_of(event)) if is_search else error_lines(text_of(event))
    return one_line(read_failure(lines).line if "\n" in lines else lines)


def failure_behind(journal: Journal, said: events.FeedbackEvent) -> str:
    """The error or query that the record had been shown for. Empty if this node lacks it."""
    if said.error:
        return one_line(said.error)
    found: Iterable[events.Event] = ()
    if said.origin:
        found = map(events.typed, journal.select("id = ?", said.origin))
    elif said.at > "0002":  # or no day lies before it
        since = events.timestamp(datetime.fromisoformat(said.at) - timedelta(days=1))
        of_that_day = showings(journal, said.subject, [said.agent], (since, said.at))
        found = (event for event in of_that_day if said.subject in event.shown)
    return next((failure_line(event) for event in found if isinstance(event, Showing)), "")


def text_of(event: Showing) -> str:
    return event.query if isinstance(event, SearchEvent) else event.output


def wording_of(failure: FailureEvent) -> str:
    """The hash by which curate matches a failure with recorded mistakes."""
    return failure.wording or _read_failure(failure.output).signature


def is_miss(event: Showing) -> bool:
    if isinstance(event, SearchEvent):
        return event.verdict != "match"
    return not event.lesson and not event.slip


def repeated_misses(seen: Iterable[events.Event], most: int) -> list[Missed]:
    """The misses that came more than once, the commonest first."""
    groups: dict[str, Missed] = {}
    for event in seen:
        if isinstance(event, Showing) and is_miss(event):
            group = groups.setdefault(event.signature, Missed())
            group.times, group.last = group.times + event.times, max(group.last, event.at)
            group.agents.add(event.agent)
            if text := text_of(event):
                group.example = max(group.example, (event.at, event.id, text))
    repeated = (group for group in groups.values() if group.times > 1)
    return sorted(repeated, key=lambda group: (group.times, group.last), reverse=True)[:most]
