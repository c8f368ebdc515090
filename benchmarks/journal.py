"""What a year's journal costs once the hub has folded it, and how often preflight cries wolf."""

import argparse
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.nodes import scratch_home
from lessonbook.actions.preflight import preflight
from lessonbook.corpus.local import LocalCorpus
from lessonbook.records.layout import STARTER
from lessonbook.records.model import Record
from tests.fleet import Fleet, Node, git
from tests.journal.generated import Sessions, push_batches

NODES_A_YEAR, FEW_NODES, EVENTS_A_NODE = 10_000, 100, 100
HARMLESS = Path(__file__).with_name("harmless_commands.txt")
QUERY = "fatal: detected dubious ownership in repository at '/srv/shop'"


class Cost(NamedTuple):
    """Of a process, with those that it starts. Its memory reads no lower than the benchmark's."""

    seconds: float
    processor: float
    megabytes: float


def harmless_commands() -> list[str]:
    return [line for line in HARMLESS.read_text().splitlines() if line and line[0] != "#"]


def cost(node: Node, *arguments: object) -> Cost:
    start = time.perf_counter()
    process = node.start(*arguments, stdout=subprocess.DEVNULL, stderr=None)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit(f"lessons {arguments[0]} failed.")
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def folded_fleet(folder: Path, nodes: int, lessons: Sequence[Record]) -> Fleet:
    """Each node had one session. They came at an even rate, and the last has just ended."""
    folder.mkdir()
    fleet, sessions = Fleet(folder, "--fleet", "--starter"), Sessions(0, lessons)
    ages = (365 * number / NODES_A_YEAR for number in reversed(range(nodes)))
    batches = ((f"{n:012x}", sessions.session(age, EVENTS_A_NODE)) for n, age in enumerate(ages))
    push_batches(fleet.remote, batches)
    seconds, processor, megabytes = cost(fleet.owner, "curate", "--limit", 1)
    git(fleet.remote, "gc", "--quiet", "--prune=now")  # as a forge does from time to time
    refs = len(git(fleet.remote, "for-each-ref", "refs/lessons/journal").splitlines())
    size = sum(file.stat().st_size for file in fleet.remote.rglob("*.pack")) / 1e6
    print(
        f"{nodes:,} nodes: the first curate took {seconds:.0f} s ({processor:.0f} s of processor "
        f"time) and {megabytes:.0f} MB. It left {refs} journal refs and a remote of {size:.0f} MB.",
        flush=True,
    )
    return fleet


def reader_of(fleet: Fleet) -> Node:
    return Node("reader", fleet.folder / "reader-home", fleet.folder / "reader")


def join(fleet: Fleet) -> Cost:
    node = reader_of(fleet)
    for folder in (node.home, node.root):
        shutil.rmtree(folder, ignore_errors=True)
    return cost(node, "join", fleet.url, node.root, "--share", "explicit")


def compare(name: str, cases: Sequence[Callable[[], Cost]], rounds: int) -> None:
    """The cases take turns, so that the machine's moods fall on all alike."""
    runs = zip(*([case() for case in cases] for _ in range(rounds)), strict=True)
    few, many = (Cost(*map(statistics.median, zip(*each, strict=True))) for each in runs)
    cells = [f"{c.seconds:.2f} s, {c.processor:.2f} s, {c.megabytes:.0f} MB" for c in (few, many)]
    ratios = f"{many.seconds / few.seconds:.2f}, {many.processor / few.processor:.2f}"
    print(f"| {name} | {' | '.join(cells)} | {ratios} |", flush=True)


def main(nodes: int = NODES_A_YEAR) -> None:
    with scratch_home() as folder:
        starter = LocalCorpus(STARTER)
        lessons = [entry.record for entry in starter.searcher.records()]
        warned = [command for command in harmless_commands() if preflight(starter, command)]
        fleets = [folded_fleet(folder / str(n), n, lessons) for n in (FEW_NODES, nodes)]
        print(f"\n| Wall time, processor time, memory | {FEW_NODES} nodes | {nodes:,} | Ratios |")
        print("|---|---|---|---|")
        compare("`join`", [partial(join, fleet) for fleet in fleets], 7)
        for arguments in (("search", QUERY), ("preflight", "git push --force"), ("sync",)):
            cases = [partial(cost, reader_of(fleet), *arguments) for fleet in fleets]
            compare(f"`{arguments[0]}`", cases, 15)
    total = len(harmless_commands())
    print(f"\nStarter lessons warn on {len(warned)} of {total} ({len(warned) / total:.1%}).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=NODES_A_YEAR, help="of the larger fleet")
    main(parser.parse_args().nodes)
