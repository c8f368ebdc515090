"""`mistake`: recording what went wrong, so that others are warned."""

from lessonbook.actions.recorded import Recorded, one_of, recorded
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures import failure_signature
from lessonbook.files import write_atomically
from lessonbook.journal.events import MistakeEvent
from lessonbook.records.model import SEVERITIES
from lessonbook.records.secrets import MASK
from lessonbook.shell.triggers import trigger_for
from lessonbook.text import comma_list


def new_mistake(command: str, error: str, lesson: str, solution: str) -> MistakeEvent:
    """For texts that have passed the gate: a trigger would keep the letters of `-pSECRET`."""
    return MistakeEvent(
        subject=trigger_for(command.replace(MASK, "")),
        signature=failure_signature(error or command or lesson),
        command=command,
        error=error,
        lesson=lesson,
        solution=solution,
    )


def record_mistake(corpus: LocalCorpus, agent: str, told: MistakeEvent, redact: bool) -> Recorded:
    if not (told.command + told.error).strip() or not (told.lesson + told.solution).strip():
        raise LessonsError(
            "A mistake needs what failed (its command or error) and what you learned "
            "(a lesson or solution). Nothing was recorded."
        )
    told.severity = told.severity and one_of(told.severity, SEVERITIES, "severity")
    told.tags = comma_list(told.tags)
    event = corpus.journal.record(agent, told, redact=redact)
    write_atomically(corpus.state.mistake_stamp, event.id)
    warnings = []
    if told.command and not event.subject:
        warnings.append("Its command is too general to warn before, so only search finds it.")
    return recorded(corpus, f"mistake:{event.id}", event, *warnings)
