"""Finds and opens a corpus, and hands out its parts."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from lessonbook import config
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.git.clone import is_joined, read_synced, user_name
from lessonbook.git.state import short_hash, state_folder
from lessonbook.journal.evidence import evidence_for
from lessonbook.journal.store import Journal
from lessonbook.records.model import KINDS, Record
from lessonbook.records.secrets import Gate
from lessonbook.records.text import one_line
from lessonbook.search import sources
from lessonbook.search.catalog import Catalog
from lessonbook.search.results import Engine, Entry, Filters, SearchResult, Standing
from lessonbook.search.shelf import LANES
from lessonbook.search.source import Lane

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the starter lessons; a source tree has them at its top level.
STARTER = (
    _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parents[1] / "lessons"
)


def last_joined_file() -> Path:
    return config.data_home() / "last-joined"


def _locate(path: str | os.PathLike[str] | None) -> Path:
    if named := path or os.environ.get("LESSONS_REPO"):
        return Path(named).expanduser()
    for folder in (Path.cwd(), *Path.cwd().parents):
        if os.path.isfile(folder / config.SETTINGS_FILE):  # noqa: PTH113 (it may be unreadable)
            return folder
    pointer = last_joined_file()
    return Path(os.fsdecode(pointer.read_bytes())) if pointer.is_file() else STARTER


class Corpus:
    """A folder of lessons. `root` and `search` are public; the rest serves the commands.

    Without `path`, it is the first of: LESSONS_REPO, the enclosing folder that has lessons.toml,
    the clone last joined, the starter lessons.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.root = _locate(path).resolve()
        if not self.root.is_dir():
            raise LessonsError(
                f"There is no corpus at {self.root}: it is not a folder. Check --repo and "
                "LESSONS_REPO, or get one with `lessons join URL` or `lessons init DIR`."
            )
        self.joined = is_joined(self.root)
        self.progress: Callable[[int, int], None] | None = None
        self.place = short_hash(self.root)
        name = self.settings.id or ("starter" if self.root == STARTER else self.place)
        self.state = state_folder(config.data_home() / "corpora" / name, self.root)
        self.cache = config.cache_home() / f"{self.place}-{self.state.name}"
        self.journal = Journal(self.state / "journal.sqlite", lambda: self.share, lambda: self.gate)

    def search(
        self,
        text: str,
        limit: int = 5,
        include_weak: bool = False,
        *,
        domain: str | None = None,
        tags: Sequence[str] = (),
        kinds: Sequence[str] = (),
        pending: bool = False,
        engine: Engine = "tantivy",
        explain: bool = False,
    ) -> SearchResult:
        """Find the records for a pasted failure or a description. The text is never syntax."""
        for kind in kinds:
            if kind.lower() not in KINDS:
                raise LessonsError(f"There is no kind {kind!r}. Use one of {', '.join(KINDS)}.")
        return self.catalog.search(
            text,
            limit=limit,
            include_weak=include_weak,
            filters=Filters(
                domain, tuple(tags), tuple(kinds), LANES if pending else Filters().lanes
            ),
            engine=engine,
            explain=explain,
            standings=self.standings,
        )

    def entry(self, name: str, lanes: Sequence[Lane] = LANES) -> Entry:
        """The record with an id, a uid or a unique ending of an id; a reviewed one comes first."""
        found = sorted(self.catalog.find(name, tuple(lanes)), key=lambda e: lanes.index(e.lane))
        ids = list(dict.fromkeys(entry.record.id for entry in found))
        if not ids:
            raise self._unknown(name, lanes)
        if len(ids) > 1:
            raise LessonsError(f"{name} fits several: {', '.join(ids[:10])}. Give more of the id.")
        return found[0]

    def _unknown(self, name: str, lanes: Sequence[Lane]) -> NotFoundError:
        places = {"reviewed": "published", "draft": "your draft", "journal": "in the journal"}
        for other in self.catalog.find(name)[:1]:
            place = places.get(other.lane, "only proposed so far")
            return NotFoundError(f"{other.record.id} is {place}, so this command cannot take it.")
        listed = (entry.record.id for entry in self.catalog.records(Filters(lanes=tuple(lanes))))
        near = [id for id in listed if name.casefold() in id.casefold()][:3]
        advice = f"Did you mean {' or '.join(near)}?" if near else "`lessons list` shows ids."
        return NotFoundError(f"No record has the id {one_line(name)}. {advice}")

    @property
    def is_shared(self) -> bool:
        return (self.root / ".git").exists()

    def agent(self, name: str | None = None) -> str:
        chosen = (
            name or os.environ.get("LESSONS_AGENT") or user_name(self.root, self.cache / "user")
        )
        return self.gate.admit(one_line(chosen, 100), "the agent's name")

    def standings(self, records: Sequence[Record]) -> list[Standing]:
        folded = evidence_for(self.journal, records, self.settings.decay_days)
        return [Standing(len(each.confirmed_by), each.flags, each.dormant) for each in folded]

    @cached_property
    def catalog(self) -> Catalog:
        reviewed = (
            sources.CommitSource(self.root) if self.joined else sources.FolderSource(self.root)
        )
        unreviewed = (
            sources.MirrorSource(self.state / "drafts", "draft"),
            sources.PendingSource(self.state / "pending", "pending"),
            sources.JournalSource(self.journal),
        )
        return Catalog(self.cache / "index", [reviewed, *unreviewed], self.progress)

    @property
    def settings(self) -> config.Settings:
        if self.joined:
            return config.settings_from(read_synced(self.root).settings)
        return config.read_settings(self.root)

    @property
    def gate(self) -> Gate:
        return Gate(self.settings.allowed_secrets)

    @property
    def share(self) -> str:
        limit = self.state / "share"
        chosen = limit.read_text("utf-8") if limit.is_file() else ""
        return config.least_shared(self.settings.share, chosen, os.environ.get("LESSONS_SHARE", ""))
