"""Time searches and builds in joined clones of growing size, beside rank-bm25 and bm25s."""

import argparse
import gc
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import bm25s
import frontmatter
from rank_bm25 import BM25Okapi

from benchmarks.corpora import bug_reports, misakanet
from benchmarks.speed_report import Timings, plot, print_tables
from lessonbook import Corpus
from lessonbook.corpus.local import LocalCorpus
from lessonbook.search.evaluation import plain_words

LESSONS = Path(sys.executable).with_name("lessons")
QUERIES = 15
ROUNDS = 15
CHANGES = 5
# A child inherits its parent's peak memory, so a small process stands between.
PEAK = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def lessons_from(data: Path) -> Iterator[tuple[str, str]]:
    """Endless files of real text: one report's title and text, and the openings of two others."""
    reports, chance = bug_reports(data), random.Random(0)
    while True:
        problem, cause, solution = chance.sample(reports, 3)
        project = problem["id"].partition("-")[0]
        yield (
            f"lessons/{project}/{chance.getrandbits(48):012x}.md",
            f"---\ntitle: {json.dumps(problem['title'], ensure_ascii=False)}\ndomain: {project}\n"
            f"tags: [{project}, bug]\nstatus: published\nevidence_level: E1\n---\n\n"
            f"## Problem\n\n{problem['text']}\n\n## Root Cause\n\n{cause['text'][:300]}\n\n"
            f"## Solution\n\n{solution['text'][:500]}\n",
        )


def pasted_queries(data: Path) -> list[str]:
    """A fixed sample of the longer half of the pasted outputs."""
    pastes = [each.query for each in misakanet(data).queries if each.kind == "paste"]
    return random.Random(0).sample(sorted(pastes, key=len)[len(pastes) // 2 :], QUERIES)


def commit(
    remote: Path,
    files: Iterable[tuple[str, str]],
    *,
    first: bool = False,
    ref: str = "refs/heads/main",
) -> None:
    stream = [f"commit {ref}\ncommitter Bench <bench@example.com> 0 +0000\ndata 0\n".encode()]
    stream += [] if first else [b"from refs/heads/main^0\n"]
    for path, text in files:
        stream.append(f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n".encode())
    command = ["git", "-C", remote, "fast-import", "--quiet", "--depth=0"]
    subprocess.run(command, input=b"".join(stream), check=True)


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode > 1:  # 1 is "nothing found"
        sys.exit(f"{command[:2]} failed:\n{done.stderr}")
    return done.stdout


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_over(queries: list[str], search: Callable[[str], object]) -> float:
    return statistics.median(seconds(partial(search, query)) for query in queries)


class Clone:
    """A corpus of `size` lessons, joined through the command line."""

    def __init__(self, folder: Path, data: Path, size: int) -> None:
        self.size, self.remote, self.root = size, folder / f"{size}.git", folder / str(size)
        made = lessons_from(data)
        files = [next(made) for _ in range(size)]
        self._edited = files[0]
        run("git", "init", "--bare", "--initial-branch=main", self.remote)
        settings = ("lessons.toml", f'format = 1\nid = "{size:012x}"\nforge = "git"\n')
        commit(self.remote, [settings, *files], first=True)
        run(LESSONS, "join", self.remote, self.root)

    def command(self, query: str) -> list[object]:
        return [LESSONS, "search", "--repo", self.root, "--json", "--", query]

    def search(self, query: str) -> str:
        return run(*self.command(query))

    def build_seconds(self, query: str) -> float:
        shutil.rmtree(LocalCorpus(self.root).state.index, ignore_errors=True)
        return seconds(partial(self.search, query))

    def seconds_after_sync(self, query: str, number: int) -> float:
        path, text = self._edited
        commit(self.remote, [(path, f"{text}\nSynced change {number}.\n")])
        run(LESSONS, "sync", "--repo", self.root)
        return seconds(partial(self.search, query))

    def seconds_after_change(self, query: str, number: int) -> float:
        path, text = self._edited
        commit(self.remote, [(path, f"{text}\nChange {number}.\n")])
        # The older index is put back, so that the search pays for the update even if sync did.
        cache = LocalCorpus(self.root).state.index
        older = shutil.copytree(cache, cache.with_name("older"), copy_function=os.link)
        run(LESSONS, "sync", "--repo", self.root)
        shutil.rmtree(cache)
        older.rename(cache)
        return seconds(partial(self.search, query))

    def peers(self, queries: list[str]) -> dict[str, float]:
        start = time.perf_counter()
        posts = map(frontmatter.load, map(str, self.root.glob("lessons/*/*.md")))
        documents = [plain_words(f"{post['title']}\n{post.content}") for post in posts]
        plain = BM25Okapi(documents)
        load = time.perf_counter() - start
        fast = bm25s.BM25()
        fast.index(documents, show_progress=False)
        return {
            "load": load,
            "rank_bm25": median_over(queries, lambda q: plain.get_scores(plain_words(q))),
            "bm25s": median_over(
                queries, lambda q: fast.retrieve([plain_words(q)], k=5, show_progress=False)
            ),
        }


def measure(folder: Path, data: Path, sizes: list[int], queries: list[str]) -> list[Timings]:
    clones = [Clone(folder, data, size) for size in sizes]
    clones[0].build_seconds(queries[0])  # compiles the modules
    builds = [clone.build_seconds(queries[0]) for clone in clones]
    # Taking turns spreads the machine's moods over all the processes that are compared.
    turns = [partial(run, sys.executable, "-c", "import typer"), *(c.search for c in clones)]
    rounds = [[seconds(partial(turn, query)) for turn in turns] for query in queries[:ROUNDS]]
    typer, *processes = map(statistics.median, zip(*rounds, strict=True))
    timings = []
    for clone, build, process in zip(clones, builds, processes, strict=True):
        corpus = Corpus(clone.root)
        median_over(queries, corpus.search)
        peaks = (int(run(sys.executable, "-c", PEAK, *clone.command(q))) for q in queries[:3])
        timings.append(
            Timings(
                size=clone.size,
                warm=median_over(queries, corpus.search),
                typer=typer,
                process=process,
                megabytes=max(peaks) / 1024,
                after_sync=statistics.median(
                    clone.seconds_after_sync(queries[n], n) for n in range(CHANGES)
                ),
                after_change=statistics.median(
                    clone.seconds_after_change(queries[n], n) for n in range(CHANGES)
                ),
                build=build,
                **clone.peers(queries),
            )
        )
        gc.collect()
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds misakanet/ and gitbugs/")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--plot", type=Path, help="where to write the plot, such as docs/speed.svg")
    arguments = parser.parse_args()
    queries = pasted_queries(arguments.data)
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"LESSONS_HOME": f"{folder}/home", "LESSONS_AGENT": "bench"}
        # Every module is compiled once, as it is on installing.
        os.environ |= {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
        timings = measure(Path(folder), arguments.data, arguments.sizes, queries)
    words = statistics.median(len(plain_words(query)) for query in queries)
    print(f"Medians of {QUERIES} pasted outputs (median {words} words), {os.cpu_count()} cores.\n")
    print_tables(timings)
    if arguments.plot:
        plot(timings, arguments.plot)


if __name__ == "__main__":
    main()
