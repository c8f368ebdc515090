from lessonbook.actions.recorded import Recorded
from lessonbook.cli.options import RecordId, Redact, Remark
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(session: Session, name: RecordId, note: Remark = "", redact: Redact = False) -> Reply:
    """Say that a lesson worked for you."""
    return recorded_reply(session.api.confirm(name, note=note, redact=redact), "Confirmed")


def recorded_reply(recorded: Recorded, what: str = "Recorded") -> Reply:
    fate = "It is sent in the background." if recorded.shared else "It stays on this machine."
    return Reply(recorded, [f"{what} {recorded.id}. {fate}"])
