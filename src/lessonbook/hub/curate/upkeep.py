"""Changes to published lessons that their use has earned: more evidence, or the archive."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from lessonbook.actions.propose import field_change
from lessonbook.corpus.local import LocalCorpus
from lessonbook.hub.curate.candidate import Candidate, event_list, inert, proposal_id
from lessonbook.journal.events import CONFIRMED, FeedbackEvent, ServedEvent, VerifyEvent
from lessonbook.journal.queries import has_any_before, subjects
from lessonbook.journal.standing import solution_version
from lessonbook.journal.stored import days_ago
from lessonbook.records.lint import stays_at_e0
from lessonbook.records.model import Record

_AGENTS_AGAINST = 2


@dataclass(frozen=True)
class Verdicts:
    """The feedback in force, and each agent's last verification of the current solution."""

    confirmed: list[FeedbackEvent]
    flagged: list[FeedbackEvent]  # as wrong or stale
    duplicate: list[FeedbackEvent]
    passed: list[VerifyEvent]
    failed: list[VerifyEvent]


def verdicts_on(corpus: LocalCorpus, lessons: Sequence[Record]) -> dict[str, Verdicts]:
    """By lesson id."""
    by_subject: dict[str, list[FeedbackEvent | VerifyEvent]] = defaultdict(list)
    for feedback in corpus.journal.events(FeedbackEvent):
        by_subject[feedback.subject].append(feedback)
    for run in corpus.journal.events(VerifyEvent):
        by_subject[run.subject].append(run)
    judged = [record for record in lessons if by_subject[record.subject]]
    in_force = {each.event for said in corpus.feedback_in_force(judged) for each in said}
    return {r.id: _verdicts(r, by_subject[r.subject], in_force) for r in lessons}


def _verdicts(
    record: Record, events: Sequence[FeedbackEvent | VerifyEvent], in_force: set[str]
) -> Verdicts:
    version = solution_version(record) if events else ""
    feedback = [e for e in events if isinstance(e, FeedbackEvent) and e.id in in_force]
    runs = {
        (event.agent.casefold(), event.ci): event
        for event in events
        if isinstance(event, VerifyEvent) and event.version == version
    }.values()
    return Verdicts(
        [event for event in feedback if event.outcome == CONFIRMED],
        [event for event in feedback if event.outcome in ("wrong", "stale")],
        [event for event in feedback if event.outcome == "duplicate"],
        [event for event in runs if event.passed],
        [event for event in runs if not event.passed],
    )


def raises(corpus: LocalCorpus, record: Record, verdicts: Verdicts) -> Iterator[Candidate]:
    """The highest level first. A lesson that is in dispute earns none."""
    newest_run = max([*verdicts.passed, *verdicts.failed], key=lambda e: e.at, default=None)
    if verdicts.flagged or newest_run in verdicts.failed or stays_at_e0(record):
        return
    in_ci = [event for event in verdicts.passed if event.ci]
    reused = ("E4", "Another agent has confirmed it.", verdicts.confirmed)
    verified = ("E2", "Its verification has passed.", verdicts.passed)
    for level, why, events in (
        reused,
        ("E3", "Its verification has passed in CI.", in_ci) if in_ci else verified,
    ):
        if events and level > record.evidence_level:
            yield Candidate(
                "evidence",
                (proposal_id("evidence", record.subject, solution_version(record), level),),
                f"Raise to {level}: {inert(record.title)}",
                f"{why} That was with the solution as it stands.\n\n{event_list(events)}",
                partial(field_change, corpus, record, {"evidence_level": level}),
                frozenset({record.id}),
            )


def archivals(
    corpus: LocalCorpus, lessons: Sequence[Record], verdicts: dict[str, Verdicts]
) -> Iterator[Candidate]:
    days = corpus.settings.decay_days
    lately, long_ago = days_ago(days), days_ago(2 * days)
    used = _used_since(corpus, long_ago)
    for record in lessons:
        said = verdicts[record.id]
        against, backing = [*said.flagged, *said.failed], [*said.confirmed, *said.passed]
        flaggers = len({event.agent.casefold() for event in said.flagged})
        # A verification fails where the fix was not applied, so that alone archives nothing.
        # Nor do flags from before an edit, which may have mended the lesson.
        since_edit = sum(event.version == solution_version(record) for event in said.flagged)
        if since_edit >= _AGENTS_AGAINST and since_edit > len(said.confirmed):
            reason = f"{since_edit} agents flagged it as wrong or stale."
        elif flaggers and _older(record, lately) and all(e.at < lately for e in backing):
            reason = f"It is flagged, and was not changed, confirmed or verified in {days} days."
        elif used is not None and record.subject not in used and _older(record, long_ago):
            reason = f"It was not changed, served, confirmed or verified in {2 * days} days."
        else:
            continue
        events = [*against, *backing]
        yield Candidate(
            "archive",
            (proposal_id("archive", record.subject, solution_version(record)),),
            f"Archive: {inert(record.title)}",
            f"{reason}\n\n{event_list(events)}" if events else reason,
            partial(field_change, corpus, record, {"status": "archived", "reason": reason}),
            frozenset({record.id}),
        )


def _older(record: Record, moment: str) -> bool:
    """A date that is missing, or that is not spelled year first, makes nothing old."""
    return record.updated[:4].isdecimal() and record.updated[:10] < moment[:10]


def _used_since(corpus: LocalCorpus, moment: str) -> set[str] | None:
    """None if the journal cannot know: the fleet keeps its use private, or is younger than that."""
    journal = corpus.journal
    if corpus.settings.share != "all" or not has_any_before(journal, ServedEvent, moment):
        return None
    uses = (ServedEvent, FeedbackEvent, VerifyEvent)
    return {subject for kind in uses for subject in subjects(journal, kind, since=moment)}
