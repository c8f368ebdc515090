"""Fit the ranking weights and verdict thresholds, and report them cross-validated.

The third of the queries that is set aside is never read here.
"""

import argparse
import random
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy
from scipy.optimize import minimize

from benchmarks.corpora import Catalogs, DataSet, gitbugs, misakanet
from benchmarks.ranking import add_arguments, print_figures
from lessonbook.failures import error_line
from lessonbook.search import ranking
from lessonbook.search.evaluation import Outcome, figures
from lessonbook.search.labelled import Labelled
from lessonbook.search.query import Query
from lessonbook.search.ranking import Weights, in_order, rank
from lessonbook.search.searcher import Searcher
from lessonbook.search.signals import Candidate

FOLDS = 5
SMALL_SIZES = (2, 25, 92)
ORDER = ("strongest_terms", "in_title", "in_tags", "line_covered")
CONFIDENCE = (
    "constant",
    "score",
    "background",
    "corpus_size",
    "two_best_terms",
    "word_pairs",
    "record_length",
    "several_lines",
)
FALSE_MATCHES = 0.075  # the aims for the thresholds, short of the 10% and 5% that are promised
HIDDEN_ANSWERS = 0.04
WHOLE, ERROR_LINE, BUGS = "368 lessons", "Error line only", "GitBugs"


class Sample(NamedTuple):
    setting: str
    fold: int
    relevant: tuple[str, ...]  # empty when the corpus holds no right answer
    corpus_size: int
    candidates: list[Candidate]


def samples(data: Path, catalogs: Catalogs, engine: str) -> Iterator[Sample]:
    lessons = misakanet(data)
    queries, groups = lessons.part(set_aside=False), lessons.groups()

    def sample(setting: str, searcher: Searcher, query: Labelled, text: str = "") -> Sample:
        found = searcher.compare(Query(text or query.query), engine=engine)
        relevant = tuple(name for name in query.relevant if searcher.find(name))
        fold = groups[query.id] // 3 % FOLDS
        return Sample(setting, fold, relevant, found.rarity.size, found.candidates)

    def without_answers(setting: str, data_set: DataSet) -> Iterator[Sample]:
        answerable = [query for query in data_set.part(set_aside=False) if query.relevant]
        for fold in range(FOLDS):
            asked = [query for query in answerable if groups[query.id] // 3 % FOLDS == fold]
            removed = {name for query in asked for name in query.relevant}
            searcher = catalogs.of([each for each in data_set.records if each.id not in removed])
            yield from (sample(setting, searcher, query) for query in asked)

    whole = catalogs.of(lessons.records)
    yield from (sample(WHOLE, whole, query) for query in queries)
    pastes = [query for query in queries if "\n" in query.query]
    yield from (sample(ERROR_LINE, whole, q, error_line(q.query)) for q in pastes)
    yield from without_answers("Right lessons removed", lessons)
    chance = random.Random(0)
    for size in SMALL_SIZES:
        mixed = chance.sample(lessons.records, len(lessons.records))
        parts = [mixed[start : start + size] for start in range(0, len(mixed) - size + 1, size)]
        for query in queries:
            for answered in (True, False):
                fitting = [p for p in parts if any(r.id in query.relevant for r in p) == answered]
                if fitting:
                    yield sample(f"{size} lessons", catalogs.of(chance.choice(fitting)), query)
    if engine != "semantic":  # embedding the bug reports would take too long
        bugs = gitbugs(data)
        groups |= bugs.groups()
        large = catalogs.of(lessons.records + bugs.records)
        yield from (sample("368 lessons among 3,467 bug reports", large, q) for q in queries)
        yield from (sample(BUGS, catalogs.of(bugs.records), q) for q in bugs.part(set_aside=False))
        yield from without_answers(BUGS, bugs)


def fit_order(training: Sequence[Sample], names: Sequence[str]) -> dict[str, float]:
    """Softmax regression: make the right candidates likely among their rivals."""
    lists = []
    for each in training:
        right = numpy.array([c.item.record.id in each.relevant for c in each.candidates])
        if each.setting in (WHOLE, BUGS) and right.any():
            lists.append(
                (numpy.array([[c.signals[n] for n in names] for c in each.candidates]), right)
            )

    def loss(weights: numpy.ndarray) -> float:
        total = numpy.logaddexp.reduce
        misfit = sum(total(x @ weights) - total(x[right] @ weights) for x, right in lists)
        return misfit + 0.05 * weights @ weights

    return named(names, minimize(loss, numpy.ones(len(names)), method="L-BFGS-B").x)


def fit_confidence(
    training: Sequence[Sample], names: Sequence[str], weights: Weights
) -> dict[str, float]:
    """Logistic regression: is the first candidate right?"""
    firsts = [
        (*in_order(each.candidates, each.corpus_size, weights)[0], each.relevant)
        for each in training
        if each.candidates
    ]
    x = numpy.array([[signals[name] for name in names] for _, signals, _ in firsts])
    sign = numpy.array([1 if c.item.record.id in relevant else -1 for c, _, relevant in firsts])

    def loss(w: numpy.ndarray) -> float:
        return numpy.logaddexp(0, -sign * (x @ w)).sum() + 0.1 * w @ w

    return named(names, minimize(loss, numpy.zeros(len(names)), method="BFGS").x)


def named(names: Sequence[str], values: numpy.ndarray) -> dict[str, float]:
    return {name: round(float(value), 2) for name, value in zip(names, values, strict=True)}


def fit(training: Sequence[Sample], extra: tuple[str, ...]) -> Weights:
    weights = Weights(fit_order(training, ORDER + extra), {}, match=1, possible=0)
    weights = weights._replace(confidence=fit_confidence(training, CONFIDENCE + extra, weights))
    judged = [judge(each, weights) for each in training if each.setting != BUGS]
    unanswerable = [confidence for outcome, confidence in judged if not outcome.relevant]
    # In a small corpus a right lesson is in the top 3 by chance, with nothing to show for it.
    answered = [sure for each, sure in judged if each.in_top and each.kind in (WHOLE, ERROR_LINE)]
    return weights._replace(
        match=round(float(numpy.quantile(unanswerable, 1 - FALSE_MATCHES)), 2),
        possible=round(float(numpy.quantile(answered, HIDDEN_ANSWERS)), 2),
    )


def judge(sample: Sample, weights: Weights) -> tuple[Outcome, float]:
    ranked = rank(sample.candidates, sample.corpus_size, weights)[:10]
    place = next((n for n, r in enumerate(ranked, 1) if r.item.record.id in sample.relevant), None)
    confidence = ranked[0].confidence if ranked else 0
    verdict = weights.verdict(confidence)
    return Outcome("", sample.setting, "", sample.relevant, place, verdict, None, None), confidence


def report(everything: Sequence[Sample], extra: tuple[str, ...]) -> None:
    judged = []
    for fold in range(FOLDS):
        weights = fit([each for each in everything if each.fold != fold], extra)
        judged += [judge(each, weights) for each in everything if each.fold == fold]
    settings = dict.fromkeys(each.setting for each in everything)
    print_figures([figures(s, [o for o, _ in judged if o.kind == s]) for s in settings])
    print("| Confidence | Searches | First hit right |\n|---|---|---|")
    for band in range(5):
        right = [outcome.rank == 1 for outcome, sure in judged if min(int(sure * 5), 4) == band]
        print(f"| {band / 5} to {(band + 1) / 5} | {len(right)} | {numpy.mean(right):.2f} |")


def main() -> None:
    parser = add_arguments(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--write", action="store_true", help="replace search/weights.py")
    arguments = parser.parse_args()
    lines = [
        '"""Written by `python -m benchmarks.fit DATA --semantic --write`."""\n',
        "from lessonbook.search.ranking import Weights\n",
    ]
    if arguments.write and not arguments.semantic:
        parser.error("--write needs --semantic, since one file holds both sets of weights")
    engines = {"LEXICAL": ("tantivy", ())}
    engines |= {"SEMANTIC": ("semantic", ("meaning",))} if arguments.semantic else {}
    with Catalogs(arguments.vectors) as catalogs:
        for name, (engine, extra) in engines.items():
            everything = list(samples(arguments.data, catalogs, engine))
            print(f"\nEngine `{engine}`, cross-validated:\n")
            report(everything, extra)
            lines.append(f"{name} = {fit(everything, extra)!r}")
    if arguments.write:
        file = Path(ranking.__file__).with_name("weights.py")
        file.write_text("\n".join([*lines, ""]))
        subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", file], check=True)


if __name__ == "__main__":
    main()
