"""How often the fleet meets a failure that it has met before. Slips are no part of that."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lessonbook.hub.report.period import Period
from lessonbook.journal import queries
from lessonbook.journal.events import Event, FailureEvent
from lessonbook.journal.incidents import key_and_slip
from lessonbook.journal.store import Journal


@dataclass(frozen=True)
class Repetition:
    failures: int  # each once in a conversation, and without slips
    repeated: int  # an earlier conversation of the project had met it, or a lesson matched
    rate: float
    answered: int  # of the repeated: a lesson matched at the time


class Incident(NamedTuple):
    at: str
    agent: str
    project: str
    conversation: str
    key: str
    lesson: str
    times: int  # one without a key cannot be told from a retry, so each counts


@dataclass(frozen=True)
class Repetitions:
    fleet: Repetition | None
    agents: dict[str, Repetition]
    days: dict[str, Repetition]
    projects: dict[str, Repetition]  # the most repeats first; "" is no project
    lessons: Counter[str]  # failures, by the subject of the lesson that matched


def measure_repetition(journal: Journal, period: Period) -> Repetitions:
    agents, days, projects = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
    fleet, lessons = Counter[str](), Counter[str]()
    for incident, is_repeat in _first_in_each_conversation(journal, period.bounds[1]):
        if period.holds(incident.at):
            times = incident.times
            lessons[incident.lesson] += times
            for count in (
                fleet,
                agents[incident.agent],
                days[incident.at[:10]],
                projects[incident.project],
            ):
                answered = times * bool(incident.lesson)
                count.update(failures=times, repeated=times * is_repeat, answered=answered)
    by_repeats = sorted(projects, key=lambda name: (-projects[name]["repeated"], name))
    return Repetitions(
        _repetition(fleet) if fleet else None,
        {name: _repetition(count) for name, count in agents.items()},
        {day: _repetition(count) for day, count in days.items()},
        {name: _repetition(projects[name]) for name in by_repeats},
        lessons,
    )


def _repetition(count: Counter[str]) -> Repetition:
    failures, repeated = count["failures"], int(count["repeated"])
    return Repetition(failures, repeated, repeated / failures, int(count["answered"]))


def _first_in_each_conversation(journal: Journal, until: str) -> Iterator[tuple[Incident, bool]]:
    """Each with whether it is a repeat, for which the time before the period counts too."""
    events = queries.in_batches(journal, [FailureEvent], "", until)
    met: dict[tuple[str, str], set[str]] = defaultdict(set)
    for incident in sorted(filter(None, map(_incident, events))):
        conversations = met[incident.project, incident.key] if incident.key else set()
        if incident.conversation not in conversations:
            yield incident, bool(conversations or incident.lesson)
            conversations.add(incident.conversation)


def _incident(event: Event) -> Incident | None:
    assert isinstance(event, FailureEvent)
    key, is_slip = key_and_slip(event)
    if is_slip and not event.lesson:
        return None
    at, conversation, key = event.first or event.at, event.subject or event.id, key or event.lesson
    times = 1 if key else event.times
    return Incident(at, event.agent, event.project, conversation, key, event.lesson, times)
