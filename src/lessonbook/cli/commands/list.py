from collections.abc import Sequence
from typing import Annotated

import typer

from lessonbook.actions.show import HardToFind, Listed
from lessonbook.cli.options import OnlyDomain, Tags
from lessonbook.cli.output import Reply, count, table
from lessonbook.cli.session import Session


def command(
    session: Session,
    domain: OnlyDomain = None,
    tags: Tags = None,
    include_hidden: Annotated[
        bool, typer.Option("--all", help="Include archived, retracted and superseded lessons.")
    ] = False,
    hard_to_find: Annotated[
        bool, typer.Option("--hard-to-find", help="Only those that lack errors or symptoms.")
    ] = False,
) -> Reply:
    """List the lessons, and your drafts."""
    if hard_to_find:
        return _hard_to_find_reply(
            session.api.list(domain=domain, tags=tags or (), hard_to_find=True)
        )
    found = session.api.list(domain=domain, tags=tags or (), include_hidden=include_hidden)

    def mark(lesson: Listed) -> str:
        state = lesson.status if lesson.reviewed else "unreviewed draft"
        return "" if state == "published" else f" [{state}]"

    nothing = "No lesson fits these filters." if domain or tags else "The corpus is empty."
    rows = table([(lesson.id, lesson.title + mark(lesson)) for lesson in found])
    warnings = [] if found else [f"{nothing} Write one with `lessons new`."]
    return Reply({"lessons": found, "warnings": warnings}, rows)


def _hard_to_find_reply(found: Sequence[Listed]) -> Reply:
    lines = []
    for lesson in found:
        assert isinstance(lesson, HardToFind)
        lines += [f"{lesson.id}  {lesson.title}", f"   {lesson.why}"]
    last = (
        f"{count(len(found), 'lesson')}. For each: lessons edit ID --error … --symptom … --tag …\n"
        "Then send them together: lessons propose ID ID …"
    )
    return Reply(
        {"lessons": found, "warnings": []}, [*lines, last] if found else ["None is hard to find."]
    )
