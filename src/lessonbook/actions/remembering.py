"""What an agent records on purpose: feedback, mistakes and memories."""

from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import Event
from lessonbook.journal.evidence import CONFIRMED, FLAG_REASONS, is_author, solution_version
from lessonbook.journal.memories import as_record, done_handoffs
from lessonbook.records.model import MEMORY_KINDS, SEVERITIES
from lessonbook.records.text import comma_list
from lessonbook.search.failures import failure_signature


@dataclass(frozen=True)
class Recorded:
    id: str
    event: str
    shared: bool
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Memory:
    id: str
    kind: str
    agent: str
    at: str
    text: str
    tags: tuple[str, ...]
    to: str
    task: str
    findings: str
    next: str
    open: bool  # a handoff that is not done yet
    reviewed: bool = False


def recorded(corpus: Corpus, id: str, event: Event, *warnings: str) -> Recorded:
    return Recorded(id, event.id, corpus.is_shared and corpus.share != "off", warnings)


def one_of(value: str, choices: Sequence[str], what: str) -> str:
    if value.strip().lower() not in choices:
        raise LessonsError(f"The {what} must be one of {', '.join(choices)}.")
    return value.strip().lower()


def give_feedback(
    corpus: Corpus, agent: str, name: str, outcome: str, note: str = "", *, redact: bool = False
) -> Recorded:
    """Confirm or flag the version of the solution that the agent was last served."""
    outcome = one_of(outcome, (CONFIRMED, *FLAG_REASONS), "outcome")
    record = corpus.entry(name, ("reviewed", "journal", "pending", "draft")).record
    current = solution_version(record)
    last_served = corpus.journal.events("served", subject=record.subject, agent=agent, last=1)
    used = last_served[0].text("version") if last_served else current
    fields = {"subject": record.subject, "version": used, "outcome": outcome, "note": note}
    event = corpus.journal.record(agent, "feedback", fields, redact=redact)
    warnings = []
    if is_author(agent, record):
        warnings.append("It is not counted, as you are the author.")
    elif used != current:
        warnings.append(
            "It is not counted, as the solution has changed since you were served it. "
            f"Read the new one with `lessons show {record.id}`."
        )
    return recorded(corpus, record.id, event, *warnings)


def mistake_fields(command: str, error: str, lesson: str, solution: str) -> dict[str, object]:
    from lessonbook.records.triggers import trigger_for  # the start hook loads this module

    return {
        "subject": trigger_for(command),
        "signature": failure_signature(error or command or lesson),
        "command": command,
        "error": error,
        "lesson": lesson,
        "solution": solution,
    }


def record_mistake(
    corpus: Corpus,
    agent: str,
    *,
    command: str = "",
    error: str = "",
    lesson: str = "",
    solution: str = "",
    type: str = "",
    severity: str = "",
    tags: Sequence[str] = (),
    redact: bool = False,
) -> Recorded:
    if not (command.strip() or error.strip()) or not (lesson.strip() or solution.strip()):
        raise LessonsError(
            "A mistake needs what failed (its command or error) and what you learned "
            "(a lesson or solution). Nothing was recorded."
        )
    fields = mistake_fields(command, error, lesson, solution) | {
        "type": type,
        "severity": severity and one_of(severity, SEVERITIES, "severity"),
        "tags": comma_list(tags),
    }
    event = corpus.journal.record(agent, "mistake", fields, redact=redact)
    unwarned = "Its command is too general to warn before, so only search finds it."
    return recorded(
        corpus, f"mistake:{event.id}", event, *[unwarned] * bool(command and not event.subject)
    )


def add_memory(
    corpus: Corpus,
    agent: str,
    kind: str,
    text: str,
    *,
    tags: Sequence[str] = (),
    to: str = "",
    task: str = "",
    findings: str = "",
    next_step: str = "",
    redact: bool = False,
) -> Recorded:
    kind = one_of(kind, MEMORY_KINDS, "kind")
    if not text.strip():
        raise LessonsError("The memory is empty, so nothing was recorded. Give its text.")
    fields = {"subject": kind, "text": text, "tags": comma_list(tags)}
    fields |= {"to": to.strip(), "task": task, "findings": findings, "next": next_step}
    event = corpus.journal.record(agent, "memory", fields, redact=redact)
    return recorded(corpus, f"{kind}:{event.id}", event)


def finish_handoff(corpus: Corpus, agent: str, name: str) -> Recorded:
    record = as_record(corpus.journal.get(name))
    if not record or record.kind != "handoff":
        raise LessonsError(f"{name} is no handoff. `lessons memory list --open` shows them.")
    return recorded(corpus, record.id, corpus.journal.record(agent, "done", {"subject": record.id}))


def memories(
    corpus: Corpus,
    *,
    agent: str | None = None,
    kind: str | None = None,
    tag: str | None = None,
    since: str | None = None,
) -> list[Memory]:
    """Oldest first. With `agent`: what it wrote, and what was handed to it."""
    kind = kind and one_of(kind, MEMORY_KINDS, "kind")
    done = done_handoffs(corpus.journal)
    return [
        as_memory(event, done)
        for event in corpus.journal.events("memory", subject=kind, since=since)
        if event.subject in MEMORY_KINDS
        if not agent or agent.lower() in (event.agent.lower(), event.text("to").lower())
        if not tag or tag.lower() in map(str.lower, event.texts("tags"))
    ]


def as_memory(event: Event, done: set[str]) -> Memory:
    id = f"{event.subject}:{event.id}"
    return Memory(
        id=id,
        kind=event.subject,
        agent=event.agent,
        at=event.at,
        tags=event.texts("tags"),
        open=event.subject == "handoff" and id not in done,
        **{name: event.text(name) for name in ("text", "to", "task", "findings", "next")},
        reviewed=False,
    )
