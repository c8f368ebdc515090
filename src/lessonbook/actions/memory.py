"""`memory`: summaries, decisions and handoffs."""

from dataclasses import dataclass

from lessonbook.actions.recorded import Recorded, one_of, recorded
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import DoneEvent, MemoryEvent
from lessonbook.journal.memories import as_record, done_handoffs
from lessonbook.project import project_in
from lessonbook.records.model import MEMORY_KINDS
from lessonbook.text import comma_list, name_key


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
    project: str = ""


def add_memory(corpus: LocalCorpus, agent: str, told: MemoryEvent, redact: bool) -> Recorded:
    told.subject = one_of(told.subject, MEMORY_KINDS, "kind")
    if not told.text.strip():
        raise LessonsError("The memory is empty, so nothing was recorded. Give its text.")
    told.tags, told.to = comma_list(told.tags), told.to.strip()
    # A memory is kept from other projects, which a stray folder or the corpus itself must not do.
    if not corpus.project.is_repository or corpus.project.name == project_in(corpus.root).name:
        told.project = ""
    event = corpus.journal.record(agent, told, redact=redact)
    return recorded(corpus, f"{event.subject}:{event.id}", event)


def finish_handoff(corpus: LocalCorpus, agent: str, name: str) -> Recorded:
    record = as_record(corpus.journal.get(name))
    if not record or record.kind != "handoff":
        raise LessonsError(f"{name} is no handoff. `lessons memory list` shows them.")
    return recorded(corpus, record.id, corpus.journal.record(agent, DoneEvent(subject=record.id)))


def memories(
    corpus: LocalCorpus,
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
        for event in corpus.journal.events(MemoryEvent, subject=kind, since=since)
        if event.subject in MEMORY_KINDS
        if not agent or name_key(agent) in map(name_key, (event.agent, event.to))
        if not tag or name_key(tag) in map(name_key, event.tags)
    ]


def as_memory(event: MemoryEvent, done: set[str]) -> Memory:
    id = f"{event.subject}:{event.id}"
    return Memory(
        id=id,
        kind=event.subject,
        agent=event.agent,
        at=event.at,
        tags=tuple(event.tags),
        open=event.subject == "handoff" and id not in done,
        text=event.text,
        to=event.to,
        task=event.task,
        findings=event.findings,
        next=event.next,
        project=event.project,
    )
