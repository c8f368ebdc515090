"""What agents did: tokens, tools, commands, searches and failures, summed from the journal."""

from collections import Counter, defaultdict
from dataclasses import dataclass, fields

from lessonbook.hub.report.period import Period
from lessonbook.hub.report.repetition import Repetition, Repetitions
from lessonbook.journal import queries
from lessonbook.journal.events import Event, SearchEvent, UsageEvent
from lessonbook.journal.store import Journal
from lessonbook.text import one_line


@dataclass(frozen=True)
class Tokens:
    input: int
    cache_read: int
    cache_write: int
    output: int

    @property
    def total(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.output


@dataclass(frozen=True)
class Commands:
    total: int
    successes: int
    failures: int
    success_rate: float | None  # among those whose outcome is known
    failure_rate: float | None


@dataclass(frozen=True)
class Searches:
    total: int
    match: int
    possible: int
    none: int
    hit_rate: float


@dataclass(frozen=True)
class Activity:
    """Of one agent, one day or the whole fleet. What no event measured is None."""

    tokens: Tokens | None
    model_calls: int | None
    tools: dict[str, int] | None  # the most used first
    tool_seconds: float | None
    commands: Commands | None
    searches: Searches | None
    repetition: Repetition | None


@dataclass(frozen=True)
class Activities:
    fleet: Activity
    agents: dict[str, Activity]
    days: dict[str, Activity]


_TOKENS = tuple(field.name for field in fields(Tokens))
_USAGE = (*_TOKENS, "calls", "commands", "successes", "failures", "seconds")
_VERDICTS = ("match", "possible", "none")


class _Tally:
    def __init__(self) -> None:
        self._sums = defaultdict[str, float](float)
        self._tools = Counter[str]()

    def add(self, event: Event) -> None:
        if isinstance(event, UsageEvent):
            for name in _USAGE:
                self._sums[name] += getattr(event, name)
            self._tools.update(event.tools)
        elif isinstance(event, SearchEvent) and event.verdict in _VERDICTS:
            self._sums[event.verdict] += event.times

    def absorb(self, other: "_Tally") -> None:
        for name, amount in other._sums.items():
            self._sums[name] += amount
        self._tools.update(other._tools)

    def activity(self, repetition: Repetition | None) -> Activity:
        tokens = Tokens(*self._whole(*_TOKENS))
        (calls,) = self._whole("calls")
        match, possible, none = self._whole(*_VERDICTS)
        searches = match + possible + none
        tools = Counter[str]()
        for name, uses in (+self._tools).items():
            tools[one_line(name)] += uses
        return Activity(
            tokens if tokens.total else None,
            calls or None,
            dict(sorted(tools.items(), key=lambda each: (-each[1], each[0]))) or None,
            round(self._sums["seconds"], 3) or None,
            self._commands(),
            Searches(searches, match, possible, none, match / searches) if searches else None,
            repetition,
        )

    def _commands(self) -> Commands | None:
        started, successes, failures = self._whole("commands", "successes", "failures")
        known = successes + failures
        if not started and not known:
            return None
        passed, failed = (successes / known, failures / known) if known else (None, None)
        return Commands(max(started, known), successes, failures, passed, failed)

    def _whole(self, *names: str) -> list[int]:
        return [int(self._sums[name]) for name in names]


def measure_activity(journal: Journal, period: Period, repeats: Repetitions) -> Activities:
    cells = defaultdict[tuple[str, str], _Tally](_Tally)
    for event in queries.in_batches(journal, [UsageEvent, SearchEvent], *period.bounds):
        cells[event.agent, event.at[:10]].add(event)
    fleet = _Tally()
    agents, days = defaultdict[str, _Tally](_Tally), defaultdict[str, _Tally](_Tally)
    for (agent, day), cell in cells.items():
        for tally in (fleet, agents[agent], days[day]):
            tally.absorb(cell)
    return Activities(
        fleet.activity(repeats.fleet),
        {a: agents[a].activity(repeats.agents.get(a)) for a in sorted({*agents, *repeats.agents})},
        {d: days[d].activity(repeats.days.get(d)) for d in sorted({*days, *repeats.days})},
    )
