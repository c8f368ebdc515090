from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessonbook.cli.options import Host, Remove
from lessonbook.cli.output import Line, Reply, Styled, count, say
from lessonbook.cli.session import Session

if TYPE_CHECKING:
    from lessonbook.hosts.install import Plan


def command(
    session: Session,
    host: Host,
    harvest: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Harvest this project's transcripts. Repeat for several."),
    ] = None,
    remove: Remove = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> Reply:
    """Give an agent host the MCP server, a skill and hooks for this corpus."""
    from lessonbook.hosts.install import apply_install, plan_install

    plan = plan_install(
        host,
        corpus=None if remove else session.corpus.chosen_root(),
        agent=session.named_agent,
        harvest=harvest or (),
        remove=remove,
    )
    if not session.as_json:
        say(_diff_lines(plan))
    if not dry_run:
        if plan.changes and session.interactive and not yes:
            typer.confirm("Make these changes?", default=True, abort=True)
        apply_install(plan)
    data = {
        "host": plan.host,
        "agent": plan.agent,
        "applied": not dry_run,
        "changes": [
            {"path": str(c.path), "action": c.action, "diff": c.diff} for c in plan.changes
        ],
        "notes": plan.notes,
    }
    return Reply(data, [_summary(plan, remove, dry_run), *plan.notes])


def _diff_lines(plan: "Plan") -> Iterator[Line]:
    for change in plan.changes:
        yield Styled(f"{change.action} {change.path}", "strong")
        for line in change.diff.splitlines():
            yield Styled(f"  {line}", "added" if line.startswith("+") else "bad")


def _summary(plan: "Plan", remove: bool, dry_run: bool) -> str:
    if not plan.changes:
        return f"Nothing to change: lessons is {'not' if remove else 'already'} in {plan.host}."
    if dry_run:
        return (
            f"Nothing was changed. Without --dry-run, {count(len(plan.changes), 'file')} would be."
        )
    if remove:
        return f"Removed lessons from {plan.host}."
    return f"Installed in {plan.host}, as the agent {plan.agent}. It starts with the next session."
