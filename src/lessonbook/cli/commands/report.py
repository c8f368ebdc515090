from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from lessonbook.cli.output import Line, Reply, Styled, as_dict, table
from lessonbook.cli.session import Session
from lessonbook.hub.report import sections, wording
from lessonbook.hub.report.digest import DIGEST_DAYS, render_digest
from lessonbook.hub.report.figures import Report, measure
from lessonbook.hub.report.page import render_page
from lessonbook.hub.report.period import Period
from lessonbook.text import one_line

_CELL_WIDTH = 64


def _day_option(help: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d", "%Y/%m/%d"], metavar="YYYY-MM-DD", help=help)


def command(
    session: Session,
    since: Annotated[datetime | None, _day_option("From this day (UTC).")] = None,
    until: Annotated[datetime | None, _day_option("Up to and including this day.")] = None,
    markdown: Annotated[
        bool,
        typer.Option(
            "--markdown", help=f"Print the digest. Default period: the last {DIGEST_DAYS} days."
        ),
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
) -> Reply:
    """Show whether agents still repeat mistakes, what they use, and what needs attention."""
    first, last = (moment.date() if moment else None for moment in (since, until))
    found = measure(session.corpus, Period.between(first, last, DIGEST_DAYS if markdown else None))
    data = as_dict(found)
    if html:
        html.write_bytes(render_page(found).encode(errors="replace"))
        data["html"] = str(html.absolute())
    if markdown:
        data["markdown"] = render_digest(found)
        return Reply(data, [data["markdown"]])
    return Reply(data, [f"Wrote {html}."] if html else _lines(found))


def _lines(found: Report) -> Iterator[Line]:
    yield Styled(f"Lessons report: {one_line(found.name)}, {wording.period(found)}\n", "strong")
    yield from table([(each.label, each.value, each.detail) for each in sections.headlines(found)])
    for each in (
        *sections.by_agent(found),
        *sections.lesson_use(found),
        *sections.attention(found),
    ):
        yield Styled(f"\n{each.title}", "strong")
        if each.rows:
            head, *rows = (f"  {line}" for line in table(_aligned(each)))
            yield Styled(head, "faint")
            yield from rows
        if each.note:
            yield Styled(f"  {each.note}", "faint")
    yield Styled(f"\n{wording.scope(found)}", "faint")


def _aligned(section: sections.Table) -> list[list[str]]:
    rows = [
        [*(one_line(cell, _CELL_WIDTH) for cell in cells), last]
        for *cells, last in (section.head, *section.rows)
    ]
    for column in section.numeric:
        width = max(len(row[column]) for row in rows)
        for row in rows:
            row[column] = row[column].rjust(width)
    return rows
