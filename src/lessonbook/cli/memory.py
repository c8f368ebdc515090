"""The memory commands."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

import typer

from lessonbook.actions import remembering
from lessonbook.cli.journal import recorded_reply
from lessonbook.cli.output import Line, Reply, Styled, quoted
from lessonbook.cli.session import RecordId, Redact, Session, text_option

_KINDS = "segment, summary, decision or handoff."


def add(
    session: Session,
    kind: Annotated[str, typer.Option(help=_KINDS)],
    text: Annotated[str | None, typer.Argument(help="What to remember. Default: stdin.")] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", "--topic", help="A topic. Repeat it for several.")
    ] = None,
    to: Annotated[str, text_option("Whom a handoff is for. Default: anyone.")] = "",
    task: Annotated[str, text_option("The task that is handed over.")] = "",
    findings: Annotated[str, text_option("What was found so far.")] = "",
    next_step: Annotated[str, typer.Option("--next", help="The recommended next step.")] = "",
    redact: Redact = False,
) -> Reply:
    """Record a memory."""
    return recorded_reply(
        remembering.add_memory(
            session.corpus,
            session.agent,
            kind,
            session.read_stdin("memory") if text is None else text,
            tags=tags or (),
            to=to,
            task=task,
            findings=findings,
            next_step=next_step,
            redact=redact,
        )
    )


def list_memories(
    session: Session,
    kind: Annotated[str | None, typer.Option(help=_KINDS)] = None,
    tag: Annotated[str | None, typer.Option("--tag", "--topic", help="Only this topic.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d", "%Y/%m/%d"], help="From this day (UTC).")
    ] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only open handoffs.")] = False,
) -> Reply:
    """List memories, oldest first. With --agent: what it wrote, and what was handed to it."""
    day = since.date().isoformat() if since else None
    found = remembering.memories(
        session.corpus, agent=session.named_agent, kind=kind, tag=tag, since=day
    )
    found = [memory for memory in found if memory.open or not only_open]
    lines = [line for memory in found for line in _memory_lines(memory)]
    return Reply({"memories": found}, lines or ["No memories fit."])


def _memory_lines(memory: remembering.Memory) -> Iterator[Line]:
    facts = [memory.id, memory.at[:16].replace("T", " "), f"UNREVIEWED, from {memory.agent}"]
    if memory.kind == "handoff":
        facts.append(f"to {memory.to or 'anyone'}, {'open' if memory.open else 'done'}")
    yield Styled(" | ".join([*facts, *memory.tags]), "strong")
    texts = {
        "Text": memory.text,
        "Task": memory.task,
        "Findings": memory.findings,
        "Next": memory.next,
    }
    for label, text in texts.items():
        yield from quoted(label, text)


def done(session: Session, name: RecordId) -> Reply:
    """Close a handoff."""
    return recorded_reply(remembering.finish_handoff(session.corpus, session.agent, name), "Closed")
