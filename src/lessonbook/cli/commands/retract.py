from lessonbook.cli.commands.propose import proposed_reply
from lessonbook.cli.options import Direct, RecordId, Redact, Why
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session, name: RecordId, why: Why, direct: Direct = False, redact: Redact = False
) -> Reply:
    """Propose that a lesson be withdrawn."""
    return proposed_reply(session.api.retract(name, why, direct=direct, redact=redact))
