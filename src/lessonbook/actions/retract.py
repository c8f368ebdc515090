"""`retract`: proposing that a lesson be withdrawn."""

from lessonbook.actions.propose import Proposed, field_change, required_reason, submit
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import (
    LessonsError,
)
from lessonbook.review.outbox import OutboxItem
from lessonbook.text import one_line


def retract(
    corpus: LocalCorpus,
    name: str,
    why: str,
    agent: str,
    *,
    direct: bool = False,
    redact: bool = False,
) -> Proposed:
    why = corpus.gate.admit(required_reason(why), "the reason", redact=redact)
    record = corpus.entry(name, ("reviewed",)).record
    if record.kind == "skill":
        raise LessonsError("A skill has no status. Delete its folder in a pull request.")
    if record.status == "retracted":
        raise LessonsError(f"{record.id} is retracted already. {record.reason}")
    change = field_change(corpus, record, {"status": "retracted", "reason": one_line(why, 1000)})
    title = f"Retract {record.title}"
    return submit(
        corpus, OutboxItem("", "retraction", title, why, agent, changes=(change,), direct=direct)
    )
