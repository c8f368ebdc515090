from typing import Annotated

import typer

from lessonbook.actions.purge import purge
from lessonbook.cli.options import Why
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    event: Annotated[str, typer.Argument(help="The id of an event, a mistake or a memory.")],
    why: Why = "",
) -> Reply:
    """Remove an event from every node and from the journal's history. For maintainers only."""
    purged = purge(session.corpus, session.agent, event, why)
    when = "" if purged.state == "published" else " once `lessons sync` has sent the tombstone"
    return Reply(
        purged,
        [
            f"Purged {purged.event}. Other nodes drop it at their next sync{when}.",
            "If it held a secret, revoke that: copies may exist.",
        ],
    )
