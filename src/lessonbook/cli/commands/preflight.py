import shlex
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from lessonbook.actions.preflight import PreflightWarning
from lessonbook.cli.output import Line, Reply, Styled
from lessonbook.cli.session import Session


def command(
    session: Session,
    command: Annotated[list[str], typer.Argument(help="The command line, in quotes or after --.")],
) -> Reply:
    """Ask what went wrong with this command before. Exit 1 means warnings."""
    line = command[0] if len(command) == 1 else shlex.join(command)
    warnings = session.api.preflight(line)
    lines = list(warning_lines(warnings)) or ["No known warning."]
    return Reply({"warnings": warnings}, lines, int(bool(warnings)))


def warning_lines(warnings: Sequence[PreflightWarning]) -> Iterator[Line]:
    for warning in warnings:
        yield Styled(warning.check, "caution")
        if warning.reviewed:
            yield Styled(f"   {warning.id} | reviewed | before `{warning.trigger}`", "faint")
        else:
            if warning.solution not in warning.check:
                yield f"   > {warning.solution}"
            yield Styled(f"   {warning.id} | UNREVIEWED, from {warning.author}", "faint")
