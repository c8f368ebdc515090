"""The static site in Chromium: python -m benchmarks.site DATA

How well its search answers labelled queries, how often its verdict or first lesson is not that of
`lessons search`, and its size and speed with 10,000 lessons.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from collections.abc import Sequence
from itertools import islice
from operator import ne
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import corpora
from benchmarks.samples import _with_code
from benchmarks.speed import LESSONS, lessons_from, run, seconds
from lessonbook.report.site import lesson_files
from lessonbook.search.evaluation import Labelled

# Through the search box, up to the moment when the list is on the page.
ASK = """async (text) => {
  document.getElementById("search").value = text;
  const start = performance.now();
  await update();
  const first = document.querySelector("#results a")?.getAttribute("href") ?? "";
  return [document.getElementById("verdict").dataset.verdict, first, performance.now() - start];
}"""
QUERIES = 30
Answer = tuple[str, str]  # the verdict, and the id of the first lesson that is shown


def figures(queries: Sequence[Labelled], answers: Sequence[Answer]) -> str:
    pairs = list(zip(queries, answers, strict=True))
    right = [(first in q.relevant, verdict) for q, (verdict, first) in pairs if q.relevant]
    unanswerable = [verdict for q, (verdict, _) in pairs if not q.relevant]
    shares = (
        [is_right for is_right, _ in right],
        [is_right and verdict == "match" for is_right, verdict in right],
        [not is_right and verdict == "match" for is_right, verdict in right],
        [verdict == "match" for verdict in unanswerable],
        [verdict == "none" for verdict in unanswerable],
    )
    return "; ".join(f"{statistics.mean(each):.2f}" for each in shares)


def in_browser(page: Page, data_set: corpora.DataSet) -> list[Answer]:
    files = lesson_files([record for record in data_set.records if not record.anchor])
    ids = {file: id for id, file in files.items()}
    asked = (page.evaluate(ASK, each.query) for each in data_set.queries)
    return [(verdict, ids.get(first.partition("#")[0], "")) for verdict, first, _ in asked]


def by_command(data_set: corpora.DataSet) -> list[Answer]:
    with corpora.Catalogs(None) as catalogs:
        searcher = catalogs.of(data_set.records)
        results = [searcher.search(each.query, limit=1) for each in data_set.queries]
    return [(each.verdict, each.found[0].record.page_id if each.found else "") for each in results]


def quality(browser: Browser, data: Path, folder: Path, misses: bool) -> None:
    print("| Corpus | Lessons; queries with, without an answer | The site | Answers that differ |")
    print("|---|---|---|---|")
    sets = {data / n: corpora.misakanet(data, n) for n in ("misakanet-authored", "misakanet")}
    sets |= {data / "error-pages" / each.name: each for each in corpora.error_pages(data)}
    for root, data_set in sets.items():
        site = folder / data_set.name
        run(LESSONS, "report", "--repo", root, "--site", site)
        # The site has no drafts, so neither has the command, and they answer no query.
        kept = [record for record in data_set.records if record.status == "published"]
        ids = {record.page_id for record in kept}
        queries = [q for q in data_set.queries if not q.relevant or ids.intersection(q.relevant)]
        data_set = corpora.DataSet(data_set.name, data_set.family, kept, queries)
        page = browser.new_page()
        page.goto((site / "index.html").as_uri())
        answers = in_browser(page, data_set)
        differing = sum(map(ne, answers, by_command(data_set)))
        answerable = sum(bool(each.relevant) for each in queries)
        counts = f"{len(ids)}; {answerable}, {len(queries) - answerable}"
        print(
            f"| {data_set.name} | {counts} | {figures(queries, answers)} | {differing} |",
            flush=True,
        )
        if root.parent.name == "error-pages":
            coded = [_with_code(data_set.name, each) for each in queries if each.relevant]
            found = in_browser(page, corpora.DataSet("", "", kept, coded))
            right = sum(a == ("match", q.relevant[0]) for q, a in zip(coded, found, strict=True))
            print(f"| with the tool's code put back | | {right} of {len(coded)} are a match | |")
        for query, (verdict, first) in zip(queries, answers, strict=True):
            if misses and verdict == "match" and first not in query.relevant:
                print(f"  {query.query[-160:]!r}\n    got {first}, not {query.relevant[:1]}")


def scale(browser: Browser, data: Path, folder: Path, size: int) -> None:
    corpus, site = folder / "large", folder / "large-site"
    for path, text in islice(lessons_from(data), size):
        (corpus / path).parent.mkdir(parents=True, exist_ok=True)
        (corpus / path).write_text(text, "utf-8")
    before = os.times()
    waited = seconds(lambda: run(LESSONS, "report", "--repo", corpus, "--site", site))
    worked = sum(os.times()[2:4]) - sum(before[2:4])
    sizes = [file.stat().st_size for file in site.rglob("*") if file.is_file()]
    print(f"\n{size:,} lessons: built in {waited:.0f} s ({worked:.0f} s of processor time),")
    print(f"{len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB")
    largest = max(file.stat().st_size for file in site.glob("domains/*"))
    print(f"The largest page of a domain: {largest / 1000:.0f} KB")
    outputs, reports = corpora.error_pages(data)[0].queries, corpora.gitbugs(data).queries
    queries = outputs[: QUERIES // 2] + reports[: QUERIES // 2]
    first_pages, *columns = zip(
        *(first_visit(browser, site, q.query) for q in queries), strict=True
    )
    print(f"The first page, with its scripts and style: {max(first_pages):.0f} KB")
    for unit, column in zip(("ms", "KB", "files"), columns, strict=True):
        median = statistics.median(column)
        print(f"A first search, {unit}: median {median:.0f}, most {max(column):.0f}")


def first_visit(browser: Browser, site: Path, query: str) -> tuple[float, float, float, int]:
    """The first page's kilobytes, and then a search's milliseconds, kilobytes and files."""
    page, loaded = browser.new_page(), list[Path]()
    page.on(
        "request", lambda request: loaded.append(Path(url2pathname(urlsplit(request.url).path)))
    )
    page.goto((site / "index.html").as_uri())
    before = len(loaded)
    milliseconds = page.evaluate(ASK, query)[2]
    page.close()
    sizes = [file.stat().st_size / 1000 for file in loaded]
    return sum(sizes[:before]), milliseconds, sum(sizes[before:]), len(sizes) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, default=10_000, help="0 measures only the answers")
    parser.add_argument("--misses", action="store_true", help="print each wrong match")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ["LESSONS_HOME"] = f"{scratch}/home"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        quality(browser, arguments.data.resolve(), Path(scratch), arguments.misses)
        if arguments.size:
            scale(browser, arguments.data, Path(scratch), arguments.size)


if __name__ == "__main__":
    main()
