"""`confirm` and `flag`: an agent's word on a record that it has tried."""

from lessonbook.actions.recorded import Recorded, one_of, recorded
from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.events import CONFIRMED, FLAG_REASONS, FeedbackEvent, ServedEvent
from lessonbook.journal.standing import counts, is_author, solution_version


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
    record = corpus.entry(name, ("reviewed", "journal", "pending", "draft")).record
    current = solution_version(record)
    last_served = corpus.journal.events(ServedEvent, subject=record.subject, agent=agent, last=1)
    used = last_served[0].version if last_served else current
    said = FeedbackEvent(subject=record.subject, version=used, outcome=outcome, note=note)
    event = corpus.journal.record(agent, said, redact=redact)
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
