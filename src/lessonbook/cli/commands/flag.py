from typing import Annotated

import typer

from lessonbook.cli.commands.confirm import recorded_reply
from lessonbook.cli.options import RecordId, Redact, Remark
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    name: RecordId,
    reason: Annotated[
        str, typer.Option(help="wrong, stale, duplicate, or unrelated: not for this failure.")
    ],
    note: Remark = "",
    redact: Redact = False,
) -> Reply:
    """Say that a lesson is wrong, stale, a duplicate, or not for the failure that showed it."""
    return recorded_reply(session.api.flag(name, reason, note=note, redact=redact), "Flagged")
