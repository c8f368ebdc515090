"""Search and hooks beside another installed release, on one remote with many confirmations.

    python -m benchmarks.against DATA OTHER_PYTHON [--lessons 10000] [--confirmations 10000]

Both releases join the remote. Each confirmation comes with the wording of a real bug report.
The processes take turns, and processor time is compared, so other load matters little.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import hook
from benchmarks.corpora import bug_reports, misakanet
from benchmarks.nodes import scratch_home
from benchmarks.ranking import print_table
from benchmarks.speed import commit, lessons_from, run
from lessonbook.journal.stored import StoredEvent, days_ago
from lessonbook.records.layout import STARTER
from lessonbook.search.wordings import telling_text

QUERIES, ROUNDS = 15, 2
WARM = """
import json, statistics, sys, time, lessonbook
corpus, queries, times = lessonbook.Corpus(sys.argv[1]), json.load(sys.stdin), []
for query in queries * 4:
    start = time.process_time()
    corpus.search(query)
    times.append(time.process_time() - start)
print(1000 * statistics.median(times[len(queries):]))
"""


def confirmations(data: Path, ids: list[str], count: int) -> Iterator[str]:
    reports, chance = bug_reports(data), random.Random(0)
    for number in range(count):
        subject, query = chance.choice(ids), telling_text(chance.choice(reports)["text"])
        kinds = {"feedback": {"outcome": "confirmed"}, "wording": {"query": query, "fits": True}}
        for kind, fields in kinds.items():
            head = (f"{kind}{number}", days_ago(1), f"agent{number % 100}", kind)
            yield StoredEvent(*head, {"subject": subject, **fields}).line() + "\n"


def make_remote(remote: Path, data: Path, lessons: int, confirmed: int) -> None:
    made = lessons_from(data)
    files = dict(next(made) for _ in range(lessons))
    ids = [path.removeprefix("lessons/").removesuffix(".md") for path in files]
    files |= {f"lessons/{f.name}": f.read_text("utf-8") for f in STARTER.rglob("*.md")}
    files |= {"lessons/wipe.md": hook.WARNING}
    files |= {"lessons.toml": 'format = 1\nid = "against"\n[journal]\ntrust = true\n'}
    run("git", "init", "--bare", "--initial-branch=main", remote)
    commit(remote, files.items(), first=True)
    lines = list(confirmations(data, ids, confirmed))
    batches = ((f"{n}.jsonl", "".join(lines[n : n + 250])) for n in range(0, len(lines), 250))
    commit(remote, batches, first=True, ref="refs/lessons/journal/fleet")


def times_of(python: Path, home: Path, queries: list[str], round: int) -> Iterator[tuple]:
    """Each case with its milliseconds of processor time."""

    def spent(*arguments: object, stdin: str = "") -> float:
        os.environ["LESSONS_HOME"] = str(home)
        command = [python.with_name("lessons"), *arguments, "--repo", home / "clone"]
        return hook.timed(list(map(str, command)), stdin)[1]

    for number, query in enumerate(queries):
        yield "A whole search", spent("search", "--json", "--all", stdin=query)
        for stamp in home.glob("corpora/*/synced/*"):
            stamp.touch()  # or the first hook would start a sync
        for name, case in hook.CASES.items():
            payload = hook.payload(f"{round} {number}", *case[:3])
            yield f"Hook: {name}", spent("hook", "claude-code", stdin=payload)
    warm = [python, "-c", WARM, home / "clone"]
    yield "A warm query", float(subprocess.check_output(warm, input=json.dumps(queries), text=True))


def pasted(data: Path) -> list[str]:
    pastes = [each.query for each in misakanet(data).queries if each.kind == "paste"]
    return random.Random(0).sample(sorted(pastes, key=len)[len(pastes) // 2 :], QUERIES)


def print_comparison(two: dict[Path, Path], queries: list[str], names: tuple[str, str]) -> None:
    """`two` holds the Python for each of two nodes' homes."""
    pairs: dict[str, list[tuple[float, float]]] = {}
    for round in range(ROUNDS):
        turns = (times_of(python, home, queries, round) for home, python in two.items())
        for (name, first), (_, second) in zip(*turns, strict=True):
            pairs.setdefault(name, []).append((first, second))
    medians = {name: [*map(statistics.median, zip(*p, strict=True))] for name, p in pairs.items()}
    rows = [(name, f"{a:.0f} ms", f"{b:.0f} ms", b / a) for name, (a, b) in medians.items()]
    print_table(("", *names, "Ratio"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("other", type=Path, help="the Python that has the other release")
    parser.add_argument("--lessons", type=int, default=10_000)
    parser.add_argument("--confirmations", type=int, default=10_000)
    options = parser.parse_args()
    with scratch_home() as folder:
        make_remote(folder / "remote.git", options.data, options.lessons, options.confirmations)
        releases = {folder / "other": options.other, folder / "this": Path(sys.executable)}
        for home, python in releases.items():
            os.environ["LESSONS_HOME"] = str(home)
            run(python.with_name("lessons"), "join", folder / "remote.git", home / "clone")
        print_comparison(releases, pasted(options.data), ("The other release", "This one"))


if __name__ == "__main__":
    main()
