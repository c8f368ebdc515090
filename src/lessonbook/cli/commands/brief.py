from typing import Annotated

import typer

from lessonbook.actions.brief import DEFAULT_BUDGET
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    budget: Annotated[int, typer.Option(help="The most characters.")] = DEFAULT_BUDGET,
) -> Reply:
    """Show news of reviews, your handoffs and recent work, new decisions and divergences."""
    found = session.api.brief(budget)
    as_of = ", as of the last sync" if session.corpus.is_shared else ""
    return Reply(found, [found.text or f"Nothing waits for {session.agent}{as_of}."])
