"""`confirm` and `flag`: an agent's word on a record that it has tried."""

from lessonbook.actions.recorded import Recorded, one_of, recorded
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import (
    CONFIRMED,
    FLAG_REASONS,
    FailureEvent,
    FeedbackEvent,
    SearchEvent,
    ServedEvent,
    WordingEvent,
)
from lessonbook.journal.queries import anchor_last_shown, showings
from lessonbook.journal.standing import counts, is_author, solution_version
from lessonbook.journal.stored import days_ago
from lessonbook.records.model import Record
from lessonbook.search.source import SOURCE_LANES, Lane
from lessonbook.search.wordings import telling_text

UNRELATED = "unrelated"
_LANES: tuple[Lane, ...] = ("reviewed", "journal", "pending", "draft", *SOURCE_LANES)
_RECENT_DAYS = 1


def give_feedback(
    corpus: LocalCorpus,
    agent: str,
    name: str,
    outcome: str,
    note: str = "",
    *,
    redact: bool = False,
) -> Recorded:
    """Confirm or flag the version of the solution that the agent was last served."""
    outcome = one_of(outcome, (CONFIRMED, *FLAG_REASONS), "outcome")
    record = _record_meant(corpus, name)
    current = solution_version(record)
    last_served = corpus.journal.events(ServedEvent, subject=record.subject, agent=agent, last=1)
    used = last_served[0].version if last_served else current
    said = FeedbackEvent(subject=record.subject, version=used, outcome=outcome, note=note)
    wording = _wording(corpus, agent, record, fits=True) if outcome == CONFIRMED else None
    said.origin = wording.origin if wording else ""
    event = corpus.journal.record(agent, said, redact=redact)
    corpus.journal.capture(agent, [wording] if wording else [])
    warnings = []
    if is_author(agent, record):
        warnings.append("It is not counted, as you are the author.")
    elif not counts(record, agent, outcome, event.project):
        warnings.append(
            f"It is not counted, as the lesson is only for {', '.join(record.projects)}."
        )
    elif used != current:
        warnings.append(
            "It is not counted, as the solution has changed since you were served it. "
            f"Read the new one with `lessons show {record.id}`."
        )
    return recorded(corpus, record.id, event, *warnings)


def call_unrelated(corpus: LocalCorpus, agent: str, name: str) -> Recorded:
    """The record may be right, but not for the search or failure that last showed it."""
    record = _record_meant(corpus, name)
    wording = _wording(corpus, agent, record, fits=False)
    if not wording:
        raise LessonsError(
            f"No search or failure of yours showed {record.id} in the last day, so it is not known "
            "what it is unrelated to. Search for that failure, then flag it again."
        )
    (event,) = corpus.journal.capture(agent, [wording])
    return Recorded(record.id, event.id, corpus.is_shared and corpus.share == "all")


def _record_meant(corpus: LocalCorpus, name: str) -> Record:
    """The id of a page stands for the topic of it that this node was last shown first."""
    record = corpus.entry_or_topic(name, _LANES).record
    if not record.has_topics:
        return record
    anchor = anchor_last_shown(corpus.journal, record.subject, days_ago(_RECENT_DAYS))
    topics = corpus.searcher.find(f"{record.id}#{anchor}", _LANES) if anchor else []
    return topics[0].record if topics else record


def _wording(corpus: LocalCorpus, agent: str, record: Record, *, fits: bool) -> WordingEvent | None:
    """It is captured, not recorded, since it holds a query: only `share = "all"` sends those."""
    found = showings(corpus.journal, record.subject, days_ago(_RECENT_DAYS))
    # A host's hooks may have been installed under another name than its shell has.
    hooks = (e for e in found if isinstance(e, FailureEvent) and e.project == corpus.project.name)
    origin = next((event for event in found if event.agent == agent), None) or next(hooks, None)
    if not isinstance(origin, SearchEvent | FailureEvent):
        return None
    query = origin.query if isinstance(origin, SearchEvent) else origin.output
    return WordingEvent(
        subject=record.subject, query=telling_text(query), fits=fits, origin=origin.id
    )
