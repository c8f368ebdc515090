"""Whether the report's interval and verdict hold, in simulated fleets whose effect is known."""

import argparse
import random
import statistics
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from lessonbook.journal.comparison import Conversation, compare, why_gone

EFFECTS = {"none": 0.0, "small": 0.25, "large": 0.75}  # the share of failures that is prevented
BASE_RATES = (0.05, 0.25, 0.5)
SIZES = (50, 200, 1000, 4000)
# Each project's share of the work, and its rate and effect as multiples of the fleet's.
PROJECTS = ((0.6, 0.5, 1.2), (0.3, 1.8, 1.0), (0.1, 1.6, 0.2))
LESSON = "lesson"


class Fleet(NamedTuple):
    base_rate: float
    effect: float
    hold_out: float = 0.1

    @property
    def difference(self) -> float:
        return -self.base_rate * self.effect * sum(a * b * c for a, b, c in PROJECTS)

    def conversations(self, chance: random.Random, count: int) -> list[Conversation]:
        found = []
        for project in chance.choices(PROJECTS, [share for share, _, _ in PROJECTS], k=count):
            _, rate, effect = project
            held_out = chance.random() < self.hold_out
            risk = self.base_rate * rate * (1 if held_out else 1 - self.effect * effect)
            met = {LESSON} if chance.random() < risk else set()
            found.append(Conversation("", "", [LESSON], held_out, self.hold_out, met))
        return found


def coverage(chance: random.Random, times: Sequence[Fleet], size: int, runs: int) -> float:
    """The share of intervals that hold the truth. Each of `times` has `size` conversations."""
    weights = [each.hold_out * (1 - each.hold_out) for each in times]
    truth = statistics.fmean([each.difference for each in times], weights)
    fleets = ([c for each in times for c in each.conversations(chance, size)] for _ in range(runs))
    intervals = filter(None, (compare(started).interval for started in fleets))
    return statistics.fmean(low <= truth <= high for low, high in intervals)


def readings(most: int) -> Iterator[int]:
    """The report is read whenever the conversations have grown by a tenth."""
    count = 50
    while count <= most:
        yield count
        count += count // 10


def first_claim(started: Sequence[Conversation], verdicts: Sequence[str]) -> float:
    """After how many conversations the report first gives one of these verdicts."""
    counts = (n for n in readings(len(started)) if compare(started[:n]).verdict in verdicts)
    return next(counts, float("inf"))


def is_ever_archived(chance: random.Random, rate: float, count: int) -> bool:
    """Whether curate ever takes a failure for gone, while only its lesson keeps it away."""
    listed, last, quiet = [], "", 0
    for number in range(count):
        held_out, at = chance.random() < 0.1, f"{number:010}"  # which sorts as long ago
        met = {LESSON} if held_out and chance.random() < rate else set()
        if met and quiet and why_gone(LESSON, listed, {"": last}):  # at the end of a quiet spell
            return True
        listed.append(Conversation(at, "", [LESSON], held_out, 0.1, met))
        last, quiet = (at, 0) if met else (last, quiet + held_out)
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="fleets for each coverage")
    parser.add_argument("--most", type=int, default=10_000, help="conversations to wait for")
    options, chance = parser.parse_args(), random.Random(0)
    runs, few, cells = options.runs, max(1, options.runs // 8), []
    print(f"| Base rate | Effect | Coverage at {' | '.join(map(str, SIZES))} | Median to tell |")
    for rate, (name, effect) in product(BASE_RATES, EFFECTS.items()):
        fleet, verdict = Fleet(rate, effect), "fewer" if effect else "same"
        covered = [coverage(chance, [fleet], size, runs) for size in SIZES]
        cells += covered
        fleets = (fleet.conversations(chance, options.most) for _ in range(few))
        needed = statistics.median(first_claim(each, [verdict]) for each in fleets)
        told = f"{needed:,.0f}" if needed <= options.most else f"over {options.most:,}"
        print(f"| {rate:.0%} | {name} | {' | '.join(f'{c:.1%}' for c in covered)} | {told} |")
    print(f"Coverage: {statistics.fmean(cells):.1%}, from {min(cells):.1%} to {max(cells):.1%}")
    changed = [Fleet(0.5, 0.25, 0.5), Fleet(0.2, 0.25, 0.1), Fleet(0.05, 0.25, 0)]
    print(f"With hold_out at 0.5, 0.1 and 0 in turn: {coverage(chance, changed, 500, runs):.1%}")
    for rate in BASE_RATES:
        fleets = (Fleet(rate, 0).conversations(chance, options.most) for _ in range(2 * few))
        wrong = sum(first_claim(each, ["fewer", "more"]) <= options.most for each in fleets)
        archived = sum(is_ever_archived(chance, rate, 3000) for _ in range(2 * few))
        print(
            f"Base rate {rate:.0%}, {2 * few} fleets: {wrong} ever claim an effect that is not "
            f"there, and {archived} ever propose to archive a lesson that works"
        )


if __name__ == "__main__":
    main()
