"""Changes to published lessons that their use has earned: more evidence, or the archive."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from lessonbook.actions.proposing import field_change
from lessonbook.corpus import Corpus
from lessonbook.hub.curate.candidate import Candidate, event_list, inert, proposal_id
from lessonbook.journal.events import Event, days_ago
from lessonbook.journal.evidence import CONFIRMED, is_author, solution_version
from lessonbook.records.model import Record

_AGENTS_AGAINST = 2


@dataclass(frozen=True)
class Verdicts:
    """Each agent's last feedback and last verification of a lesson's current solution."""

    confirmed: list[Event]
    flagged: list[Event]  # as wrong or stale
    duplicate: list[Event]
    passed: list[Event]
    failed: list[Event]


def verdicts_on(corpus: Corpus, lessons: Sequence[Record]) -> dict[str, Verdicts]:
    """By lesson id."""
    by_subject = defaultdict(list)
    for event in [*corpus.journal.events("feedback"), *corpus.journal.events("verify")]:
        by_subject[event.subject].append(event)
    return {record.id: _verdicts(record, by_subject[record.subject]) for record in lessons}


def _verdicts(record: Record, events: Sequence[Event]) -> Verdicts:
    version = solution_version(record) if events else ""
    last = {
        (event.kind, event.agent.casefold(), event.fields.get("ci") is True): event
        for event in events
        if event.text("version") == version
    }.values()
    feedback = [e for e in last if e.kind == "feedback" and not is_author(e.agent, record)]
    runs = [event for event in last if event.kind == "verify"]
    return Verdicts(
        [event for event in feedback if event.text("outcome") == CONFIRMED],
        [event for event in feedback if event.text("outcome") in ("wrong", "stale")],
        [event for event in feedback if event.text("outcome") == "duplicate"],
        [event for event in runs if event.fields.get("passed") is True],
        [event for event in runs if event.fields.get("passed") is not True],
    )


def raises(corpus: Corpus, record: Record, verdicts: Verdicts) -> Iterator[Candidate]:
    """The highest level first. A lesson that is in dispute earns none."""
    newest_run = max([*verdicts.passed, *verdicts.failed], key=lambda e: e.at, default=None)
    if verdicts.flagged or newest_run in verdicts.failed:
        return
    in_ci = [event for event in verdicts.passed if event.fields.get("ci") is True]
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
    corpus: Corpus, lessons: Sequence[Record], verdicts: dict[str, Verdicts]
) -> Iterator[Candidate]:
    days = corpus.settings.decay_days
    lately, long_ago = days_ago(days), days_ago(2 * days)
    used = _used_since(corpus, long_ago)
    for record in lessons:
        said = verdicts[record.id]
        against, backing = [*said.flagged, *said.failed], [*said.confirmed, *said.passed]
        flaggers = len({event.agent.casefold() for event in said.flagged})
        # A verification fails where the fix was not applied, so that alone archives nothing.
        if flaggers >= _AGENTS_AGAINST and flaggers > len(said.confirmed):
            reason = f"{flaggers} agents flagged it as wrong or stale."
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


def _used_since(corpus: Corpus, moment: str) -> set[str] | None:
    """None if the journal cannot know: the fleet keeps its use private, or is younger than that."""
    rows = corpus.journal.database.rows
    older = "SELECT 1 FROM events WHERE kind = 'served' AND at < ? LIMIT 1"
    if corpus.settings.share != "all" or not rows(older, moment):
        return None
    uses = "kind IN ('served', 'feedback', 'verify') AND at >= ?"
    return {name for (name,) in rows(f"SELECT DISTINCT subject FROM events WHERE {uses}", moment)}
