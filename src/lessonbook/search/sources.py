"""The sources of records: a folder as it stands, a commit, and the journal."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.records.layout import identify, record_folders
from lessonbook.records.model import Record, Skipped
from lessonbook.records.text import read_bounded
from lessonbook.search.source import Changes, Lane


def _parsed(data: bytes, corpus_path: str, key: str) -> Record | Skipped:
    from lessonbook.records.parser import parse  # YAML is slow to import

    kind, id = identify(corpus_path) or ("lesson", corpus_path)
    try:
        return parse(data, id, key, kind)
    except LessonsError as error:
        return Skipped(key, str(error))


def _only_record(loaded: Iterable[Record | Skipped]) -> Record | None:
    return next((item for item in loaded if isinstance(item, Record)), None)


def walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Record files with their corpus paths. Links are never followed."""
    try:
        with os.scandir(folder) as scan:
            entries = list(scan)
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        path = f"{prefix}/{entry.name}"
        if entry.is_dir(follow_symlinks=False):
            if not entry.name.startswith(".") and os.access(entry.path, os.R_OK):
                yield from walk(entry.path, path)
        elif entry.is_file(follow_symlinks=False) and identify(path):
            yield path, entry


@dataclass(frozen=True)
class FolderSource:
    """A user's folder, served as it stands on disk."""

    root: Path
    lane: Lane = "reviewed"

    def version(self) -> str:
        return self._digest(self._stamps())

    def changes(self, checkpoint: str | None) -> Changes:
        before, now = json.loads(checkpoint or "{}"), self._stamps()
        changed = [key for key, stamp in now.items() if before.get(key) != stamp]
        return Changes(
            version=self._digest(now),
            checkpoint=json.dumps(now),
            complete=checkpoint is None,
            removed=[key for key in before if key not in now],
            records=(self._load(key, now[key][0]) for key in changed),
            count=len(changed),
        )

    def read(self, key: str) -> Record | None:
        return _only_record(
            self._load(key, path) for path, file in self._corpus_paths(Path(key)) if file.is_file()
        )

    def _corpus_paths(self, file: Path) -> Iterator[tuple[str, Path]]:
        for name, folder in self._folders():
            if file.is_relative_to(folder):
                yield f"{name}/{file.relative_to(folder).as_posix()}", file

    def _folders(self) -> Iterable[tuple[str, Path]]:
        return record_folders(self.root).items()

    def _stamps(self) -> dict[str, list[str]]:
        stamps = {}
        for name, folder in self._folders():
            for path, entry in walk(str(folder), name):
                try:
                    stat = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                # ctime catches an edit that keeps the size and restores mtime.
                stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
                stamps[entry.path] = [path, stamp]
        return stamps

    @staticmethod
    def _digest(stamps: dict[str, list[str]]) -> str:
        return hashlib.sha1(json.dumps(stamps).encode()).hexdigest()

    @staticmethod
    def _load(key: str, corpus_path: str) -> Record | Skipped:
        if not key.isprintable():
            return Skipped(ascii(key), "Its name is not printable UTF-8. Rename it.")
        try:
            return _parsed(read_bounded(Path(key)), corpus_path, key)
        except OSError as error:
            return Skipped(key, f"{error.strerror}.")
