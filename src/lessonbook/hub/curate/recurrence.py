"""Which recorded and harvested mistakes are one, and whether that one recurs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from lessonbook.corpus.local import LocalCorpus
from lessonbook.error_lines import error_lines
from lessonbook.failure_identity import read_failure, recurrence_id
from lessonbook.failures import error_line, failure_signature
from lessonbook.hub.curate.alike import alike_lines
from lessonbook.journal.events import FailureEvent, FeedbackEvent, MistakeEvent
from lessonbook.journal.incidents import key_and_slip, wording_of
from lessonbook.journal.leads import is_earned
from lessonbook.journal.memories import mistake_record
from lessonbook.journal.queries import in_batches, subjects
from lessonbook.shell.parse import parse_commands
from lessonbook.shell.triggers import job_of

_AGENTS, _TIMES = 2, 3


@dataclass
class Mistake:
    """All that the journal holds about one failure."""

    wordings: list[str] = field(default_factory=list)  # signatures, the first seen first
    reports: list[MistakeEvent] = field(default_factory=list)  # oldest first; each says what helped
    # What hooks saw, by agent and conversation: retries in one conversation are one incident.
    sightings: dict[tuple[str, str], FailureEvent] = field(default_factory=dict)

    def add_sighting(self, failure: FailureEvent) -> None:
        seen = FailureEvent(id=failure.id, at=failure.first or failure.at, agent=failure.agent)
        where = (failure.agent.casefold(), failure.subject or failure.id)
        self.sightings[where] = min(seen, self.sightings.get(where, seen), key=lambda e: e.at)

    @property
    def times_by_agent(self) -> Counter[str]:
        """An incident may be seen by a hook, harvested and recorded: the fullest account counts."""
        accounts: dict[str, Counter[str]] = defaultdict(Counter)
        for event in self.reports:
            accounts["harvest" if event.harvested else "agent"][event.agent.casefold()] += 1
        for agent, _ in self.sightings:
            accounts["hook"][agent] += 1
        times = Counter[str]()
        for account in accounts.values():
            times |= account
        return times

    @property
    def projects(self) -> list[str]:
        """Where it is known to happen; empty once an agent has recorded it for everyone."""
        is_general = any(not event.harvested or not event.project for event in self.reports)
        return [] if is_general else sorted({event.project for event in self.reports})

    @property
    def recurs(self) -> bool:
        times = self.times_by_agent
        return bool(self.reports) and (len(times) >= _AGENTS or times.total() >= _TIMES)


def symptom(event: MistakeEvent) -> str:
    """The line that tells this failure from others."""
    line = read_failure(event.error).line if event.harvested else _line(event.error)
    return line or event.command.strip()


def known_mistakes(corpus: LocalCorpus) -> list[Mistake]:
    """Groups only ever grow and join, so each keeps the wording that it was first proposed by."""
    by_wording: dict[str, list[MistakeEvent]] = defaultdict(list)
    known = [e for e in map(_without_output, corpus.journal.events(MistakeEvent)) if symptom(e)]
    reports = [event for event in known if not event.harvested]
    for event in reports:
        by_wording[_signature(symptom(event))].append(event)
    group_of = {wording: wording for wording in by_wording}

    def root(wording: str) -> str:
        while group_of[wording] != wording:
            group_of[wording] = group_of[group_of[wording]]  # keeps every path short
            wording = group_of[wording]
        return wording

    for one, other in _alike(by_wording):
        group_of[root(one)] = root(other)
    groups: dict[str, Mistake] = defaultdict(Mistake)
    for wording in by_wording:
        groups[root(wording)].wordings.append(wording)
    for event in _undisputed(corpus, reports):
        groups[root(_signature(symptom(event)))].reports.append(event)
    for lead in (e for e in known if e.harvested and is_earned(corpus.journal, corpus.root, e)):
        if (wording := _signature(symptom(lead))) in group_of:
            groups[root(wording)].reports.append(lead)
        else:  # nobody has explained it, so it is not known to hold beyond this very failure
            own = recurrence_id(lead.project, read_failure(lead.error).key)
            groups[own].wordings = [own.removeprefix("#")]
            groups[own].reports.append(lead)
    for failure in in_batches(corpus.journal, [FailureEvent], "", "~") if groups else ():
        assert isinstance(failure, FailureEvent)
        if (wording := wording_of(failure)) in group_of:
            groups[root(wording)].add_sighting(failure)
        elif (own := recurrence_id(failure.project, key_and_slip(failure)[0])) in groups:
            groups[own].add_sighting(failure)
    return list(groups.values())


def _without_output(event: MistakeEvent) -> MistakeEvent:
    """The first release harvested whole outputs, which a proposal must not quote."""
    if event.harvested:
        event.error = error_lines(event.error)
    return event


def _alike(by_wording: dict[str, list[MistakeEvent]]) -> Iterator[tuple[str, str]]:
    """Pairs of wordings, from one program, that differ in a value or by a word or two."""
    by_program: dict[str, dict[str, str]] = defaultdict(dict)
    for wording, events in by_wording.items():
        for event in events:
            by_program[_program(event.command)].setdefault(wording, symptom(event))
    for lines in by_program.values():
        yield from alike_lines(lines)


def _program(command: str) -> str:
    commands = parse_commands(job_of(command) or command)
    return commands[-1].program if commands else ""


def _undisputed(corpus: LocalCorpus, reports: list[MistakeEvent]) -> Iterator[MistakeEvent]:
    """Those that say what helped, and that are not flagged more than confirmed."""
    judged = subjects(corpus.journal, FeedbackEvent)
    for event in reports:
        record = mistake_record(event)
        is_disputed = record.subject in judged and corpus.standings([record])[0].doubts
        if record.solution and not is_disputed:
            yield event


_line = lru_cache(4096)(error_line)
_signature = lru_cache(4096)(failure_signature)
