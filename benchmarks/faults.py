"""Fleets under random faults: python -m benchmarks.faults [FIRST_SEED [FLEETS]]"""

import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.nodes import scratch_home
from tests.faults.simulation import Simulation

FLEETS, FAULTS_EACH = 25, 80


def one_fleet(seed: int) -> Counter[str]:
    with TemporaryDirectory() as folder:
        world, failed = Simulation(Path(folder), seed), False
        try:
            world.run(FAULTS_EACH)
        except AssertionError:
            print(f"Seed {seed}:", traceback.format_exc(), file=sys.stderr, flush=True)
            failed = True
    counts = {
        "Faults": world.faults.total(),
        **{f"of which {name.replace('_', ' ')}": n for name, n in sorted(world.faults.items())},
        "Commands": sum(line.startswith(" ") for line in world.log),
        "Lessons acknowledged": len(world.lessons),
        "Retractions acknowledged": len(world.retracted),
        "Memories acknowledged": len(world.memories),
        "Notes and drafts acknowledged": len(world.notes) + len(world.drafts),
        "Fleets that lost or doubled work, or said what was not so": int(failed),
    }
    print(f"Seed {seed} is done: {counts}", file=sys.stderr, flush=True)
    return Counter(counts)


def main() -> None:
    first, fleets = (*map(int, sys.argv[1:]), *(0, FLEETS)[len(sys.argv) - 1 :])
    total = Counter[str]()
    with scratch_home(), ProcessPoolExecutor() as pool:
        for counts in pool.map(one_fleet, range(first, first + fleets)):
            total.update(counts)
    print("| | |\n|---|---|", *(f"| {name} | {n:,} |" for name, n in total.items()), sep="\n")


if __name__ == "__main__":
    main()
