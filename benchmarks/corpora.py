"""The two labelled data sets, and the third of their queries that is set aside."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lessonbook.corpus.lanes import FolderSource
from lessonbook.records.model import Record
from lessonbook.records.parser import parse
from lessonbook.search.labelled import Labelled, read_labelled
from lessonbook.search.searcher import Searcher
from lessonbook.search.source import Changes, Lane


@dataclass(frozen=True)
class ListSource:
    records: Sequence[Record]
    lane: Lane = "reviewed"

    def version(self) -> str:
        return "fixed"

    def changes(self, checkpoint: str | None) -> Changes:
        return Changes("fixed", "fixed", True, (), self.records, len(self.records))

    def read(self, key: str) -> Record | None:
        return next((record for record in self.records if record.key == key), None)


class Catalogs:
    """Indexes lists of records in a temporary folder. All share one cache of embeddings."""

    def __init__(self, vectors: Path | None) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._vectors = (vectors or Path(self._folder.name, "vectors.sqlite")).resolve()
        self._made: dict[tuple[str, ...], Searcher] = {}

    def __enter__(self) -> "Catalogs":
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()

    def of(self, records: Sequence[Record]) -> Searcher:
        ids = tuple(record.id for record in records)
        if ids not in self._made:
            folder = Path(tempfile.mkdtemp(dir=self._folder.name))
            (folder / "vectors.sqlite").symlink_to(self._vectors)
            self._made[ids] = Searcher(folder, [ListSource(records)])
        return self._made[ids]


@dataclass(frozen=True)
class DataSet:
    records: list[Record]
    queries: list[Labelled]

    def groups(self) -> dict[str, int]:
        """A fixed random number by query id. Queries that share an answer share their number."""
        answer_sets: list[set[str]] = []
        for query in self.queries:
            joined = set(query.relevant) or {query.id}
            joined.update(*(each for each in answer_sets if each & joined))
            answer_sets = [each for each in answer_sets if not each & joined] + [joined]
        first = {name: min(each) for each in answer_sets for name in each}
        return {
            query.id: int(
                hashlib.sha1(first[(*query.relevant, query.id)[0]].encode()).hexdigest(), 16
            )
            for query in self.queries
        }

    def part(self, *, set_aside: bool) -> list[Labelled]:
        groups = self.groups()
        return [query for query in self.queries if (groups[query.id] % 3 == 0) == set_aside]


def misakanet(data: Path) -> DataSet:
    changes = FolderSource((data / "misakanet").resolve()).changes(None)
    records = sorted((r for r in changes.records if isinstance(r, Record)), key=lambda r: r.id)
    queries = [
        replace(query, relevant=tuple(name.removesuffix(".md") for name in query.relevant))
        for query in read_labelled(data / "misakanet" / "queries.jsonl")
    ]
    return DataSet(records, queries)


def bug_reports(data: Path) -> list[dict[str, str]]:
    with (data / "gitbugs" / "corpus.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def gitbugs(data: Path) -> DataSet:
    records = [
        parse(f"---\ntitle: {json.dumps(bug['title'])}\n---\n{bug['text']}".encode(), bug["id"])
        for bug in bug_reports(data)
    ]
    return DataSet(records, read_labelled(data / "gitbugs" / "queries.jsonl"))
