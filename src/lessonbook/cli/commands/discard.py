from lessonbook.cli.options import RecordId
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(session: Session, name: RecordId) -> Reply:
    """Delete one of your drafts, and its proposal if that is still queued."""
    draft = session.api.discard(name)
    return Reply(draft, [f"Deleted the draft {draft.id}."])
