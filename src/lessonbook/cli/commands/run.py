import os
import shlex
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Annotated

import typer

from lessonbook.cli.commands.preflight import warning_lines
from lessonbook.cli.output import Line, Styled, say
from lessonbook.cli.session import Session, failure
from lessonbook.journal.stored import timestamp


def command(
    session: Session,
    command: Annotated[list[str], typer.Argument(help="The command and its arguments, after --.")],
) -> None:
    """Run a command unchanged, with a warning before it and the lesson if it fails."""
    from lessonbook.advice.adviser import Adviser, Conversation
    from lessonbook.cli.commands.search import hit_lines
    from lessonbook.shell.process import is_failure, run_through

    def lesson_lines() -> Iterator[Line]:
        # Nothing says which runs belong together, so one agent's day counts as a conversation.
        day = Conversation(f"{session.agent} {timestamp()[:10]}")
        adviser = Adviser(session.corpus, session.agent, day, via="run")
        if hit := adviser.explain(shlex.join(command), printed):
            yield Styled("\nlessons: this failure is known.", "good")
            yield from hit_lines(hit)

    _advise(lambda: warning_lines(session.api.preflight(shlex.join(command))))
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
