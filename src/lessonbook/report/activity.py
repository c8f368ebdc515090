"""What agents did: tokens, tools, commands, searches and failures, summed from the journal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from lessonbook.errors import LessonsError
from lessonbook.failures.identity import project_id
from lessonbook.hub.ledger import TOKENS, USAGE
from lessonbook.journal.comparison import was_answered
from lessonbook.journal.events import FailureEvent, SearchEvent, UsageEvent
from lessonbook.journal.queries import in_batches
from lessonbook.journal.store import Journal
from lessonbook.records.writer import today
from lessonbook.text import one_line

_VERDICTS = ("match", "possible", "none")
_Sums = Counter[str]
Figures = Mapping[str, float | None]  # by the names that docs/report.md defines


@dataclass(frozen=True)
class Period:
    """Whole days in UTC, as YYYY-MM-DD. Both ends are included, and None leaves an end open."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def between(cls, since: date | None, until: date | None, days: int | None = None) -> "Period":
        """The period between the two days. Without `since` it is `days` long, or else open."""
        if days and not since:
            last = until or date.fromisoformat(today())
            since = date.fromordinal(max(1, last.toordinal() - days + 1))
        if since and until and since > until:
            raise LessonsError(f"--since {since} is later than --until {until}. Swap them.")
        return cls(since.isoformat() if since else None, until.isoformat() if until else None)

    def __str__(self) -> str:
        if self.since:
            return f"{self.since} to {self.until or max(self.since, today())}"
        return f"up to {self.until}" if self.until else "all time"

    @property
    def bounds(self) -> tuple[str, str]:
        """Two texts between which every timestamp of the period sorts."""
        return self.since or "", f"{self.until or ''}~"

    def holds(self, at: str | None) -> bool:
        first, last = self.bounds
        return at is not None and first <= at <= last


@dataclass(frozen=True)
class Activity:
    """Of one agent or the whole fleet. What no event measured is None."""

    tokens: dict[str, int] | None
    model_calls: int | None
    tools: dict[str, int] | None  # the most used first
    tool_seconds: float | None
    commands: Figures | None
    searches: Figures | None
    repetition: Figures | None


def measure(
    journal: Journal, period: Period
) -> tuple[Activity, dict[str, Activity], dict[str, Figures]]:
    """The fleet's activity, each agent's, and each project's repetition, the most repeats first."""
    sums, tools, projects = (defaultdict[str, _Sums](Counter) for _ in range(3))
    names = {}
    for agent, name, counts in _first_meetings(journal, period):
        if (project := project_id(name)) != name:
            names[project] = name
        if counts:
            sums[agent].update(counts)
            projects[project].update(counts)
    for event in in_batches(journal, [UsageEvent, SearchEvent], *period.bounds):
        own = sums[event.agent]
        if isinstance(event, UsageEvent):
            own.update({name: getattr(event, name) for name in USAGE})
            tools[event.agent].update({one_line(name): n for name, n in event.tools.items()})
        elif isinstance(event, SearchEvent) and event.verdict in _VERDICTS:
            own[event.verdict] += event.times
    by_repeats = sorted(projects, key=lambda id: (-projects[id]["repeated"], id))
    return (
        _activity(sum(sums.values(), _Sums()), sum(tools.values(), _Sums())),
        {agent: _activity(sums[agent], tools[agent]) for agent in sorted(sums)},
        {names.get(id, id): _repetition(projects[id]) for id in by_repeats},
    )


def _first_meetings(journal: Journal, period: Period) -> Iterator[tuple[str, str, dict[str, int]]]:
    """The agent, project and counts of each failure but slips. A retry counts for nothing."""
    events = in_batches(journal, [FailureEvent], "", period.bounds[1])
    failures = (e for e in events if isinstance(e, FailureEvent) and (e.lesson or not e.slip))
    met: dict[tuple[str, str], set[str]] = defaultdict(set)
    for at, agent, project, conversation, key, is_answered, times in sorted(map(_brief, failures)):
        earlier = met[project_id(project), key] if key else set()
        is_repeat = bool(earlier) or is_answered
        counts = {"met": times, "repeated": times * is_repeat, "answered": times * is_answered}
        yield agent, project, counts if conversation not in earlier and period.holds(at) else {}
        earlier.add(conversation)


def _brief(e: FailureEvent) -> tuple[str, str, str, str, str, bool, int]:
    """Only what is counted of it, since a year's failures are sorted in memory."""
    key, is_answered = e.key or e.lesson, bool(e.lesson) and was_answered(e)
    times = 1 if key else e.times  # without a key, a retry cannot be recognised
    return e.first or e.at, e.agent, e.project, e.subject or e.id, key, is_answered, times


def _activity(sums: _Sums, tools: _Sums) -> Activity:
    tokens, verdicts = ({name: int(sums[name]) for name in each} for each in (TOKENS, _VERDICTS))
    asked, hits = sum(verdicts.values()), verdicts["match"]
    return Activity(
        tokens=tokens if any(tokens.values()) else None,
        model_calls=int(sums["calls"]) or None,
        tools=dict(sorted((+tools).items(), key=lambda each: (-each[1], each[0]))) or None,
        tool_seconds=round(sums["seconds"], 3) or None,
        commands=_commands(*(int(sums[name]) for name in ("commands", "successes", "failures"))),
        searches={"total": asked, **verdicts, "hit_rate": hits / asked} if asked else None,
        repetition=_repetition(sums) if sums["met"] else None,
    )


def _commands(started: int, successes: int, failures: int) -> Figures | None:
    known = successes + failures
    counts = {"total": max(started, known), "successes": successes, "failures": failures}
    rates = {"success_rate": successes, "failure_rate": failures}
    shares = {name: count / known if known else None for name, count in rates.items()}
    return {**counts, **shares} if counts["total"] else None


def _repetition(sums: _Sums) -> Figures:
    met, repeated, answered = sums["met"], sums["repeated"], sums["answered"]
    return {"failures": met, "repeated": repeated, "rate": repeated / met, "answered": answered}
