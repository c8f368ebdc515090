"""The commands that measure: `report` for the fleet or one agent, and `eval` for search."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lessonbook.cli.options import flag
from lessonbook.cli.output import Line, Reply, Styled, as_dict, count, table
from lessonbook.cli.session import Session
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.project import Project
from lessonbook.report import sections
from lessonbook.report.about import about as about_agent
from lessonbook.report.figures import Period, Report, measure
from lessonbook.report.page import render
from lessonbook.search.evaluation import Evaluation, evaluate
from lessonbook.search.results import Engine
from lessonbook.text import one_line

_DIGEST_DAYS = 7
_CELL_WIDTH = 64
_LINE_WIDTH = 110
_DAY = {"formats": ["%Y-%m-%d", "%Y/%m/%d"], "metavar": "YYYY-MM-DD"}
_UNTIL = flag("--until", "Up to and including this day.", **_DAY)
_MARKDOWN = flag("--markdown", f"Print the digest. Default period: the last {_DIGEST_DAYS} days.")
_HTML = flag("--html", "Write one self-contained page.", metavar="FILE")
_SITE = flag("--site", "Write a static site of the published lessons.", metavar="DIR")
_ABOUT = flag("--about", "Show what steered this agent.", metavar="AGENT")


def report_command(
    session: Session,
    since: Annotated[datetime | None, flag("--since", "From this day (UTC).", **_DAY)] = None,
    until: Annotated[datetime | None, _UNTIL] = None,
    markdown: Annotated[bool, _MARKDOWN] = False,
    html: Annotated[Path | None, _HTML] = None,
    site: Annotated[Path | None, _SITE] = None,
    about: Annotated[str | None, _ABOUT] = None,
) -> Reply:
    """Show whether lessons keep failures away, what waits, and what agents use."""
    corpus = session.corpus
    first, last = (moment.date() if moment else None for moment in (since, until))
    period = Period.between(first, last, _DIGEST_DAYS if markdown else None)
    if site:
        others = {"since": since, "until": until, "markdown": markdown, "html": html}
        _refuse_beside("site", about=about is not None, **others)
        return _site_reply(corpus, site)
    if about is not None:
        _refuse_beside("about", markdown=markdown, html=html)
        steered = about_agent(corpus, about, period)
        return Reply(steered, render("about.txt", **steered).splitlines())
    found = measure(corpus, period)
    data, waiting = as_dict(found), sections.what_waits(found)
    if html:
        html.write_text(render("report.html", report=found, waiting=waiting), "utf-8", "replace")
        data["html"] = str(html.absolute())
    if markdown:
        digest = render("digest.md", report=found, waiting=waiting).rstrip()
        return Reply(data | {"markdown": digest}, [digest])
    return Reply(data, [f"Wrote {html}."] if html else _lines(found, waiting))


def _refuse_beside(option: str, **others: object) -> None:
    if other := next((name for name, given in others.items() if given), None):
        raise LessonsError(f"--{option} does not go with --{other}. Leave one of them out.")


def _site_reply(corpus: LocalCorpus, folder: Path) -> Reply:
    from lessonbook.report.site import build_site  # numpy is slow to import

    site, first_page, removed = build_site(corpus, folder)
    lessons, domains, origin = len(site.pages), len(site.domains), site.origin
    source = f", from {origin.branch} at {origin.commit[:7]}" if origin.commit else ""
    lines = [f"Wrote {count(lessons, 'lesson')} in {count(domains, 'domain')}{source}."]
    if removed:
        lines.append(f"Removed {count(removed, 'page')} whose address no lesson has now.")
    data = {"site": first_page, "lessons": lessons, "domains": domains, "removed": removed}
    data |= {"branch": origin.branch, "commit": origin.commit, "warnings": site.warnings}
    return Reply(data, [*lines, f"Open {first_page}"])


def _lines(found: Report, waiting: Sequence[sections.Group]) -> Iterator[Line]:
    yield Styled(f"Lessons report: {one_line(found.name)}, {found.period}", "strong")
    yield from _tables(sections.leading(found))
    yield ""
    for group in (each for each in waiting if each.tasks):
        yield Styled(f"{group.title}: {group.size:,}", "strong")
        for task in group.tasks:
            yield f"  {one_line(task.title, _LINE_WIDTH)}"
            for detail in task.details:
                yield from (f"      {line}" for line in textwrap.wrap(detail, _LINE_WIDTH))
            yield f"      $ {task.step}"
        yield Styled(f"  {group.note}\n", "faint")
    yield from (Styled(each.note, "faint") for each in waiting if each.note and not each.tasks)
    yield from _tables(sections.by_agent(found))
    yield Styled(f"\n{sections.scope(found)}", "faint")


def _tables(tables: Iterable[sections.Table]) -> Iterator[Line]:
    for each in tables:
        yield Styled(f"\n{each.title}", "strong")
        if each.rows:
            columns = [list(column) for column in zip(each.head, *each.rows, strict=True)]
            for at, column in enumerate(columns):
                width = max(map(len, column)) if at in each.numeric else 0
                column[:] = (one_line(cell, _CELL_WIDTH).rjust(width) for cell in column)
            head, *rows = (f"  {line}" for line in table([*zip(*columns, strict=True)]))
            yield Styled(head, "faint")
            yield from rows
        yield from (f"  {line}" for line in textwrap.wrap(each.note, _LINE_WIDTH))


def eval_command(
    session: Session,
    queries: Annotated[Path, Argument(help="JSON Lines with `query` and `relevant`.")],
    engine: Annotated[Engine, Option(help="The engine to measure.")] = "tantivy",
) -> Reply:
    """Measure search on queries whose right answers you know."""
    # The figures must not depend on the folder that this is run in.
    corpus = session.corpus if session.project else LocalCorpus(session.corpus.root, Project())
    corpus.progress = session.corpus.progress
    result = evaluate(corpus.searcher, queries, engine)
    return Reply(result, _evaluation_lines(result))


def _share(value: float | None) -> str:
    return "no data" if value is None else f"{value:.2f}"


def _evaluation_lines(result: Evaluation) -> Iterator[Line]:
    ranks = ("top-1", "top-3", "MRR@10")
    rows = [["Answerable", "queries", *ranks, "rank-bm25: top-1", *ranks[1:]]]
    for each in (*result.by_kind, result.overall):
        if each.answerable:
            figures = (*vars(each.ranks).values(), *vars(each.baseline).values())
            rows.append([each.kind, str(each.answerable), *map(_share, figures)])
    yield from table(rows)
    overall = result.overall
    shares = {
        "Answerable: `match`, with a right lesson first": overall.first_and_match,
        "Answerable: `match`, with a right lesson in the top 3": overall.answered,
        "Right top-3 answers that `none` hides": overall.hidden,
        f"No answer ({overall.unanswerable} queries): `match`": overall.false_match,
        f"No answer ({overall.unanswerable} queries): `none`": overall.rejected,
    }
    yield ""
    yield from table([(label, _share(value)) for label, value in shares.items()])
    yield Styled(f"\nMisses: {len(result.misses)}", "strong")
    for miss in result.misses:
        wanted = f"right one at rank {miss.rank or '>10'}" if miss.relevant else "has no answer"
        yield f"{miss.id}: {miss.verdict}, {wanted}; first was {miss.first}"
        yield Styled(f"   {miss.query}", "faint")
