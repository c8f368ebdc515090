"""What the commands that write to the journal share."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import Event, ServedEvent
from lessonbook.journal.standing import solution_version
from lessonbook.records.model import Record
from lessonbook.text import shorten

EXCERPT = 2000
_SCANNED = 100_000


@dataclass(frozen=True)
class Recorded:
    id: str
    event: str
    shared: bool
    warnings: tuple[str, ...] = ()


def recorded(corpus: LocalCorpus, id: str, event: Event, *warnings: str) -> Recorded:
    can_leave = corpus.is_shared and corpus.share != "off" and not corpus.state.push_denied.exists()
    return Recorded(id, event.id, can_leave, (*warnings, *filter(None, [untold_refusal(corpus)])))


def untold_refusal(corpus: LocalCorpus) -> str:
    """Once on each node, since nobody reads what a sync in the background says."""
    try:
        corpus.state.refusal_untold.unlink()
    except OSError:
        return ""
    return (
        "The fleet's remote refuses what this machine sends. Search still works, but what you "
        "record stays on this machine. Put what others must know into your reply or pull request."
    )


def one_of(value: str, choices: Sequence[str], what: str) -> str:
    if value.strip().lower() not in choices:
        raise LessonsError(f"The {what} must be one of {', '.join(choices)}.")
    return value.strip().lower()


def capture(corpus: LocalCorpus, agent: str, events: Sequence[Event]) -> list[Event] | None:
    """Record in passing: an answer is never held back because the journal cannot be written."""
    with suppress(LessonsError, OSError):
        return corpus.journal.capture(agent, events)
    return None


def masked(corpus: LocalCorpus, text: str) -> str:
    return corpus.gate.redact(shorten(text, _SCANNED))


def excerpt(corpus: LocalCorpus, text: str, size: int = EXCERPT) -> str:
    """Masked before it is cut, since half a secret is no longer recognised."""
    return shorten(masked(corpus, text), size)


def served(record: Record, occasion: str, via: str) -> ServedEvent:
    version = solution_version(record)
    once = f"{occasion} {record.subject} {version}"
    return ServedEvent(subject=record.subject, version=version, via=via, once=once)


def runs_lessons(command: str) -> bool:
    """Our own exit 1 is an answer, and what we print is the corpus, so neither is a failure."""
    if "lesson" not in command:
        return False
    from lessonbook.shell.parse import parse_commands  # most hooks never need it

    return any(each.program in ("lessons", "lessonbook") for each in parse_commands(command))
