"""What agents did: tokens, tools, commands, searches and failures, summed from the journal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields

from lessonbook.hub.report.period import Period
from lessonbook.journal.events import Event
from lessonbook.journal.store import Journal
from lessonbook.records.text import one_line

_EVENTS_AT_ONCE = 5000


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
class Repetition:
    failures: int
    repeated: int  # a published lesson matched at the time
    rate: float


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
    repeats: Counter[str]  # failures, by the subject of the lesson that matched


_TOKENS = tuple(field.name for field in fields(Tokens))
_USAGE = (*_TOKENS, "calls", "commands", "successes", "failures", "seconds")
_VERDICTS = ("match", "possible", "none")


class _Tally:
    def __init__(self) -> None:
        self._sums = defaultdict[str, float](float)
        self._tools = Counter[str]()

    def add(self, event: Event) -> None:
        if event.kind == "usage":
            for name in _USAGE:
                self._sums[name] += _amount(event.fields.get(name))
            tools = event.fields.get("tools")
            for name, calls in tools.items() if isinstance(tools, dict) else ():
                self._tools[name] += int(_amount(calls))
        elif event.kind == "failure":
            self._sums["repeated" if event.text("lesson") else "new"] += 1
        elif (verdict := event.text("verdict")) in _VERDICTS:
            self._sums[verdict] += 1

    def absorb(self, other: "_Tally") -> None:
        for name, amount in other._sums.items():
            self._sums[name] += amount
        self._tools.update(other._tools)

    def activity(self) -> Activity:
        tokens = Tokens(*self._whole(*_TOKENS))
        calls, new, repeated = self._whole("calls", "new", "repeated")
        match, possible, none = self._whole(*_VERDICTS)
        searches, failures = match + possible + none, new + repeated
        tools = Counter[str]()
        for name, uses in (+self._tools).items():
            tools[one_line(name)] += uses
        return Activity(
            tokens if tokens.total else None,
            calls or None,
            dict(tools.most_common()) or None,
            round(self._sums["seconds"], 3) or None,
            self._commands(),
            Searches(searches, match, possible, none, match / searches) if searches else None,
            Repetition(failures, repeated, repeated / failures) if failures else None,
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


def _amount(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return 0
    return value if 0 < value < 1e15 else 0


def measure_activity(journal: Journal, period: Period) -> Activities:
    cells, repeats = defaultdict[tuple[str, str], _Tally](_Tally), Counter[str]()
    for event in _events(journal, period):
        cells[event.agent, event.at[:10]].add(event)
        if event.kind == "failure":
            repeats[event.text("lesson")] += 1
    fleet = _Tally()
    agents, days = defaultdict[str, _Tally](_Tally), defaultdict[str, _Tally](_Tally)
    for (agent, day), cell in cells.items():
        for tally in (fleet, agents[agent], days[day]):
            tally.absorb(cell)
    return Activities(
        fleet.activity(),
        {agent: agents[agent].activity() for agent in sorted(agents)},
        {day: days[day].activity() for day in sorted(days)},
        repeats,
    )


def _events(journal: Journal, period: Period) -> Iterator[Event]:
    """In batches, so that memory stays flat and no hook waits long to write."""
    rows = journal.database.rows("SELECT max(seq) FROM events")
    # The + keeps SQLite on the range of seq, and off the index of kinds.
    where = "seq BETWEEN ? AND ? AND +kind IN ('usage', 'search', 'failure') AND at BETWEEN ? AND ?"
    for start in range(1, (rows[0][0] or 0) + 1 if rows else 0, _EVENTS_AT_ONCE):
        yield from journal.select(where, start, start + _EVENTS_AT_ONCE - 1, *period.bounds)
