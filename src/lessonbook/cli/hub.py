"""harvest, curate and verify."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.cli.output import Line, Reply, Styled, count, quoted, say
from lessonbook.cli.session import RecordId, Session
from lessonbook.hub import curate as curating
from lessonbook.hub import harvest as harvesting
from lessonbook.hub import verify as verifying


def harvest(
    session: Session,
    host: Annotated[str, typer.Option(help="claude-code, codex, hermes, openclaw or gemini.")],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Files or folders. Default: the host's own."),
    ] = None,
    projects: Annotated[
        list[Path] | None,
        typer.Option("--project", help="Take only what ran in this folder. Needed without PATH."),
    ] = None,
) -> Reply:
    """Record the usage, mistakes and procedures in agents' transcripts."""
    new = harvesting.harvest(session.corpus, session.agent, host, paths or (), projects or ())
    tokens = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in new.tokens.items())
    lines = [
        f"New in {count(new.transcripts, 'transcript')}: {count(new.commands, 'command')}, "
        f"{count(new.failures, 'failure')}, {count(new.mistakes, 'mistake')}, "
        f"{count(new.calls, 'model call')}.",
        f"Tokens: {tokens}.",
        *(f"Draft {draft.id}: {draft.path}" for draft in new.skills),
    ]
    return Reply(new, lines)


def curate(
    session: Session,
    limit: Annotated[int, typer.Option(help="The most proposals.")] = curating.DEFAULT_LIMIT,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show them; propose none.")] = False,
) -> Reply:
    """Sync, and propose the lessons and changes that the journal calls for."""
    done = curating.curate(session.corpus, session.agent, limit, dry_run=dry_run)
    return Reply(done, _curation_lines(done))


def _curation_lines(done: curating.Curation) -> Iterator[Line]:
    for each in done.proposals:
        yield Styled(each.title, "strong")
        yield "   " + " | ".join(filter(None, [each.id, each.state, each.url]))
        yield from quoted("Evidence", each.evidence if each.state == "planned" else "")
    if done.more:
        yield "More are waiting. Curate again, or raise --limit."
    elif not done.proposals:
        yield "There is nothing new to propose."


def verify(
    session: Session,
    name: RecordId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run them without asking.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The limit for all commands together.")
    ] = verifying.DEFAULT_SECONDS,
) -> Reply:
    """Show a lesson's verification commands, run them here, and record how they ended."""
    plan = verifying.plan(session.corpus, name)
    if not session.as_json:
        say(_plan_lines(plan))
    if not yes and not (session.interactive and typer.confirm("Run this here, as you?")):
        error = "Nothing was run. Read the commands, then agree to them with --yes."
        shown = {"id": plan.record.id, "commands": plan.commands, "risks": plan.risks}
        return Reply({"error": error, **shown, "warnings": plan.warnings}, code=2)
    done = verifying.verify(session.corpus, session.agent, plan, timeout)
    failed = (
        f"Stopped after {timeout:g} s." if done.timed_out else f"Failed: exit {done.exit_code}."
    )
    last = Styled("Passed.", "good") if done.passed else Styled(failed, "bad")
    return Reply(done, [*quoted("Output", done.output), last], int(not done.passed))


def _plan_lines(plan: verifying.Plan) -> Iterator[Line]:
    yield Styled(f"{plan.record.id}: {plan.record.title}", "strong")
    for script in plan.commands:
        yield from quoted("Commands", script)
    for risk in plan.risks:
        yield Styled(f"Risky command, {risk.why}: {risk.command}", "caution")
