from typing import Annotated

from lessonbook.cli.commands.confirm import recorded_reply
from lessonbook.cli.options import Redact, Tags, text_option
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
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
    told = {"command": command, "error": error, "lesson": lesson, "solution": solution}
    return recorded_reply(
        session.api.mistake(**told, type=type, severity=severity, tags=tags or (), redact=redact)
    )
