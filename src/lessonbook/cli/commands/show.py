from lessonbook.actions.show import Shown
from lessonbook.cli.commands.search import standing_facts
from lessonbook.cli.options import RecordId
from lessonbook.cli.output import Reply, Styled
from lessonbook.cli.session import Session


def command(session: Session, name: RecordId) -> Reply:
    """Print one record whole, or with ID#ANCHOR one topic of a page."""
    return shown_reply(session.api.show(name))


def shown_reply(shown: Shown) -> Reply:
    facts = [
        f"{shown.id}#{shown.anchor}" if shown.anchor else shown.id,
        *standing_facts(shown),
        *([f"tags: {', '.join(shown.tags)}"] if shown.tags else []),
    ]
    return Reply(
        shown, [Styled(shown.title, "strong"), Styled(" | ".join(facts), "faint"), "", shown.body]
    )
