"""Every figure of a report. One that has no data is None."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, TypeVar

from lessonbook.actions.connection import Connection, connect
from lessonbook.actions.flags import FlaggedLesson, open_flags
from lessonbook.actions.gaps import Gaps, gaps
from lessonbook.actions.review import waiting
from lessonbook.advice.answers import SERVED_LANES
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures.identity import project_id
from lessonbook.git.clone import remote_address
from lessonbook.git.objects import arrivals, resolve
from lessonbook.journal import comparison
from lessonbook.journal.comparison import Comparison, Conversation, compare, conversations
from lessonbook.journal.events import FailureEvent, FeedbackEvent, ServedEvent, days_ago, timestamp
from lessonbook.journal.incidents import recurring_failures
from lessonbook.journal.queries import in_batches, last_heard, last_runs, subjects
from lessonbook.journal.standing import READ_BY_ID, Standing
from lessonbook.journal.store import Journal
from lessonbook.records.model import Record
from lessonbook.report import activity
from lessonbook.report.activity import Activity, Figures, Period
from lessonbook.report.markup import gist
from lessonbook.review.forms import note_of, wording_of
from lessonbook.review.known_queue import read_queue
from lessonbook.review.proposals import FiledNote, Proposal, time_of
from lessonbook.search.results import Filters
from lessonbook.text import one_line

NODE_QUIET_DAYS = 7
CURATE_QUIET_DAYS = 3
_CLOCK_SKEW_DAYS = 1  # an event from further ahead would keep its node alive for ever
_TOP = 10
_T = TypeVar("_T")
Lesson = dict[str, Any]  # by the keys that docs/report.md defines


@dataclass(frozen=True)
class CostlyFailure:
    """A failure that agents met although a lesson answers it."""

    id: str  # as `gaps` takes it
    project: str
    lesson: str
    title: str  # of the lesson
    conversations: int
    failed_commands: int
    last: str


def measure_lessons(corpus: LocalCorpus, period: Period, approvals: dict[str, str]) -> list[Lesson]:
    """Every reviewed lesson, withdrawn ones too. `approvals` holds times by a record's path."""
    reviewed = Filters(kinds=("lesson",), lanes=("reviewed",))
    entries = corpus.searcher.records(reviewed, include_hidden=True)
    records = [entry.record for entry in entries]
    served = servings(corpus.journal, period, records)
    judged = corpus.searcher.of_subjects([*subjects(corpus.journal, FeedbackEvent)], ["reviewed"])
    standings = page_standings(corpus, [entry.record for entry in judged])
    return [
        {
            "id": record.id,
            "title": one_line(record.title),
            "domain": record.domain,
            "tags": record.tags,
            "status": entry.status,
            "evidence_level": record.evidence_level,
            "problem": gist(record.problem or record.body),
            "solution": gist(record.solution),
            "approved": approvals.get(record.path),
            "served": served[record.subject].total() if served else None,
            "agents": len(served[record.subject]) if served else None,
            "confirmations": standings[record.id].confirmations,
            "flags": dict(standings[record.id].flags),
        }
        for entry, record in zip(entries, records, strict=True)
    ]


def servings(journal: Journal, period: Period, pages: Sequence[Record]) -> dict[str, Counter[str]]:
    """How often each page was served in the period, by its subject and by agent."""
    served, known = defaultdict[str, Counter[str]](Counter), {page.subject for page in pages}
    for event in in_batches(journal, [ServedEvent], *period.bounds):
        if isinstance(event, ServedEvent) and event.via != READ_BY_ID:
            page = event.subject if event.subject in known else event.subject.rpartition("#")[0]
            served[page][event.agent] += event.times
    return served


def costliest(corpus: LocalCorpus, period: Period, projects: Iterable[str]) -> list[CostlyFailure]:
    """Only what a failure has cost since it had its lesson is counted."""
    events = in_batches(corpus.journal, [FailureEvent], *period.bounds)
    answered = (e for e in events if isinstance(e, FailureEvent) and comparison.was_answered(e))
    names, found = {project_id(name): name for name in projects}, list[CostlyFailure]()
    for tally in recurring_failures(corpus.journal, answered).values():
        entries = corpus.searcher.of_subjects(tally.lessons, SERVED_LANES)
        if lesson := next((each.record for each in entries if not each.hidden), None):
            project = names.get(project_id(tally.project), tally.project)
            cost = len(tally.conversations), tally.times, tally.last
            found.append(CostlyFailure(tally.subject[1:], project, lesson.id, lesson.title, *cost))
        if len(found) == _TOP:
            break
    return found


def page_standings(corpus: LocalCorpus, records: Sequence[Record]) -> dict[str, Standing]:
    """By a page's id, the sum of the confirmations and flags of the page and its topics."""
    found = defaultdict[str, Standing](lambda: Standing(0, {}))
    for record, part in zip(records, corpus.standings(records), strict=True):
        total = found[record.page_id]
        flags = dict(Counter(total.flags) + Counter(part.flags))
        found[record.page_id] = Standing(total.confirmations + part.confirmations, flags)
    return found


@dataclass(frozen=True)
class Node:
    node: str
    agents: tuple[str, ...]
    last: str
    quiet: bool


@dataclass(frozen=True)
class Job:
    """A job's last run. Only `job` is set if the journal holds none."""

    job: str
    node: str | None = None
    last: str | None = None
    quiet: bool | None = None


@dataclass(frozen=True)
class Waiting:
    id: str
    kind: str  # proposal or note
    title: str
    author: str
    url: str | None
    group: str  # the id of the first of the notes that say the same, or else its own
    waits_for_author: bool = False


@dataclass(frozen=True)
class Report:
    name: str
    generated: str
    period: Period
    share: str
    proof: Comparison
    weeks: dict[str, dict[str, int]]  # by their Mondays, the newest first
    fix_for_good: Sequence[CostlyFailure]
    tokens: dict[str, dict[str, int]]  # of the agents that have any
    fleet: Activity
    agents: dict[str, Activity]
    projects: dict[str, Figures]
    new_lessons: tuple[Lesson, ...] | None
    flagged: Sequence[FlaggedLesson]
    gaps: Gaps
    review_queue: tuple[Waiting, ...] | None
    nodes: tuple[Node, ...]
    jobs: tuple[Job, ...]
    lessons: Sequence[Lesson]
    warnings: tuple[str, ...]


def measure(corpus: LocalCorpus, period: Period) -> Report:
    warnings: list[str] = []

    def from_git(read: Callable[[LocalCorpus], _T], failure: str) -> _T | None:
        try:
            return read(corpus) if corpus.is_shared else None
        except (LessonsError, OSError) as error:
            warnings.append(f"{failure} {error}")
            return None

    fleet, agents, projects = activity.measure(corpus.journal, period)
    # Other nodes may send only a project's hash, and the lessons for it have its name.
    named = (name for entry in corpus.searcher.records() for name in entry.record.projects)
    names = {project_id(name): name for name in named}
    projects = {names.get(name, name): each for name, each in projects.items()}
    approvals = from_git(_approvals, "The times of approval were not read.")
    lessons = measure_lessons(corpus, period, approvals or {})
    new = [e for e in lessons if e["status"] == "published" and period.holds(e["approved"])]
    new.sort(key=lambda lesson: lesson["approved"], reverse=True)
    begun = conversations(corpus.journal, *period.bounds)
    return Report(
        name=Path(remote_address(corpus.root)).name if corpus.joined else corpus.root.name,
        generated=timestamp(),
        period=period,
        share=corpus.share,
        proof=compare(begun),
        weeks=_weeks(begun),
        fix_for_good=costliest(corpus, period, projects),
        tokens={agent: each.tokens for agent, each in agents.items() if each.tokens},
        fleet=fleet,
        agents=agents,
        projects=projects,
        new_lessons=None if approvals is None else tuple(new),
        flagged=open_flags(corpus),
        gaps=gaps(corpus),
        review_queue=from_git(_review_queue, "The review queue was not read."),
        nodes=nodes(corpus.journal),
        jobs=jobs(corpus.journal),
        lessons=lessons,
        warnings=tuple(warnings),
    )


def _weeks(begun: Sequence[Conversation]) -> dict[str, dict[str, int]]:
    counts = ("given", "given_met", "held_out", "held_out_met")
    weeks: dict[str, dict[str, int]] = {}
    for each in reversed(begun):
        with suppress(ValueError):  # another node may have written anything for a time
            day = date.fromisoformat(each.started[:10])
            week = weeks.setdefault(str(day - timedelta(day.weekday())), dict.fromkeys(counts, 0))
            arm = "held_out" if each.held_out else "given"
            week[arm] += 1
            week[f"{arm}_met"] += bool(each.met)
    return weeks


def nodes(journal: Journal) -> tuple[Node, ...]:
    """The nodes, the longest silent first, without CI runners that only curate."""
    heard = defaultdict[str, dict[str, str]](dict)
    for node, agent, at in last_heard(journal, days_ago(-_CLOCK_SKEW_DAYS)):
        heard[node][agent] = at
    cutoff, last = days_ago(NODE_QUIET_DAYS), {n: max(times.values()) for n, times in heard.items()}
    found = (Node(node, tuple(sorted(heard[node])), at, at < cutoff) for node, at in last.items())
    return tuple(sorted(found, key=lambda each: each.last))


def jobs(journal: Journal) -> tuple[Job, ...]:
    """The last curate anywhere, as one serves the fleet, and each node's last harvest."""
    found = {}
    for job, quiet_days in (("curate", CURATE_QUIET_DAYS), ("harvest", NODE_QUIET_DAYS)):
        rows, cutoff = last_runs(journal, job, days_ago(-_CLOCK_SKEW_DAYS)), days_ago(quiet_days)
        found[job] = [Job(job, node, last, last < cutoff) for node, last in rows] or [Job(job)]
    return found["curate"][-1], *found["harvest"]


def _approvals(corpus: LocalCorpus) -> dict[str, str]:
    """When each file reached the default branch, by its path on disk."""
    connection = Connection(corpus)
    # A user's own clone may have been moved on by plain git since the last sync.
    local = None if corpus.joined else resolve(connection.git, connection.remote.branch_ref)
    arrived = arrivals(connection.git, local or connection.served_commit())
    return {str(corpus.root / path): at for path, when in arrived.items() if (at := time_of(when))}


def _review_queue(corpus: LocalCorpus) -> tuple[Waiting, ...]:
    with connect(corpus, role="reviewer", hurried=True) as connection:
        queue = waiting(connection, requests_of=lambda proposal: True)
    known = read_queue(corpus.state.known_queue).proposals
    returned = {each.key for each in known if each.unanswered}
    found, groups = [], dict[object, str]()
    for item in list[Proposal | FiledNote]([*queue.proposals, *queue.notes]):
        said = one_line(item.title), one_line(item.author), item.url
        if isinstance(item, FiledNote):
            group = groups.setdefault(wording_of(note_of(item.title, item.body)), item.id)
            found.append(Waiting(item.id, "note", *said, group))
        else:
            found.append(Waiting(item.id, "proposal", *said, item.id, item.key in returned))
    return tuple(found)
