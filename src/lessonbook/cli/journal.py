"""confirm, flag, mistake, brief and gaps."""

from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.actions import overview, remembering
from lessonbook.cli.output import Line, Reply, Styled, count
from lessonbook.cli.session import RecordId, Redact, Session, Tags, text_option
from lessonbook.journal.evidence import CONFIRMED, FLAG_REASONS

Remark = Annotated[str, typer.Option("--why", "--note", help="What happened.", show_default=False)]


def recorded_reply(recorded: remembering.Recorded, what: str = "Recorded") -> Reply:
    fate = "Others see it after the next sync." if recorded.shared else "It stays on this machine."
    return Reply(recorded, [f"{what} {recorded.id}. {fate}"])


def confirm(session: Session, name: RecordId, note: Remark = "", redact: Redact = False) -> Reply:
    """Say that a lesson worked for you."""
    corpus, agent = session.corpus, session.agent
    given = remembering.give_feedback(corpus, agent, name, CONFIRMED, note, redact=redact)
    return recorded_reply(given, "Confirmed")


def flag(
    session: Session,
    name: RecordId,
    reason: Annotated[str, typer.Option(help="wrong, stale or duplicate.")],
    note: Remark = "",
    redact: Redact = False,
) -> Reply:
    """Say that a lesson is wrong, stale or a duplicate."""
    corpus, reason = session.corpus, remembering.one_of(reason, FLAG_REASONS, "reason")
    given = remembering.give_feedback(corpus, session.agent, name, reason, note, redact=redact)
    return recorded_reply(given, "Flagged")


def mistake(
    session: Session,
    command: Annotated[str, text_option("The command that failed.")] = "",
    error: Annotated[str, text_option("What it printed.")] = "",
    lesson: Annotated[str, text_option("What to remember next time.")] = "",
    solution: Annotated[str, text_option("What fixed it.")] = "",
    type: Annotated[str, text_option("The kind of mistake, in a word.")] = "",
    severity: Annotated[str, text_option("low, medium, high or critical.")] = "",
    tags: Tags = None,
    redact: Redact = False,
) -> Reply:
    """Record a mistake, so that others are warned before the same command."""
    return recorded_reply(
        remembering.record_mistake(
            session.corpus,
            session.agent,
            command=command,
            error=error,
            lesson=lesson,
            solution=solution,
            type=type,
            severity=severity,
            tags=tags or (),
            redact=redact,
        )
    )


def brief(
    session: Session,
    budget: Annotated[int, typer.Option(help="The most characters.")] = overview.DEFAULT_BUDGET,
) -> Reply:
    """Show your open handoffs and recent work, new decisions and open divergences."""
    found = overview.brief(session.corpus, session.agent, budget)
    return Reply(found, [found.text or f"Nothing waits for {session.agent}."])


def gaps(session: Session) -> Reply:
    """List what the fleet does not know: repeated misses, divergences and weak claims."""
    found = overview.gaps(session.corpus)
    return Reply(found, list(_gap_lines(found)) or ["No gaps are known."])


def _gap_lines(found: overview.Gaps) -> Iterator[Line]:
    if found.misses:
        yield Styled("Failures that keep finding no lesson (unreviewed):", "strong")
    for miss in found.misses:
        yield f"  {miss.count} times, {count(len(miss.agents), 'agent')}: {miss.error}"
    for heading, groups in {
        "Open divergences": found.divergences,
        "Weak claims": found.weak_claims,
    }.items():
        if groups:
            yield Styled(f"{heading} (unreviewed):", "strong")
            yield from (f"  {group.key}: {overview.describe(group)}" for group in groups)
