from lessonbook.actions.editor import type_edit
from lessonbook.cli.commands.new import draft_reply
from lessonbook.cli.options import RecordId, Redact, UseEditor
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session, name: RecordId, editor: UseEditor = False, redact: Redact = False
) -> Reply:
    """Make a draft of a published record. Proposing it cannot undo a newer change."""
    draft = session.api.edit(name)
    if editor or session.interactive:
        draft = type_edit(session.corpus, draft, redact=redact)
    return draft_reply(draft)
