from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.actions.show import Shown
from lessonbook.cli.options import Limit, OnlyDomain, Tags
from lessonbook.cli.output import Line, Reply, Styled, count, quoted, table
from lessonbook.cli.session import Session
from lessonbook.search.results import Engine, Hit, SearchResult

_VERDICTS = {
    "match": Styled("match: the first hit fits this failure.", "good"),
    "possible": Styled("possible: these may not fit. Check before you act on one.", "caution"),
    "none": Styled(
        "none: no lesson fits. Once you have solved it, write one with `lessons new`.", "strong"
    ),
}


def command(
    session: Session,
    text: Annotated[
        list[str] | None,
        typer.Argument(help="An error as it was printed, or a description. Default: stdin."),
    ] = None,
    limit: Limit = 5,
    include_weak: Annotated[
        bool, typer.Option("--all", help="List the nearest records, whatever the verdict.")
    ] = False,
    domain: OnlyDomain = None,
    tags: Tags = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind", help="lesson, skill, mistake, segment, summary, decision or handoff."
        ),
    ] = None,
    pending: Annotated[
        bool, typer.Option("--pending", help="Add everyone's open proposals.")
    ] = False,
    engine: Annotated[
        Engine, typer.Option(envvar="LESSONS_ENGINE", help="semantic needs the extra of that name.")
    ] = "tantivy",
    explain: Annotated[bool, typer.Option("--explain", help="Show why each hit ranks.")] = False,
) -> Reply:
    """Find the lesson for a failure. Exit 1 means that there is none."""
    result = session.api.search(
        " ".join(text) if text and text != ["-"] else session.read_stdin("query"),
        limit=limit,
        include_weak=include_weak,
        domain=domain,
        tags=tags or (),
        kinds=kinds or (),
        pending=pending,
        engine=engine,
        explain=explain,
        record=True,
    )
    return result_reply(result)


def result_reply(result: SearchResult) -> Reply:
    def lines() -> Iterator[Line]:
        yield _VERDICTS[result.verdict]
        for number, hit in enumerate(result.hits, 1):
            yield ""
            yield from hit_lines(hit, f"{number}. ")

    return Reply(result, lines(), 0 if result.hits else 1)


def hit_lines(hit: Hit, prefix: str = "") -> Iterator[Line]:
    yield Styled(f"{prefix}{hit.title}", "strong")
    facts = [hit.reference, f"confidence {hit.confidence:.2f}", *standing_facts(hit)]
    yield Styled(f"   {' | '.join(facts)}", "faint" if hit.reviewed else "caution")
    yield from (Styled(f"   warning: {warning}", "caution") for warning in hit.warnings)
    yield from quoted("Problem", hit.problem)
    yield from quoted("Solution", hit.solution)
    if hit.explanation is not None:
        yield f"   Matched: {', '.join(hit.matched)}"
        yield from table([("  ", name, f"{value:+.2f}") for name, value in hit.explanation.items()])


def standing_facts(record: Hit | Shown) -> Iterator[str]:
    origin = f"the source {record.source}" if record.source else record.author
    unreviewed = f"UNREVIEWED, from {origin}" if origin else "UNREVIEWED"
    yield f"reviewed, {record.evidence_level}" if record.reviewed else unreviewed
    if record.status != "published":
        yield record.status
    if record.projects:
        yield f"only for {', '.join(record.projects)}"
    if record.confirmations:
        yield f"confirmed by {count(record.confirmations, 'agent')}"
    yield from (f"flagged {reason} by {number}" for reason, number in record.flags.items())
