"""preflight and run."""

import os
import shlex
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated

import typer

from lessonbook.actions import preflight as advice
from lessonbook.cli.output import Line, Reply, Styled, say
from lessonbook.cli.session import Session, failure


def preflight(
    session: Session,
    command: Annotated[list[str], typer.Argument(help="The command line, in quotes or after --.")],
) -> Reply:
    """Ask what went wrong with this command before. Exit 1 means warnings."""
    line = command[0] if len(command) == 1 else shlex.join(command)
    warnings = advice.preflight(session.corpus, line)
    lines = list(_warning_lines(warnings)) or ["No known warning."]
    return Reply({"warnings": warnings}, lines, int(bool(warnings)))


def _warning_lines(warnings: Sequence[advice.PreflightWarning]) -> Iterator[Line]:
    for warning in warnings:
        yield Styled(warning.check, "caution")
        if warning.reviewed:
            yield Styled(f"   {warning.id} | reviewed | before `{warning.trigger}`", "faint")
        else:
            yield from [f"   > {warning.solution}"] * (warning.solution not in warning.check)
            yield Styled(f"   {warning.id} | UNREVIEWED, from {warning.author}", "faint")


def run(
    session: Session,
    command: Annotated[list[str], typer.Argument(help="The command and its arguments, after --.")],
) -> None:
    """Run a command unchanged, with a warning before it and the lesson if it fails."""
    from lessonbook.actions.process import is_failure, run_through
    from lessonbook.actions.running import explain_failure
    from lessonbook.cli.finding import hit_lines

    def lesson_lines() -> Iterator[Line]:
        if hit := explain_failure(session.corpus, session.agent, command, printed):
            yield Styled("\nlessons: this failure is known.", "good")
            yield from hit_lines(hit)

    _advise(lambda: _warning_lines(advice.preflight(session.corpus, shlex.join(command))))
    code, printed = run_through(command)
    if is_failure(code):
        _advise(lesson_lines)
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    raise typer.Exit(code)


def _advise(lines: Callable[[], Iterable[Line]]) -> None:
    """Nothing that goes wrong with the corpus may change how the command runs."""
    with suppress(OSError):
        try:
            say(lines(), err=True)
        except Exception as error:
            say([f"lessons: {failure(error).data['error']}"], err=True)
