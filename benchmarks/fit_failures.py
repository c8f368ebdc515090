"""Fit the weights by which a failure is read, and report them on outputs that were left out."""

import argparse
import json
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import labelled_failures as data
from lessonbook.failures import lines as scoring
from lessonbook.failures import ranking
from lessonbook.failures.lines import Line, read_lines

FOLDS = 5
LEAST_GROUPS = 3  # a signal that fewer projects or examples show could be made for one of them
LEAST_WEIGHT = 0.1
WRONG_LABELS = 0.1  # the share of outputs in which no marked line can be told from the rest
NEIGHBOURS = 0.5  # their signals are held closer to zero than a line's own
PER_PROJECT = ("CI logs", "agent", "starter", "examples")  # any other data set is one project

Weights = dict[str, float]


class Case(NamedTuple):
    data: str
    project: str
    kind: str
    lines: list[Line]
    causes: list[bool]
    count: float  # a cause that was met often counts little more than one that was met once

    @property
    def fold(self) -> int:
        return zlib.crc32(self.project.encode()) % FOLDS


class Row(NamedTuple):
    project: str
    signals: list[str]
    is_so: bool
    count: float


def cases(outputs: Sequence[data.Labelled]) -> list[Case]:
    sizes, found = Counter((each.data, each.group) for each in outputs), []
    for each in outputs:
        if lines := read_lines(each.output):
            causes = [bool(each.is_cause and each.is_cause(line.text)) for line in lines]
            project = f"{each.data} {each.group}" if each.data in PER_PROJECT else each.data
            count = 0.08 if each.group == "none" else sizes[each.data, each.group] ** -0.5
            found.append(Case(each.data, project, each.kind, lines, causes, count))
    return found


def logistic(rows: Sequence[Row], penalty: float) -> Weights:
    projects = defaultdict(set)
    for row in rows:
        projects[row.project].update(row.signals)
    shown = Counter(signal for signals in projects.values() for signal in signals)
    names = sorted(name for name, count in shown.items() if count >= LEAST_GROUPS)
    place = {name: at for at, name in enumerate(names)}
    columns = [[place[name] for name in row.signals if name in place] for row in rows]
    starts, flat = numpy.cumsum([0, *map(len, columns)]), numpy.concatenate(columns)
    scale = numpy.array([_scale(name) for name in names])
    x = sparse.csr_matrix((scale[flat], flat, starts), shape=(len(rows), len(names)))
    signs = numpy.array([1 if row.is_so else -1 for row in rows])
    counts = numpy.array([row.count for row in rows])

    def loss(w: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        margins = signs * (x @ w)
        slope = x.T @ (-signs * counts * expit(-margins))
        return counts @ numpy.logaddexp(0, -margins) + penalty * w @ w, slope + 2 * penalty * w

    fitted = zip(names, _minimised(loss, numpy.zeros(len(names))) * scale, strict=True)
    return {name: round(float(w), 2) for name, w in fitted if abs(w) >= LEAST_WEIGHT}


def _scale(signal: str) -> float:
    if signal == "constant":
        return 3
    return NEIGHBOURS if signal.startswith(("after ", "before ")) else 1


def fit_cause(training: Iterable[Case]) -> Weights:
    """Does a line name a cause? A CI log's marks cover whole passages, so they count little."""
    rows, chance = [], random.Random(0)
    for case in (each for each in training if any(each.causes) or each.kind == "none"):
        is_log, size = case.data == "CI logs", len(case.lines)
        for line, is_cause in zip(case.lines, case.causes, strict=True):
            if is_cause:
                count = (0.2 if is_log else 2) / sum(case.causes)
                rows.append(Row(case.project, line.signals, True, count * case.count))
            elif chance.random() < (0.1 if is_log else 40 / size):
                count = 0.1 if is_log else min(1, 10 / min(size, 40))
                rows.append(Row(case.project, line.signals, False, count * case.count))
    return logistic(rows, penalty=0.5)


def fit_own(training: Iterable[Case]) -> Weights:
    """Is the cause in the agent's own work? Where no line is marked, the likeliest stands in."""
    rows = []
    for case in (each for each in training if each.kind in ("own", "lasting")):
        marked = [line for line, is_so in zip(case.lines, case.causes, strict=True) if is_so]
        line = max(marked or case.lines, key=_as_an_error)
        if marked or _as_an_error(line) > scoring.LIKELY:
            count = case.count * (2 if case.kind == "own" else 1)
            own = [each for each in line.signals if not each.startswith(("after ", "before "))]
            rows.append(Row(case.project, own, case.kind == "own", count))
    return logistic(rows, penalty=0.3)


def _as_an_error(line: Line) -> float:
    """A failed test's mark raises its line's score, but says nothing of the cause."""
    return scoring.ORDINARY if scoring.names_failed_test(line.text) else line.score


def fit_order(training: Iterable[Case]) -> Weights:
    """Softmax regression: make the marked lines likely among an output's candidates."""
    lists = [(case, ranking.candidates(case.lines)) for case in training if any(case.causes)]
    names = list(next(iter(lists[0][1].values())))
    x = numpy.array([list(each.values()) for _, found in lists for each in found.values()], float)
    right = numpy.array([case.causes[at] for case, found in lists for at in found])
    sizes = [len(found) for _, found in lists]
    starts, counts = numpy.cumsum([0, *sizes[:-1]]), numpy.array([case.count for case, _ in lists])
    prior = numpy.array([name == "score" for name in names], float)

    def loss(w: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        odds = numpy.exp(numpy.clip(x @ w, -60, 60))
        chances = odds / numpy.repeat(numpy.add.reduceat(odds, starts), sizes)
        won = numpy.add.reduceat(chances * right, starts)
        fit = WRONG_LABELS + (1 - WRONG_LABELS) * won
        pull = numpy.repeat(counts * (1 - WRONG_LABELS) / fit, sizes)
        slope = x.T @ (pull * chances * (numpy.repeat(won, sizes) - right))
        return 0.3 * (w - prior) @ (w - prior) - counts @ numpy.log(fit), slope + 0.6 * (w - prior)

    fitted = zip(names, _minimised(loss, prior), strict=True)
    return {name: round(float(w), 2) for name, w in fitted}


def _minimised(loss: Callable[..., object], start: numpy.ndarray) -> numpy.ndarray:
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 120}).x


def rescored(case: Case, cause: Weights) -> Case:
    scores = (sum(filter(None, map(cause.get, line.signals))) for line in case.lines)
    return case._replace(lines=list(map(scoring.with_score, case.lines, scores)))


def scored_unseen(everything: Sequence[Case]) -> list[Case]:
    """Each case, scored by a fit that has not seen its project. Order is fitted on such scores."""
    fits = [fit_cause(each for each in everything if each.fold != fold) for fold in range(FOLDS)]
    return [rescored(case, fits[case.fold]) for case in everything]


def fit_orders(training: Sequence[Case]) -> dict[str, Weights]:
    return {
        "short": fit_order(each for each in training if len(each.lines) <= ranking.LONG),
        "long": fit_order(each for each in training if len(each.lines) > ranking.LONG),
    }


def report(judged: Iterable[tuple[Case, dict[str, Weights]]]) -> None:
    places = defaultdict(list)
    for case, orders in judged:
        if any(case.causes) or case.data == "CI logs":
            for model in ("short", "long"):
                scoring.weights(model).update(orders[model])
            places[case.data].append([case.causes[at] for at in ranking.ranked(case.lines)][:3])
    print("| Data | Outputs | A marked line first | Among the first three |\n|---|---|---|---|")
    for name, rows in places.items():
        first, any_of = sum(row[0] for row in rows), sum(map(any, rows))
        print(f"| {name} | {len(rows)} | {first / len(rows):.2f} | {any_of / len(rows):.2f} |")


def as_file(weights: dict[str, Weights]) -> str:
    """JSON with a line for each weight of a model, and its signals between tabs."""
    models = []
    for model, fitted in weights.items():
        by_weight = defaultdict(list)
        for name, weight in sorted(fitted.items(), key=lambda each: (-each[1], each[0])):
            by_weight[weight].append(name)
        rows = ([weight, "\t".join(names)] for weight, names in by_weight.items())
        listed = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
        models.append(f'"{model}": [\n{listed}\n]')
    return "{\n" + ",\n".join(models) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("teams", "agent_logs", "ci_logs"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--unseen", type=Path, help="marked outputs that are only reported")
    parser.add_argument("--without", default="", help="a team that no fit may see")
    parser.add_argument("--write", type=Path, help="such as src/lessonbook/failures/weights.json")
    given = parser.parse_args()
    outputs = [*data.examples(), *data.starter(), *data.agent(given.agent_logs)]
    outputs += [*data.teams(given.teams), *data.ci_logs(given.ci_logs)]
    everything = scored_unseen(cases([each for each in outputs if each.data != given.without]))
    orders = [fit_orders([c for c in everything if c.fold != fold]) for fold in range(FOLDS)]
    weights = {"cause": fit_cause(everything), "own": fit_own(everything), **fit_orders(everything)}
    unseen = cases(list(data.marked_outputs(given.unseen, "unseen"))) if given.unseen else []
    report(
        [(case, orders[case.fold]) for case in everything]
        + [(rescored(case, weights["cause"]), weights) for case in unseen]
    )
    if given.write:
        given.write.write_text(as_file(weights), "utf-8")


if __name__ == "__main__":
    main()
