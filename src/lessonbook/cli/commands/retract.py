from lessonbook.cli.commands.propose import proposed_reply
from lessonbook.cli.history_text import reader_lines
from lessonbook.cli.options import Direct, RecordId, Redact, Why
from lessonbook.cli.output import Reply, Styled
from lessonbook.cli.session import Session


def command(
    session: Session, name: RecordId, why: Why, direct: Direct = False, redact: Redact = False
) -> Reply:
    """Propose that a lesson be withdrawn, and list who was served it."""
    done = session.api.retract(name, why, direct=direct, redact=redact)
    gaps = (Styled(gap, "faint") for gap in done.gaps)
    return Reply(done, [*proposed_reply(done).lines, "", *reader_lines(done.served), *gaps])
