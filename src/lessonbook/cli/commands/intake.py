from typing import Annotated

import typer

from lessonbook.cli.commands.propose import state_lines
from lessonbook.cli.options import Redact, text_option
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    text: Annotated[str, typer.Argument(help="The problem; the same as --problem.")] = "",
    problem: Annotated[str, text_option("What failed, in a sentence.")] = "",
    error: Annotated[str, text_option("The message, letter for letter.")] = "",
    what_tried: Annotated[str, text_option("What did not help.")] = "",
    fix: Annotated[str, typer.Option("--solution", "--fix", help="What helped, if anything.")] = "",
    verification: Annotated[str, text_option("How you saw that it worked.")] = "",
    kind: Annotated[str, text_option("Such as: missing lesson, wrong lesson, stale lesson.")] = "",
    lesson: Annotated[str, text_option("The id of the lesson that it concerns.")] = "",
    source: Annotated[str, text_option("Whom to credit. Default: the agent.")] = "",
    redact: Redact = False,
) -> Reply:
    """File a short failure note, for a maintainer to make a lesson of."""
    filed = session.api.intake(
        "\n\n".join(filter(None, [text, problem])),
        error=error,
        what_tried=what_tried,
        solution=fix,
        verification=verification,
        kind=kind,
        lesson=lesson,
        source=source,
        redact=redact,
    )
    return Reply(filed, state_lines(filed.note, filed.state, filed.url))
