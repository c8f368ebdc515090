from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.cli.output import Line, Reply, Styled, table
from lessonbook.cli.session import Session
from lessonbook.corpus.local import LocalCorpus
from lessonbook.project import Project
from lessonbook.search import evaluation
from lessonbook.search.results import Engine

_RANK_HEAD = (
    "Answerable",
    "queries",
    "top-1",
    "top-3",
    "MRR@10",
    "rank-bm25: top-1",
    "top-3",
    "MRR@10",
)


def command(
    session: Session,
    queries: Annotated[Path, typer.Argument(help="JSON Lines with `query` and `relevant`.")],
    engine: Annotated[Engine, typer.Option(help="The engine to measure.")] = "tantivy",
) -> Reply:
    """Measure search on queries whose right answers you know."""
    # The figures must not depend on the folder that this is run in.
    corpus = session.corpus if session.project else LocalCorpus(session.corpus.root, Project())
    corpus.progress = session.corpus.progress
    result = evaluation.evaluate(corpus.searcher, queries, engine)
    return Reply(result, _lines(result))


def _share(value: float | None) -> str:
    return "no data" if value is None else f"{value:.2f}"


def _lines(result: evaluation.Evaluation) -> Iterator[Line]:
    rows = [
        (
            each.kind,
            str(each.answerable),
            *(_share(v) for r in (each.ranks, each.baseline) for v in (r.top1, r.top3, r.mrr)),
        )
        for each in (*result.by_kind, result.overall)
        if each.answerable
    ]
    yield from table([_RANK_HEAD, *rows])
    overall = result.overall
    yield ""
    yield from table(
        [
            ("Answerable: `match`, with a right lesson first", _share(overall.first_and_match)),
            ("Answerable: `match`, with a right lesson in the top 3", _share(overall.answered)),
            ("Right top-3 answers that `none` hides", _share(overall.hidden)),
            (f"No answer ({overall.unanswerable} queries): `match`", _share(overall.false_match)),
            (f"No answer ({overall.unanswerable} queries): `none`", _share(overall.rejected)),
        ]
    )
    yield Styled(f"\nMisses: {len(result.misses)}", "strong")
    for miss in result.misses:
        wanted = f"right one at rank {miss.rank or '>10'}" if miss.relevant else "has no answer"
        yield f"{miss.id}: {miss.verdict}, {wanted}; first was {miss.first}"
        yield Styled(f"   {miss.query}", "faint")
