"""Ranking and verdicts with the weights as shipped, with the set-aside queries apart."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpora import Catalogs, gitbugs, misakanet
from lessonbook.search.evaluation import Figures, figures, outcomes

COLUMNS = (
    "Queries | With, without an answer | First | Top 3 | MRR@10 | Answered | False `match` "
    "| `none` if no answer | Hidden"
)


def add_arguments(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("data", type=Path, help="the folder that holds misakanet/ and gitbugs/")
    parser.add_argument("--semantic", action="store_true", help="also the semantic engine")
    parser.add_argument("--vectors", type=Path, help="a file that keeps embeddings between runs")
    return parser


def print_figures(rows: Sequence[Figures]) -> None:
    print(f"| {COLUMNS} |\n{'|---' * (COLUMNS.count('|') + 1)}|")
    for row in rows:
        shares = (row.ranks.top1, row.ranks.top3, row.ranks.mrr)
        shares += (row.answered, row.false_match, row.rejected, row.hidden)
        cells = " | ".join("" if share is None else f"{share:.2f}" for share in shares)
        print(f"| {row.kind} | {row.answerable}, {row.unanswerable} | {cells} |")
    print()


def main() -> None:
    arguments = add_arguments(argparse.ArgumentParser(description=__doc__)).parse_args()
    lessons, bugs = misakanet(arguments.data), gitbugs(arguments.data)
    runs = [("MisakaNet", lessons, "tantivy"), ("GitBugs", bugs, "tantivy")]
    runs += [("MisakaNet", lessons, "semantic")] if arguments.semantic else []
    with Catalogs(arguments.vectors) as catalogs:
        for name, data_set, engine in runs:
            results, _ = outcomes(catalogs.of(data_set.records), data_set.queries, engine)
            aside = {query.id for query in data_set.part(set_aside=True)}
            rows = [
                figures("Set aside", [each for each in results if each.id in aside]),
                figures("Tuned on", [each for each in results if each.id not in aside]),
                whole := figures("All", results),
            ]
            kinds = dict.fromkeys(each.kind for each in results if each.relevant)
            if len(kinds) > 1:
                rows += [figures(f"All: {k}", [r for r in results if r.kind == k]) for k in kinds]
            counts = (whole.answerable, whole.unanswerable)
            rows.append(
                Figures("All: plain rank-bm25", *counts, *[whole.baseline] * 2, *[None] * 4)
            )
            print(f"{name}, engine `{engine}`:\n")
            print_figures(rows)
        searcher = catalogs.of(lessons.records)
        firsts = ((each.title, searcher.search(each.title).hits[:1]) for each in lessons.records)
        found = sum(hit.title == title for title, hits in firsts for hit in hits)
        print(f"A lesson's title puts that title first for {found} of {len(lessons.records)}.")


if __name__ == "__main__":
    main()
