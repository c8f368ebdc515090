"""What became of each reviewed lesson: when it was approved, who used it, what they said."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from lessonbook.corpus import Corpus
from lessonbook.hub.report.period import Period
from lessonbook.journal.events import VERSION
from lessonbook.journal.evidence import CONFIRMED, Evidence, evidence_for, is_author
from lessonbook.journal.store import Journal
from lessonbook.records.model import HIDDEN_STATUSES, Record
from lessonbook.records.text import one_line
from lessonbook.search.results import Entry, Filters

_REVIEWED = Filters(kinds=("lesson",), lanes=("reviewed",))
_GIST = 280
_Uses = Mapping[str, Sequence[tuple[str, str]]]  # the time and the agent, by subject


@dataclass(frozen=True)
class Lesson:
    id: str
    title: str
    domain: str
    tags: tuple[str, ...]
    status: str  # or "superseded"
    evidence_level: str
    problem: str
    solution: str
    approved: str | None
    first_use_seconds: float | None
    served: int | None  # this and the next two are of the period
    agents: int | None
    repeats: int | None
    confirmations: int  # this and the next are as they stand now
    flags: dict[str, int]

    @property
    def is_current(self) -> bool:
        return self.status not in (*HIDDEN_STATUSES, "superseded")


@dataclass(frozen=True)
class FirstUse:
    """From approval to the first use by another agent, for the period's new lessons."""

    approved: int
    used: int
    median_seconds: float
    slowest_seconds: float


def measure_lessons(
    corpus: Corpus, period: Period, approvals: Mapping[str, str], repeats: Counter[str]
) -> tuple[Lesson, ...]:
    """`approvals` holds times by a record's path."""
    entries = corpus.catalog.records(_REVIEWED, include_hidden=True)
    served = _servings(corpus.journal, period)
    confirmed = _confirmations(corpus.journal, period)
    any_served = any(period.holds(at) for uses in served.values() for at, _ in uses)
    evidence = _evidence(corpus, [entry.record for entry in entries])

    def lesson(entry: Entry) -> Lesson:
        record = entry.record
        subject, approved = record.subject, approvals.get(record.path)
        readers = [agent for at, agent in served.get(subject, ()) if period.holds(at)]
        uses = [*served.get(subject, ()), *confirmed.get(subject, ())]
        standing = evidence.get(record.id, Evidence())
        is_superseded = entry.hidden and record.status not in HIDDEN_STATUSES
        return Lesson(
            id=record.id,
            title=one_line(record.title),
            domain=record.domain,
            tags=record.tags,
            status="superseded" if is_superseded else record.status,
            evidence_level=record.evidence_level,
            problem=_gist(record.problem or record.body),
            solution=_gist(record.solution),
            approved=approved,
            first_use_seconds=_wait(record, approved, uses) if approved else None,
            served=len(readers) if any_served else None,
            agents=len(set(readers)) if any_served else None,
            repeats=repeats[subject] if repeats else None,
            confirmations=len(standing.confirmed_by),
            flags=standing.flags,
        )

    return tuple(map(lesson, entries))


def first_use(new_lessons: Sequence[Lesson]) -> FirstUse | None:
    waits = [each.first_use_seconds for each in new_lessons if each.first_use_seconds is not None]
    if not waits:
        return None
    return FirstUse(len(new_lessons), len(waits), statistics.median(waits), max(waits))


def _servings(journal: Journal, period: Period) -> _Uses:
    query = f"SELECT subject, at, agent FROM events WHERE kind = 'served' AND v = {VERSION}"
    uses = defaultdict(list)
    for subject, at, agent in journal.database.rows(f"{query} AND at <= ?", period.bounds[1]):
        uses[subject].append((at, agent))
    return uses


def _confirmations(journal: Journal, period: Period) -> _Uses:
    uses = defaultdict(list)
    for event in journal.select("kind = 'feedback' AND at <= ?", period.bounds[1]):
        if event.text("outcome") == CONFIRMED:
            uses[event.subject].append((event.at, event.agent))
    return uses


def _evidence(corpus: Corpus, records: Sequence[Record]) -> dict[str, Evidence]:
    query = "SELECT DISTINCT subject FROM events WHERE kind = 'feedback'"
    subjects = {subject for (subject,) in corpus.journal.database.rows(query)}
    judged = [record for record in records if record.subject in subjects]
    folded = evidence_for(corpus.journal, judged, corpus.settings.decay_days)
    return {record.id: each for record, each in zip(judged, folded, strict=True)}


def _wait(record: Record, approved: str, uses: Sequence[tuple[str, str]]) -> float | None:
    later = [at for at, agent in uses if at >= approved and not is_author(agent, record)]
    if not later:
        return None
    return (datetime.fromisoformat(min(later)) - datetime.fromisoformat(approved)).total_seconds()


def _gist(text: str) -> str:
    """The start of a section as one line, with each line of a code block in backticks."""
    lines, in_code = [], False
    for line in filter(None, map(str.strip, text[: 4 * _GIST].splitlines())):
        if line.startswith(("```", "~~~")):
            in_code = not in_code
        else:
            lines.append(f"`{line}`" if in_code else line)
    gist = " ".join(" ".join(lines).split())
    if len(gist) <= _GIST:
        return gist
    start = gist[:_GIST].rsplit(" ", 1)[0]
    if start.count("`") % 2:  # half a command may do something else than the whole
        start = start.rpartition("`")[0].rstrip()
    return f"{start} …".lstrip()
