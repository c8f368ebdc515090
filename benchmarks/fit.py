"""Fit order and confidence on all the corpora together, and report them on unseen queries."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks.ranking import Judged, judge, print_report, print_rules
from benchmarks.samples import (
    ERROR_LINE,
    HALF_TAUGHT,
    PLAIN,
    REMOVED,
    SMALL,
    TAUGHT,
    Sample,
    add_arguments,
    samples,
)
from lessonbook.search import ranking
from lessonbook.search.ranking import Weights, in_order

ORDER = (
    *("strongest_terms", "in_title", "in_tags", "line_covered"),
    *("title_covered", "message", "wording", "record_length"),
)
CONFIDENCE = (
    *("constant", "score", "lead", "message", "wording"),
    *("terms_in_output", "record_length", "query_worth", "other_error"),
    "query_covered",
)
MATCH, POSSIBLE = 0.5, 0.1  # chosen, since a confidence is a chance in any corpus
SEMANTIC_MATCH = 0.6  # a failure with no answer is often near one in meaning
# How much a search counts in each fit. The rest, and team/, are only reported.
IN_ORDER = {PLAIN: 1, HALF_TAUGHT: 0.5, TAUGHT: 0.5}
IN_CONFIDENCE = {**IN_ORDER, REMOVED: 0.3, ERROR_LINE: 0.3, **dict.fromkeys(SMALL, 0.5)}
LESSONS_COUNT = 3  # the product is for lessons, and most of the data is other text


def fit_order(training: Sequence[Sample], names: Sequence[str]) -> dict[str, float]:
    """Softmax regression: make the right candidates likely among their rivals."""
    lists = [each for each in training if each.setting in IN_ORDER and any(_rights(each))]
    shape = (len(lists), max(len(each.candidates) for each in lists))
    x = numpy.zeros((*shape, len(names)))
    right, absent = numpy.zeros(shape), numpy.full(shape, -numpy.inf)
    for row, each in enumerate(lists):
        size = len(each.candidates)
        x[row, :size] = [[c.signals[name] for name in names] for c in each.candidates]
        right[row, :size], absent[row, :size] = _rights(each), 0
    counts = _counts(lists, IN_ORDER)[:, None]

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        chances = softmax(x @ weights + absent, axis=1)
        won = (chances * right).sum(axis=1, keepdims=True)
        slope = numpy.einsum("ij,ijk->k", counts * chances * (1 - right / won), x)
        return 0.05 * weights @ weights - (counts * numpy.log(won)).sum(), slope + 0.1 * weights

    return _minimised(loss, names)


def fit_confidence(
    training: Sequence[Sample], names: Sequence[str], weights: Weights
) -> dict[str, float]:
    """Logistic regression: is the first candidate right?"""
    used = [each for each in training if each.setting in IN_CONFIDENCE and each.candidates]
    firsts = [in_order(each.candidates, weights)[0] for each in used]
    x = numpy.array([[first.signals[name] for name in names] for first in firsts])
    ids = (first.item.record.page_id for first in firsts)
    right = numpy.array([id in each.query.relevant for id, each in zip(ids, used, strict=True)])
    counts = _counts(used, IN_CONFIDENCE)

    def loss(w: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        misfit = counts @ numpy.logaddexp(0, numpy.where(right, -1, 1) * (x @ w))
        return misfit + 0.1 * w @ w, (counts * (expit(x @ w) - right)) @ x + 0.2 * w

    return _minimised(loss, names)


def _counts(used: Sequence[Sample], by_setting: dict[str, float]) -> numpy.ndarray:
    by_family = [LESSONS_COUNT if each.family == "misakanet" else 1 for each in used]
    return numpy.array([by_setting[each.setting] for each in used]) * by_family


def _rights(sample: Sample) -> list[bool]:
    return [each.item.record.page_id in sample.query.relevant for each in sample.candidates]


def _minimised(loss: Callable[..., object], names: Sequence[str]) -> dict[str, float]:
    values = minimize(loss, numpy.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(value), 2) for name, value in zip(names, values, strict=True)}


def fit(training: Sequence[Sample], extra: tuple[str, ...]) -> Weights:
    training = [each for each in training if not each.corpus.startswith("team")]
    weights = Weights(
        fit_order(training, ORDER + extra), {}, SEMANTIC_MATCH if extra else MATCH, POSSIBLE
    )
    return weights._replace(confidence=fit_confidence(training, CONFIDENCE + extra, weights))


def left_out(everything: Sequence[Sample], part: str, extra: tuple[str, ...]) -> list[Judged]:
    """Each sample, judged by a fit on those of every other `part`: fold or family."""
    parts = dict.fromkeys(getattr(each, part) for each in everything)
    fits = {p: fit([s for s in everything if getattr(s, part) != p], extra) for p in parts}
    return [judge(each, fits[getattr(each, part)]) for each in everything]


def main() -> None:
    parser = add_arguments(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--write", action="store_true", help="replace search/weights.py")
    arguments = parser.parse_args()
    if arguments.write and not arguments.semantic:
        parser.error("--write needs --semantic, since one file holds both sets of weights")
    lines = [
        '"""Written by `python -m benchmarks.fit DATA --semantic --write`."""\n',
        "from lessonbook.search.ranking import Weights\n",
    ]
    engines = {"LEXICAL": ("tantivy", ())}
    engines |= {"SEMANTIC": ("semantic", ("meaning",))} if arguments.semantic else {}
    for name, (engine, extra) in engines.items():
        everything = samples(arguments, engine)
        for part, title in (("fold", "cross-validated"), ("family", "each corpus left out")):
            print(f"\nEngine `{engine}`, {title}:\n")
            print_report(left_out(everything, part, extra))
        weights = fit(everything, extra)
        print_rules(everything, weights)
        lines.append(f"{name} = {weights!r}")
    if arguments.write:
        file = Path(ranking.__file__).with_name("weights.py")
        file.write_text("\n".join([*lines, ""]))
        subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", file], check=True)


if __name__ == "__main__":
    main()
