"""The records of the sources, each under its source's name."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lessonbook.config import read_settings
from lessonbook.corpus.documents import DocumentFile, page_at
from lessonbook.corpus.lanes import CommitSource, FolderSource
from lessonbook.corpus.location import Location, is_users_own, project_corpus
from lessonbook.errors import LessonsError
from lessonbook.git.clone import is_joined
from lessonbook.project import Project
from lessonbook.records.layout import PAGE_SUFFIXES, STARTER
from lessonbook.records.model import Record
from lessonbook.search.source import (
    FLEET_SOURCE,
    OUTSIDE,
    PROJECT_SOURCE,
    TRUSTED,
    Changes,
    Lane,
    Source,
)
from lessonbook.sources import STARTER_LOCATION, SourceSetting
from lessonbook.state import State, short_hash


class OutsideSource(NamedTuple):
    setting: SourceSetting
    root: Path  # of its documents
    documents: Source
    fetched: Path | None = None  # holds the commit of a Git source, so no file need be checked
    project: str = ""  # that it lies in, if it is a project's own

    @property
    def lane(self) -> Lane:
        lane = f"{TRUSTED if self.setting.trust else OUTSIDE}:{self.setting.name}"
        return f"{lane}:{short_hash(self.root)}" if self.project else lane

    @property
    def commit(self) -> str:
        """Empty for a folder, and until the first fetch."""
        with suppress(OSError):
            return self.fetched.read_text("utf-8") if self.fetched else ""
        return ""

    def version(self) -> str:
        return f"{self.root} {self.commit}" if self.fetched else self.documents.version()

    def changes(self, checkpoint: str | None) -> Changes:
        version = self.version() if self.fetched else None  # first, as a fetch may be under way
        changes = self.documents.changes(checkpoint)
        records = (self._named(r) if isinstance(r, Record) else r for r in changes.records)
        return replace(changes, version=version or changes.version, records=records)

    def read(self, key: str) -> Record | None:
        record = self.documents.read(key)
        return record and self._named(record)

    def _named(self, record: Record) -> Record:
        """With names that no record of the corpus has, so it can pass for none."""
        name = self.setting.name
        scope = f"{name}:{self.project}" if self.project else name
        return replace(
            record,
            id=f"{name}:{record.id}",
            uid=f"{scope}:{record.uid or record.id}" if record.uid or self.project else "",
            supersedes=(*record.supersedes, *(f"{scope}:{uid}" for uid in record.supersedes)),
            source_name=name,
        )


class _PageSource(FolderSource):
    """`root` is one file."""

    def _documents(self, towards: str = "") -> Iterator[DocumentFile]:
        return page_at(self.root)


def fetched_commit_file(copy: Path) -> Path:
    return copy / ".git" / "lessons-fetched"


def open_source(setting: SourceSetting, state: State) -> OutsideSource:
    fetched = None
    if setting.is_git:
        folder = state.source_copy(setting.location, setting.ref, setting.path)
        fetched = fetched_commit_file(folder)
    else:
        folder = STARTER if setting.location == STARTER_LOCATION else Path(setting.location)
    root = folder / setting.path
    is_page = root.suffix.lower() in PAGE_SUFFIXES and not root.is_dir()
    return OutsideSource(setting, root, (_PageSource if is_page else FolderSource)(root), fetched)


def nearby_sources(location: Location, id: str, project: Project) -> Iterator[OutsideSource]:
    """The project's own lessons, and the fleet's where the project's are the corpus."""
    folder = project_corpus(project)
    is_served = folder in (location.root, location.fleet, STARTER.parent)
    if folder and not is_served and not _has_id(folder, id):
        setting = SourceSetting(PROJECT_SOURCE, str(folder), trust=is_users_own(folder))
        yield OutsideSource(setting, folder, FolderSource(folder), project=project.name)
    if (fleet := location.fleet) and is_joined(fleet) and not _has_id(fleet, id):
        setting = SourceSetting(FLEET_SOURCE, str(fleet), trust=True)
        yield OutsideSource(setting, fleet, CommitSource(fleet))


def _has_id(root: Path, id: str) -> bool:
    """Another clone of the corpus itself is no source."""
    with suppress(LessonsError, OSError):
        return bool(id) and read_settings(root).id == id
    return False
