"""propose, retract, intake and purge: the commands that go through the outbox."""

from typing import Annotated

import typer

from lessonbook.actions import deciding, proposing
from lessonbook.actions import intake as notes
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Direct, RecordId, Redact, Session, Why, text_option
from lessonbook.review.forms import Note

_STATES = {
    "queued": "Queued {}. The next `lessons sync` sends it.",
    "sent": "Sent {} for review. `lessons status` shows what becomes of it.",
    "published": "Published {}.",
}


def proposed_reply(proposed: proposing.Proposed) -> Reply:
    alike = [f"It resembles {each.id}; the reviewer will see that." for each in proposed.duplicates]
    return Reply(proposed, [*_state_lines(proposed.proposal, proposed.state, proposed.url), *alike])


def _state_lines(id: str, state: str, url: str | None) -> list[str]:
    line = _STATES.get(state, "{} was dealt with already. See `lessons status`.").format(id)
    return [line, url] if url else [line]


def propose(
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
        proposing.propose(
            session.corpus,
            files,
            session.agent,
            why=why,
            direct=direct,
            redact=redact,
            allow_duplicate=allow_duplicate,
        )
    )


def retract(
    session: Session, name: RecordId, why: Why, direct: Direct = False, redact: Redact = False
) -> Reply:
    """Propose that a lesson be withdrawn."""
    corpus, agent = session.corpus, session.agent
    return proposed_reply(proposing.retract(corpus, name, why, agent, direct=direct, redact=redact))


def intake(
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
    told = "\n\n".join(filter(None, [text, problem]))
    note = Note(told, kind, error, what_tried, fix, verification, lesson, source)
    filed = notes.file_note(session.corpus, session.agent, note, redact=redact)
    return Reply(filed, _state_lines(filed.note, filed.state, filed.url))


def purge(
    session: Session,
    event: Annotated[str, typer.Argument(help="The id of an event, a mistake or a memory.")],
    why: Why = "",
) -> Reply:
    """Remove an event from every node and from the journal's history. For maintainers only."""
    purged = deciding.purge(session.corpus, session.agent, event, why)
    when = "" if purged.state == "published" else " once `lessons sync` has sent the tombstone"
    return Reply(
        purged,
        [
            f"Purged {purged.event}. Other nodes drop it at their next sync{when}.",
            "If it held a secret, revoke that: copies may exist.",
        ],
    )
