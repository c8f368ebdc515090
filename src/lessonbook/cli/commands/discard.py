from typing import Annotated

import typer

from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session

_DONE = {
    "deleted": "Deleted the draft {}.",
    "withdrawn": "Withdrew the proposal {}.",
    "queued": "The next `lessons sync` withdraws the proposal {}.",
}


def command(
    session: Session,
    name: Annotated[
        str, typer.Argument(metavar="ID", help="A draft or a proposal: its id, or a unique ending.")
    ],
) -> Reply:
    """Delete one of your drafts, or withdraw one of your proposals."""
    done = session.api.discard(name)
    return Reply(done, [_DONE[done.state].format(done.id)])
