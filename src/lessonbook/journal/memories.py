"""Mistakes and memories: the events that are records in their own right."""

from lessonbook.journal.events import Event
from lessonbook.journal.store import Journal
from lessonbook.records.model import MEMORY_KINDS, Record
from lessonbook.records.text import one_line


def as_record(event: Event) -> Record | None:
    def text(name: str) -> str:
        return event.text(name).strip()

    if event.kind == "mistake":
        kind, cause, solution = "mistake", text("lesson"), text("solution")
        title = cause or text("error") or text("command")
        problem = "\n".join(
            filter(None, [text("command") and f"$ {text('command')}", text("error")])
        )
    elif event.kind == "memory" and event.subject in MEMORY_KINDS:
        kind, cause, title = event.subject, "", text("text")
        labelled = {"To": "to", "Task": "task", "Findings": "findings"}
        details = [f"{label}: {text(name)}" for label, name in labelled.items() if text(name)]
        problem, solution = "\n".join([title, *details]), text("next")
    else:
        return None
    return Record(
        id=f"{kind}:{event.id}",
        kind=kind,
        title=one_line(title, 100),
        body="\n\n".join(filter(None, [problem, cause, solution])),
        problem=problem,
        cause=cause,
        solution=solution or cause,
        tags=event.texts("tags"),
        errors=(error,) if 0 < len(error := text("error")) < 300 and "\n" not in error else (),
        check=cause,
        severity=text("severity"),
        author=event.agent,
        updated=event.at,
    )


def done_handoffs(journal: Journal) -> set[str]:
    return {event.subject for event in journal.events("done")}


def open_handoffs(journal: Journal, agent: str) -> list[Event]:
    """Those addressed to the agent, and those addressed to nobody in particular."""
    done = done_handoffs(journal)
    return [
        event
        for event in journal.events("memory", subject="handoff")
        if f"handoff:{event.id}" not in done and event.text("to").lower() in ("", agent.lower())
    ]


def mistake_triggers(journal: Journal, program: str) -> list[str]:
    """The distinct triggers of the recorded mistakes with one program."""
    rows = journal.database.rows(
        "SELECT DISTINCT subject FROM events "
        "WHERE kind = 'mistake' AND subject >= ?1 AND subject < ?1 || '!'",
        program,
    )
    return [trigger for (trigger,) in rows]
