from typing import Annotated

import typer

from lessonbook.actions.new import Written
from lessonbook.actions.propose import Proposed
from lessonbook.cli.options import Direct, Redact, Why
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session

_STATES = {
    "queued": "Queued {}. The next `lessons sync` sends it.",
    "sent": "Sent {} for review. `lessons status` shows what becomes of it.",
    "published": "Published {}.",
}


def command(
    session: Session,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files, skill folders or ids of drafts.")
    ],
    why: Why = "",
    direct: Direct = False,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Send it although it resembles another.")
    ] = False,
    redact: Redact = False,
) -> Reply:
    """Send drafts for review. Offline, they wait for the next sync."""
    return proposed_reply(
        session.api.propose(
            *files, why=why, direct=direct, allow_duplicate=allow_duplicate, redact=redact
        )
    )


def proposed_reply(proposed: Proposed | Written) -> Reply:
    alike = [f"It resembles {each.id}; the reviewer will see that." for each in proposed.duplicates]
    return Reply(
        proposed, [*state_lines(proposed.proposal or "", proposed.state, proposed.url), *alike]
    )


def state_lines(id: str, state: str, url: str | None) -> list[str]:
    line = _STATES.get(state, "{} was dealt with already. See `lessons status`.").format(id)
    return [line, url] if url else [line]
