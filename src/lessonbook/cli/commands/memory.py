"""Keep summaries, decisions and handoffs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

import typer

from lessonbook.actions.memory import Memory
from lessonbook.cli.commands.confirm import recorded_reply
from lessonbook.cli.options import RecordId, Redact, text_option
from lessonbook.cli.output import Line, Reply, Styled, quoted
from lessonbook.cli.session import Session

_KINDS = "segment, summary, decision or handoff."


def memory_add(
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
    text = session.read_stdin("memory") if text is None else text
    handoff = {"to": to, "task": task, "findings": findings, "next_step": next_step}
    return recorded_reply(
        session.api.memory_add(kind, text, **handoff, tags=tags or (), redact=redact)
    )


def memory_list(
    session: Session,
    kind: Annotated[str | None, typer.Option(help=_KINDS)] = None,
    tag: Annotated[str | None, typer.Option("--tag", "--topic", help="Only this topic.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d", "%Y/%m/%d"], help="From this day (UTC).")
    ] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only open handoffs.")] = False,
) -> Reply:
    """List memories, oldest first. With --agent: what it wrote, and what was handed to it."""
    found = session.api.memory_list(
        agent=session.named_agent, kind=kind, tag=tag, since=since, only_open=only_open
    )
    lines = [line for memory in found for line in _memory_lines(memory)]
    return Reply({"memories": found}, lines or ["No memories fit."])


def _memory_lines(memory: Memory) -> Iterator[Line]:
    facts = [memory.id, memory.at[:16].replace("T", " "), f"UNREVIEWED, from {memory.agent}"]
    if memory.project:
        facts.append(f"in {memory.project}")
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


def memory_done(session: Session, name: RecordId) -> Reply:
    """Close a handoff."""
    return recorded_reply(session.api.memory_done(name), "Closed")


SUBCOMMANDS = (memory_add, memory_list, memory_done)
