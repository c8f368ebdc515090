from typing import Annotated

import typer

from lessonbook.cli.commands.confirm import recorded_reply
from lessonbook.cli.options import RecordId, Redact, Remark
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    name: RecordId,
    reason: Annotated[str, typer.Option(help="wrong, stale or duplicate.")],
    note: Remark = "",
    redact: Redact = False,
) -> Reply:
    """Say that a lesson is wrong, stale or a duplicate."""
    return recorded_reply(session.api.flag(name, reason, note=note, redact=redact), "Flagged")
