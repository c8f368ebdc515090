"""Small corpora on disk, and searchers of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from lessonbook.corpus.lanes import FolderReader
from lessonbook.records.model import Record
from lessonbook.search.index.reader import Changes
from lessonbook.search.results import Lane
from lessonbook.search.searcher import Searcher
from lessonbook.search.wordings import filed

ENGINES = ("tantivy", "rank-bm25")
LOCKED = "sqlite3.OperationalError: database is locked"
LESSONS = {
    "sqlite/locked": (
        "SQLite says the database is locked",
        f"Two workers write at once and one stops with `{LOCKED}`.",
        "Turn on WAL with `PRAGMA journal_mode=WAL` and set a busy timeout on each connection.",
    ),
    "net/port": (
        "The server's port is already in use",
        "Starting the server fails with `listen EADDRINUSE: address already in use`.",
        "Find the old process with `ss -ltnp` and stop it, or choose another port.",
    ),
    "git/identity": (
        "git commit needs an author identity",
        "A commit in a fresh container prints `Author identity unknown`.",
        "Set `git config user.email` and `git config user.name`.",
    ),
}


def write(root, id, title, problem="It broke.", solution="Mend it.", **fields):
    path = root / "lessons" / f"{id}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    head = "".join(f"{k}: {json.dumps(v)}\n" for k, v in {"title": title, **fields}.items())
    text = f"---\n{head}---\n## Problem\n\n{problem}\n\n## Solution\n\n{solution}\n"
    path.write_text(text, encoding="utf-8")
    return path


def fill(root):
    for id, texts in LESSONS.items():
        write(root, id, *texts)


@dataclass(frozen=True)
class ListReader:
    records: Sequence[Record]
    lane: Lane = "reviewed"

    def version(self):
        return "fixed"

    def changes(self, checkpoint):
        return Changes("fixed", "fixed", True, (), self.records, len(self.records))

    def read(self, key):
        return next((record for record in self.records if record.key == key), None)


def searcher_of(folder, progress=None, wordings=None):
    """Each lane is the subfolder of its name. `wordings` holds those of each lesson's id."""
    lanes = [FolderReader(folder / lane, lane) for lane in ("reviewed", "draft", "pending")]
    taught = wordings and ListReader([filed(*each) for each in wordings.items()], "journal")
    return Searcher(folder / "cache", lanes, progress, taught)


def ids(result):
    return [hit.id for hit in result.hits]
