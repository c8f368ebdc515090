"""What sources cost the corpus's own answers, and what they cost in time.

    python -m benchmarks.sources DATA CHECKOUTS

CHECKOUTS holds the repositories that docs/measurements.md names.
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.against import make_remote, pasted, print_comparison
from benchmarks.documents import FOLDERS
from benchmarks.nodes import scratch_home
from benchmarks.ranking import print_table
from benchmarks.speed import commit, lessons_from, run
from tests.fleet import Node

SOURCES, RECORDS = 5, 2000


def quality(folder: Path, data: Path, checkouts: Path) -> None:
    node, rows = Node("bench", folder / "quality", data / "misakanet"), []
    for name, added in {"Alone": (), "With the five sources": FOLDERS}.items():
        for place in added:
            node("source", "add", place.partition("/")[0], checkouts / place)
        found = node("eval", data / "misakanet" / "queries.jsonl")
        all = found["overall"]
        figures = (all["ranks"]["top1"], all["first_and_match"], all["false_match"])
        rows.append((name, found["records"], *(f"{each:.3f}" for each in figures)))
    print_table(("MisakaNet", "Records", "First", "First and `match`", "False `match`"), rows)


def speed(folder: Path, data: Path) -> None:
    """The same 10,000 records as one corpus, and as five trusted Git sources."""
    homes = [folder / "one", folder / "five"]
    for home, own in zip(homes, (SOURCES * RECORDS, 0), strict=True):
        make_remote(home.with_suffix(".git"), data, own, 0)
        Node("bench", home)("join", home.with_suffix(".git"), home / "clone")
    made = lessons_from(data)
    for number in range(SOURCES):
        remote = folder / f"source{number}.git"
        run("git", "init", "--bare", "--initial-branch=main", remote)
        commit(remote, [next(made) for _ in range(RECORDS)], first=True)
        Node("bench", homes[1])("source", "add", remote.stem, remote, "--trust")
    pythons = dict.fromkeys(homes, Path(sys.executable))
    print_comparison(pythons, pasted(data), ("One corpus", "Five sources"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--only", choices=("quality", "speed"))
    options = parser.parse_args()
    data, checkouts = options.data.resolve(), options.checkouts.resolve()
    with scratch_home() as folder:
        os.chdir(folder)
        if options.only != "speed":
            quality(folder, data, checkouts)
        if options.only != "quality":
            speed(folder, data)


if __name__ == "__main__":
    main()
