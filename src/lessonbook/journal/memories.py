"""Mistakes and memories: the events that are records in their own right."""

from lessonbook.journal.database import IS_TOLD, NEWEST_FIRST, PROJECT, placeholders
from lessonbook.journal.events import Event, MemoryEvent, MistakeEvent
from lessonbook.journal.store import Journal
from lessonbook.records.model import MEMORY_KINDS, Record
from lessonbook.text import name_key, one_line, unicode_forms


def as_record(event: Event) -> Record | None:
    if isinstance(event, MistakeEvent):
        return mistake_record(event)
    if isinstance(event, MemoryEvent) and event.subject in MEMORY_KINDS:
        labelled = {"To": event.to, "Task": event.task, "Findings": event.findings}
        details = [f"{label}: {text.strip()}" for label, text in labelled.items() if text.strip()]
        problem = "\n".join([event.text.strip(), *details])
        return _record(event, event.subject, event.text, problem, "", event.next.strip())
    return None


def mistake_record(event: MistakeEvent) -> Record:
    command, error, cause = event.command.strip(), event.error.strip(), event.lesson.strip()
    problem = "\n".join(filter(None, [command and f"$ {command}", error]))
    title = cause or error or command
    record = _record(event, "mistake", title, problem, cause, event.solution.strip())
    is_one_line = 0 < len(error) < 300 and "\n" not in error
    if event.harvested:
        record = record._replace(status="archived", reason="Its fix was guessed from a transcript.")
    record = record._replace(projects=(event.project,) if event.project else ())
    return record._replace(errors=(error,) if is_one_line else (), severity=event.severity.strip())


def _record(
    event: MistakeEvent | MemoryEvent, kind: str, title: str, problem: str, cause: str, fix: str
) -> Record:
    return Record(
        id=f"{kind}:{event.id}",
        kind=kind,
        title=one_line(title, 100),
        body="\n\n".join(filter(None, [problem, cause, fix])),
        problem=problem,
        cause=cause,
        solution=fix or cause,
        tags=tuple(event.tags),
        check=cause,
        author=event.agent,
        updated=event.at,
    )


def open_handoffs(
    journal: Journal, agent: str, most: int, project: str | None = None
) -> list[MemoryEvent]:
    """The newest open handoffs to this agent or to anyone."""
    is_done = "SELECT 1 FROM events WHERE kind = 'done' AND subject = 'handoff:' || memory.id"
    newest = _newest(journal, project, most, f"subject = 'handoff' AND NOT EXISTS ({is_done})")
    return [event for event in newest if name_key(event.to) in ("", name_key(agent))]


def recent_memories(
    journal: Journal, project: str | None, since: str, most: int, kind: str = "", author: str = ""
) -> list[MemoryEvent]:
    """The newest of a kind or of an author, but for harvested ones, which only count commands."""
    column, names = ("subject", (kind,)) if kind else ("agent", unicode_forms(author))
    where = f"at >= ? AND {column} IN ({placeholders(names)}) AND {IS_TOLD}"
    return _newest(journal, project, most, where, since, *names)


def _newest(
    journal: Journal, project: str | None, most: int, where: str, *values: str
) -> list[MemoryEvent]:
    """With a project, the memories of other projects are left out."""
    if project is not None:
        where, values = f"{where} AND {PROJECT} IN ('', ?)", (*values, project)
    numbers = "SELECT seq FROM events AS memory INDEXED BY memories WHERE kind = 'memory'"
    numbers += f" AND {where} {NEWEST_FIRST} LIMIT ?"
    found = journal.select(f"seq IN ({numbers}) {NEWEST_FIRST}", *values, most)
    return list(map(MemoryEvent.read, found))
