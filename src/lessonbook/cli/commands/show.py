from typing import Annotated

import typer

from lessonbook.actions.show import Shown
from lessonbook.cli.commands.search import standing_facts
from lessonbook.cli.options import RecordId
from lessonbook.cli.output import Reply, Styled
from lessonbook.cli.session import Session
from lessonbook.records.risky_advice import risk_warning


def command(
    session: Session,
    name: RecordId,
    history: Annotated[
        bool,
        typer.Option(
            "--history", help="Print its flags, confirmations, readers and versions instead."
        ),
    ] = False,
) -> Reply:
    """Print one record whole, or with ID#ANCHOR one topic of a page."""
    if not history:
        return shown_reply(session.api.show(name))
    from lessonbook.cli.history_text import history_lines  # it loads git and YAML

    past = session.api.show(name, history=True)
    return Reply(past, [*_heading(past), *history_lines(past)])


def shown_reply(shown: Shown) -> Reply:
    risks = [Styled(risk_warning(shown.risks), "caution")] if shown.risks else []
    return Reply(shown, [*_heading(shown), *risks, "", shown.body])


def _heading(shown: Shown) -> list[Styled]:
    facts = [
        f"{shown.id}#{shown.anchor}" if shown.anchor else shown.id,
        *standing_facts(shown),
        *([f"tags: {', '.join(shown.tags)}"] if shown.tags else []),
    ]
    return [Styled(shown.title, "strong"), Styled(" | ".join(facts), "faint")]
