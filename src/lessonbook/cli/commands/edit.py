from lessonbook.actions.editor import type_edit
from lessonbook.cli.commands.new import draft_reply
from lessonbook.cli.options import Errors, LessonTags, RecordId, Redact, Symptoms, UseEditor
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    name: RecordId,
    editor: UseEditor = False,
    redact: Redact = False,
    errors: Errors = None,
    symptoms: Symptoms = None,
    tags: LessonTags = None,
) -> Reply:
    """Make a draft of a published record. Proposing it cannot undo a newer change."""
    more = {"errors": errors or (), "symptoms": symptoms or (), "tags": tags or ()}
    draft = session.api.edit(name, **more, redact=redact)
    if editor or (session.interactive and not any(more.values())):
        draft = type_edit(session.corpus, draft, redact=redact)
    return draft_reply(draft)
