"""A corpus's files, settings, state, journal and index. Programs use `api.Corpus` instead."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from lessonbook import config
from lessonbook.corpus import lanes as readers
from lessonbook.corpus.documents import documents_in, proposals_in, records_in
from lessonbook.corpus.lanes import CommitReader, FolderReader, OutsideSource
from lessonbook.corpus.location import MERELY_CLONED, choice_file, locate, place_of
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.git import clone
from lessonbook.journal.outgoing import Sharing, place_by_name
from lessonbook.journal.standing import Feedback, Standing, feedback_in_force, standings_of
from lessonbook.journal.store import Journal
from lessonbook.project import Project, host_of, project_in, project_name
from lessonbook.records.layout import STARTER, record_folders
from lessonbook.records.model import Record
from lessonbook.records.secrets import Gate
from lessonbook.search.index.reader import LANES
from lessonbook.search.ranking import Findings
from lessonbook.search.results import Entry, Filters, Lane, group_of
from lessonbook.search.searcher import Searcher
from lessonbook.sources import SourceSetting, fleet_sources, node_sources
from lessonbook.state import Home, State
from lessonbook.text import composed, one_line

_STARTER_STATE = "starter"


class LocalCorpus:
    def __init__(
        self, path: str | os.PathLike[str] | None = None, project: Project | None = None
    ) -> None:
        """Without `project`, the agent works in the current folder."""
        self._project = project
        self._location = locate(path, project)
        self.is_named = bool(path or os.environ.get("LESSONS_REPO"))
        self.root, self.has_consent = self._location.root, self._location.has_consent
        if not self.root.is_dir():
            raise LessonsError(
                f"There is no corpus at {self.root}: it is not a folder. Check the path and "
                "LESSONS_REPO, or get one with `lessons join URL` or `lessons init DIR`."
            )
        self._searcher: tuple[list[OutsideSource], Searcher] | None = None
        self.joined = clone.is_joined(self.root)
        self.progress: Callable[[int, int], None] | None = None
        self.state = State(self.root, self._state_name)
        self.journal = Journal(
            self.state.journal,
            lambda: self.sharing,
            lambda: self.gate,
            lambda: (self.project.name, self.place),
        )

    @property
    def _state_name(self) -> str:
        """Its state's name. With the starter lessons' name, it would be sent their events."""
        if self.root == STARTER:
            return _STARTER_STATE
        id = self.settings.id
        is_posing = id.lower() == _STARTER_STATE and clone.project_only_flag(self.root).exists()
        return "" if is_posing else id

    def search(self, text: str, filters: Filters, **options: Any) -> Findings:
        """What `Searcher.search` finds, weighed by what the journal says of each record."""
        return self.searcher.search(text, filters=filters, standings=self.standings, **options)

    def entry(self, name: str, lanes: Sequence[Lane] = LANES) -> Entry:
        """A whole record, for a command that changes it."""
        found = self.entry_or_topic(name, lanes)
        if found.record.anchor:
            raise LessonsError(
                f"{found.record.id} is one topic of a page, and this command takes the whole "
                f"page. If you mean that, give {found.record.page_id}."
            )
        return found

    def entry_or_topic(self, name: str, lanes: Sequence[Lane] = LANES) -> Entry:
        """The record with this id, uid or unique ending of an id. A reviewed one comes first."""
        found = sorted(self.searcher.find(name, lanes), key=lambda e: lanes.index(group_of(e.lane)))
        ids = list(dict.fromkeys(entry.record.id for entry in found))
        if not ids:
            raise self._unknown(name, lanes)
        if len(ids) > 1:
            raise LessonsError(f"{name} fits several: {', '.join(ids[:10])}. Give more of the id.")
        return found[0]

    def _unknown(self, name: str, lanes: Sequence[Lane]) -> NotFoundError:
        places = {"reviewed": "published", "draft": "your draft", "journal": "in the journal"}
        for other in self.searcher.find(name)[:1]:
            if source := other.record.source_name:
                return NotFoundError(
                    f"{other.record.id} is in the source {source}, which is read-only. "
                    f"`lessons new --from {other.record.id}` makes it a draft of your own."
                )
            place = places.get(other.lane, "only proposed so far")
            return NotFoundError(f"{other.record.id} is {place}, so this command cannot take it.")
        page, _, anchor = name.rpartition("#")
        for other in self.searcher.find(page)[:1] if page else ():
            return NotFoundError(
                f"{other.record.id} has no topic #{one_line(anchor)}. "
                f"`lessons show {other.record.id}` prints the whole page."
            )
        listed = (entry.record.id for entry in self.searcher.records(Filters(lanes=tuple(lanes))))
        near = [id for id in listed if name.casefold() in id.casefold()][:3]
        advice = f"Did you mean {' or '.join(near)}?" if near else "`lessons list` shows ids."
        return NotFoundError(f"No record has the id {one_line(name)}. {advice}")

    @cached_property
    def project(self) -> Project:
        found = self._project or project_in(".")
        return found._replace(name=self.gate.redact(found.name))

    @cached_property
    def fleet(self) -> "LocalCorpus | None":
        """The joined corpus, where a project's takes its place. The user's hooks still use it."""
        root = self._location.fleet
        return LocalCorpus(root, self._project) if root and root.is_dir() else None

    def beyond_the_project(self) -> "LocalCorpus":
        """The corpus for work that reaches other projects, which a checked-in one must not."""
        if not self._location.is_checked_in:
            return self
        return self.fleet or LocalCorpus(STARTER, self._project)

    def seen_from(self, project: Project) -> "LocalCorpus":
        """This corpus, for what was done in another project."""
        other = LocalCorpus(self.root, project)
        other.has_consent = self.has_consent
        return other

    def chosen_root(self) -> Path:
        """The root, to be named in a host's settings. That counts as consent, so it needs it."""
        if not self.has_consent:
            raise LessonsError(MERELY_CLONED)
        return self.root

    @property
    def is_shared(self) -> bool:
        return (clone.top_of(self.root) / ".git").exists()

    def agent(self, name: str | None = None) -> str:
        named = name or os.environ.get("LESSONS_AGENT")
        chosen = named or clone.user_name(self.root, self.state.user_name)
        return self.gate.admit(one_line(composed(chosen), 100), "the agent's name")

    def standings(self, records: Sequence[Record]) -> list[Standing]:
        settings = self.settings
        return standings_of(self.journal, self.root, records, settings.decay_days, settings.trust)

    def feedback_in_force(self, records: Sequence[Record]) -> list[list[Feedback]]:
        """For each record, the confirmations and flags that its standing counts."""
        return feedback_in_force(self.journal, self.root, records)

    @property
    def source_settings(self) -> list[SourceSetting]:
        """This node's sources, and those of the fleet that have other names."""
        own = node_sources(self.state.sources)
        names = {each.name.lower() for each in own}
        of_fleet = fleet_sources(self.settings.sources) if self.has_consent else ()
        valid = (each for each in of_fleet if isinstance(each, SourceSetting))
        return own + [each for each in valid if each.name.lower() not in names]

    def sources(self) -> list[OutsideSource]:
        named = [readers.open_source(each, self.state) for each in self.source_settings]
        taken = {part for each in named for part in (each.root, each.setting.name)}
        return named + [s for s in self._nearby if taken.isdisjoint((s.root, s.setting.name))]

    @cached_property
    def _nearby(self) -> list[OutsideSource]:
        return list(readers.nearby_sources(self._location, self.settings.id, self.project))

    @property
    def searcher(self) -> Searcher:
        """A server lives through syncs and `source add`, so the sources are looked up each time."""
        sources = self.sources()
        if self._searcher is None or self._searcher[0] != sources:
            reviewed = CommitReader(self.root) if self.joined else FolderReader(self.root)
            drafts = readers.DraftReader(self.state.drafts.texts, "draft", records_in)
            pending = FolderReader(self.state.pending, "pending", proposals_in)
            lanes = [reviewed, drafts, pending, readers.JournalReader(self.journal), *sources]
            wordings = readers.WordingReader(self.journal, kinds=("wording",))
            self._searcher = sources, Searcher(self.state.index, lanes, self.progress, wordings)
        return self._searcher[1]

    @property
    def settings(self) -> config.Settings:
        if self.joined:
            return config.settings_from(clone.read_synced(self.root).settings)
        return config.read_settings(self.root)

    @property
    def gate(self) -> Gate:
        return Gate(self.settings.allowed_secrets)

    @property
    def share(self) -> str:
        if not self.has_consent:
            return "off"
        files = (Home().share_limit, self.state.share_limit)
        limits = (file.read_text("utf-8") for file in files if file.is_file())
        return config.least_shared(self.settings.share, *limits, os.getenv("LESSONS_SHARE", ""))

    @property
    def sharing(self) -> Sharing:
        remote = f"ssh://{clone.remote_address(self.root)}"
        host, listed = host_of(remote), self.settings.projects
        if listed is None:
            listed = (f"{remote.rpartition('/')[0]}/*" if host else "*",)
        patterns = [f"{host_of(each)}/{project_name(each)}".lstrip("/") for each in listed]
        return Sharing(self.share, patterns, host, cache(self._is_published))

    @cached_property
    def place(self) -> str:
        return place_of(self.project, self.root)

    def may_name(self, project: str) -> bool:
        """Whether a project's name may go into a draft whose author has not typed it."""
        place = self.place if project == self.project.name else place_by_name(project)
        has_remote = self.joined or clone.origin_in_settings(self.root)
        return not has_remote or self.sharing.covers(project, place)

    def _is_published(self, subject: str) -> bool:
        of_fleet = (s for s in fleet_sources(self.settings.sources) if isinstance(s, SourceSetting))
        own = {each.name for each in node_sources(self.state.sources)}
        if any(subject.startswith(f"{s.name}:") and s.name not in own for s in of_fleet):
            return True
        found = self.searcher.find(subject, ("reviewed", "pending"))
        return any(entry.record.subject == subject for entry in found)


def watched_files(corpus: LocalCorpus) -> Iterator[Path]:
    """The files that change when a hook may have something new to say before a command.

    A sync ends by updating the index, so the index stands for whatever a sync brings.
    """
    state = corpus.state
    yield from (state.index / "index" / "meta.json", state.mistake_stamp, state.refusal_untold)
    yield from (state.sources, state.pending, Home().last_joined)
    yield from filter(None, [choice_file(corpus.project)])
    yield from [clone.synced_file(corpus.root)] if corpus.joined else _documents(corpus.root)
    for source in (each for each in corpus.sources() if each.setting.trust):
        if isinstance(source.documents, CommitReader):
            yield clone.synced_file(source.root)
        else:
            yield from [source.fetched] if source.fetched else _documents(source.root)


def _documents(root: Path) -> set[Path]:
    """The documents with their folders, which change when a file is added."""
    if not root.is_dir():
        return {root}
    files = {Path(document.entry.path) for document in documents_in(root)}
    tops = set(record_folders(root).values())
    parents = {file.parent for file in files}
    inside = {up for each in parents for up in (each, *each.parents) if root in up.parents}
    empty = {folder for top in tops for folder in top.glob("[!.]*/")}
    return {root / config.SETTINGS_FILE, *files, *tops, *inside, *empty}
