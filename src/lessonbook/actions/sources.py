"""`source`: adding, listing, updating and removing the sources of this node."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lessonbook import sources as settings
from lessonbook.actions import recording
from lessonbook.corpus.documents import left_out
from lessonbook.corpus.lanes import OutsideSource, open_source
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError, OfflineError
from lessonbook.files import BusyError, locked, write_atomically
from lessonbook.git.worktree import fetch_documents
from lessonbook.search.results import SOURCE_LANES, Filters
from lessonbook.sources import SourceSetting, node_sources
from lessonbook.text import one_line

_PATIENT_SECONDS = 600
_IN_A_SYNC_SECONDS = 5
_BETWEEN_BACKGROUND_FETCHES = 600
_SLOW = "It is slow, and is left to the background."


@dataclass(frozen=True)
class Source:
    name: str
    location: str
    path: str
    ref: str
    trust: bool  # whether hooks may show its pages
    added_by: str  # `node`, `fleet` or `project`
    records: int
    commit: str | None  # as last fetched; None for a folder


@dataclass(frozen=True)
class Sources:
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]


def add_source(corpus: LocalCorpus, wanted: SourceSetting) -> Sources:
    """The source, which is added only if it can be read. A known name gets the new settings."""
    corpus.gate.admit(f"{wanted.location} {wanted.ref}", "the source's location")
    setting = settings.checked(wanted._replace(location=_spelled(wanted)))
    source, name = open_source(setting, corpus.state), setting.name
    for other in corpus.source_settings:
        if other.name.lower() == name.lower() and other.location != setting.location:
            raise LessonsError(
                f"A source is named {other.name} already. Choose another name, or remove that one."
            )
    if (cause := _fetch(corpus, source, is_patient=True)) or not source.root.exists():
        _remove_unused_copies(corpus)
        cause = cause or f"There is no Markdown at {one_line(setting.path or setting.location)}."
        raise LessonsError(f"{name} was not added. {cause} Check its location and path.")
    _replace(corpus, name, [setting])
    listed = list_sources(corpus, [name])
    return Sources(listed.sources, (*listed.warnings, *left_out(source.root)))


def _spelled(source: SourceSetting) -> str:
    """The location to store. A folder is read through Git only if it is bare or has a ref."""
    location = source.location.strip()
    if location == settings.STARTER_LOCATION or location.startswith("file://"):
        return location
    place = Path(location).expanduser()
    if location and place.exists():
        is_bare = (place / "HEAD").is_file() and (place / "objects").is_dir()
        return place.resolve().as_uri() if is_bare or source.ref else str(place.resolve())
    if settings.is_on_a_server(location):
        return location
    raise NotFoundError(
        f"{one_line(location)} is no Git URL, folder or page. Give one of those, or `starter`."
    )


def remove_source(corpus: LocalCorpus, name: str) -> Sources:
    """The sources that remain. Feedback on the removed one's pages stays in the journal."""
    if name.lower() not in (each.name.lower() for each in node_sources(corpus.state.sources)):
        (source,) = _named(corpus, [name])
        where = "the fleet's lessons.toml" if source.setting.from_fleet else str(source.root)
        raise LessonsError(f"{name} was not added on this node. It comes from {where}.")
    _replace(corpus, name, [])
    return list_sources(corpus)


def _replace(corpus: LocalCorpus, name: str, new: list[SourceSetting]) -> None:
    with locked(corpus.state.sources_lock):
        others = [s for s in node_sources(corpus.state.sources) if s.name.lower() != name.lower()]
        settings.store_node_sources(corpus.state.sources, others + new)
    _remove_unused_copies(corpus)


def _remove_unused_copies(corpus: LocalCorpus) -> None:
    used = {corpus.state.source_copy(s.location, s.ref, s.path) for s in corpus.source_settings}
    for copy in set(corpus.state.source_copies.glob("*/")) - used:
        with suppress(BusyError), locked(copy.with_suffix(".lock"), 0):  # it is being added
            shutil.rmtree(copy, ignore_errors=True)


def _named(corpus: LocalCorpus, names: Sequence[str]) -> list[OutsideSource]:
    """The sources of these names, or all of them if there are no names."""
    known = {each.setting.name.lower(): each for each in corpus.sources()}
    for name in names:
        if name.lower() not in known:
            raise NotFoundError(f"No source is named {one_line(name)}. See `lessons source list`.")
    return [known[name.lower()] for name in names or known]


def list_sources(corpus: LocalCorpus, names: Sequence[str] = ()) -> Sources:
    sources = _named(corpus, names)
    entries = corpus.searcher.records(Filters(lanes=SOURCE_LANES)) if sources else []
    counts = Counter(entry.lane for entry in entries)
    listed, warnings = [], _faults(corpus, sources)
    for each in sources:
        name, location, path, ref, trust, from_fleet = each.setting
        added_by = "fleet" if from_fleet else "node"
        origin = "project" if each.project else added_by
        records, commit = counts[each.lane], each.commit or None
        listed.append(Source(name, location, path, ref, trust, origin, records, commit))
        if each.fetched and not commit:
            warnings.append(f"{name} has not been fetched yet. Run `lessons source update {name}`.")
        elif not records and each.root.exists():
            warnings.append(f"{name} holds no Markdown pages. Check {each.root}.")
    return Sources(tuple(listed), tuple(warnings))


def failing_sources(sources: Sequence[OutsideSource]) -> Iterator[str]:
    """A warning for each source that is gone, or whose last fetch failed."""
    for each in sources:
        tried = _tried_file(each)
        cause = tried.read_text("utf-8", "replace") if tried and tried.is_file() else ""
        if cause or ((each.commit or not each.fetched) and not each.root.exists()):
            cause = cause or f"{each.root} is missing."
            yield f"The source {each.setting.name} was not updated. {cause}"


def _faults(corpus: LocalCorpus, sources: Sequence[OutsideSource]) -> list[str]:
    written = settings.fleet_sources(corpus.settings.sources)
    return [*(str(s) for s in written if isinstance(s, LessonsError)), *failing_sources(sources)]


def update_sources(corpus: LocalCorpus, names: Sequence[str]) -> Sources:
    """The sources, once they are fetched with all the time that a large repository needs."""
    _fetch_all(corpus, _named(corpus, names), is_patient=True)
    return list_sources(corpus, names)


def keep_sources_current(corpus: LocalCorpus, *, in_background: bool) -> tuple[bool, list[str]]:
    """For a sync: whether any has changed, and warnings. A slow one is left to another process."""
    sources = [s for s in corpus.sources() if not (in_background and _was_tried_lately(s))]
    before = [each.commit for each in sources]
    slow = _fetch_all(corpus, sources, is_patient=False)
    warnings = _faults(corpus, sources)  # before the other process clears what the fetch noted
    if slow:
        recording.spawn(corpus, "source", "update", *slow)
    _remove_unused_copies(corpus)
    return before != [each.commit for each in sources], warnings


def _tried_file(source: OutsideSource) -> Path | None:
    """Its date is that of the last fetch. It holds the failure, which nobody may have seen."""
    return source.fetched and source.fetched.with_suffix(".tried")


def _was_tried_lately(source: OutsideSource) -> bool:
    tried = _tried_file(source)
    age = time.time() - tried.stat().st_mtime if tried and tried.is_file() else -1
    return 0 <= age < _BETWEEN_BACKGROUND_FETCHES


def _fetch_all(corpus: LocalCorpus, sources: list[OutsideSource], *, is_patient: bool) -> list[str]:
    """The names of those that were too slow."""
    with ThreadPoolExecutor(max_workers=16) as pool:
        causes = pool.map(lambda source: _fetch(corpus, source, is_patient), sources)
        return [s.setting.name for s, cause in zip(sources, causes, strict=True) if cause == _SLOW]


def _fetch(corpus: LocalCorpus, source: OutsideSource, is_patient: bool) -> str:
    """Why it was not fetched, or nothing. A sync does not wait for another process's fetch."""
    if not (source.fetched and (tried := _tried_file(source))):
        return ""
    _, url, path, ref, _, _ = source.setting
    copy, cause = corpus.state.source_copy(url, ref, path), ""
    seconds = _PATIENT_SECONDS if is_patient else _IN_A_SYNC_SECONDS
    with suppress(BusyError), locked(copy.with_suffix(".lock"), seconds if is_patient else 0):
        write_atomically(tried, "")
        try:
            write_atomically(source.fetched, fetch_documents(copy, url, ref, path, seconds))
        except (LessonsError, OSError) as error:
            cause = _SLOW if isinstance(error, OfflineError) and not is_patient else str(error)
            write_atomically(tried, cause)
    return cause
