from typing import Annotated

import typer

from lessonbook.actions.show import Listed
from lessonbook.cli.options import OnlyDomain, Tags
from lessonbook.cli.output import Reply, table
from lessonbook.cli.session import Session


def command(
    session: Session,
    domain: OnlyDomain = None,
    tags: Tags = None,
    include_hidden: Annotated[
        bool, typer.Option("--all", help="Include archived, retracted and superseded lessons.")
    ] = False,
) -> Reply:
    """List the lessons, and your drafts."""
    found = session.api.list(domain=domain, tags=tags or (), include_hidden=include_hidden)

    def mark(lesson: Listed) -> str:
        state = lesson.status if lesson.reviewed else "unreviewed draft"
        return "" if state == "published" else f" [{state}]"

    nothing = "No lesson fits these filters." if domain or tags else "The corpus is empty."
    rows = table([(lesson.id, lesson.title + mark(lesson)) for lesson in found])
    warnings = [] if found else [f"{nothing} Write one with `lessons new`."]
    return Reply({"lessons": found, "warnings": warnings}, rows)
