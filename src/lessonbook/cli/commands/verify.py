from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.cli.options import RecordId
from lessonbook.cli.output import Line, Reply, Styled, quoted, say
from lessonbook.cli.session import Session
from lessonbook.hub.verify import DEFAULT_SECONDS, Plan, plan_verification, verify


def command(
    session: Session,
    name: RecordId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run them without asking.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The limit for all commands together.")
    ] = DEFAULT_SECONDS,
) -> Reply:
    """Show a lesson's verification commands, run them here, and record how they ended."""
    plan = plan_verification(session.corpus, name)
    if not session.as_json:
        say(_plan_lines(plan))
    if not yes and not (session.interactive and typer.confirm("Run this here, as you?")):
        error = "Nothing was run. Read the commands, then agree to them with --yes."
        shown = {"id": plan.record.id, "commands": plan.commands, "risks": plan.risks}
        return Reply({"error": error, **shown, "warnings": plan.warnings}, code=2)
    done = verify(session.corpus, session.agent, plan, timeout)
    failed = (
        f"Stopped after {timeout:g} s." if done.timed_out else f"Failed: exit {done.exit_code}."
    )
    last = Styled("Passed.", "good") if done.passed else Styled(failed, "bad")
    return Reply(done, [*quoted("Output", done.output), last], int(not done.passed))


def _plan_lines(plan: Plan) -> Iterator[Line]:
    yield Styled(f"{plan.record.id}: {plan.record.title}", "strong")
    for script in plan.commands:
        yield from quoted("Commands", script)
    for risk in plan.risks:
        yield Styled(f"Risky command, {risk.why}: {risk.command}", "caution")
