"""`retract`: proposing that a lesson be withdrawn."""

from dataclasses import dataclass, replace

from lessonbook.actions.connection import Connection
from lessonbook.actions.propose import Proposed, field_change, required_reason, submit
from lessonbook.actions.readers import Reader, readers_of, unknown_readers
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.database import JournalError
from lessonbook.review.merge import text_at
from lessonbook.review.outbox import OutboxItem
from lessonbook.text import one_line


@dataclass(frozen=True)
class Retraction(Proposed):
    served: tuple[Reader, ...] = ()  # those who may have acted on the lesson
    gaps: tuple[str, ...] = ()  # why there may be more


def retract(
    corpus: LocalCorpus,
    name: str,
    why: str,
    agent: str,
    *,
    direct: bool = False,
    redact: bool = False,
) -> Retraction:
    why = corpus.gate.admit(required_reason(why), "the reason", redact=redact)
    record = corpus.entry(name, ("reviewed",)).record
    if record.kind == "skill":
        raise LessonsError("A skill has no status. Delete its folder in a pull request.")
    change = field_change(corpus, record, {"status": "retracted", "reason": one_line(why, 1000)})
    if record.status == "retracted":
        if not (text := _text_without_lost_retraction(corpus, change.path)):
            raise LessonsError(f"{record.id} is retracted already. {record.reason}")
        change = replace(change, base=text)
    title = f"Retract {record.title}"
    sent = submit(
        corpus, OutboxItem("", "retraction", title, why, agent, changes=(change,), direct=direct)
    )
    try:
        return Retraction(
            **vars(sent), served=readers_of(corpus, record), gaps=unknown_readers(corpus, record)
        )
    except JournalError as error:  # the retraction stands all the same
        return Retraction(**vars(sent), gaps=(str(error),))


def _text_without_lost_retraction(corpus: LocalCorpus, path: str) -> str | None:
    if not corpus.is_shared:
        return None
    connection = Connection(corpus)
    tip = connection.remote.tip()
    return text_at(connection.git, tip, path) if path in connection.rewinds.held(tip) else None
