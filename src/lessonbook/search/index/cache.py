"""Keeping the index current, beside other processes and whatever state its folder is in."""

import os
from _thread import allocate_lock
from collections.abc import Callable, Collection, Sequence
from itertools import count
from pathlib import Path
from typing import TypeVar

from tantivy import Index, IndexWriter

from lessonbook.errors import LessonsError
from lessonbook.files import BusyError, locked
from lessonbook.records.model import Skipped
from lessonbook.search.index import snapshot as stored
from lessonbook.search.index.reader import Changes, IndexReader, LaneReader
from lessonbook.search.index.snapshot import DamagedIndexError, LaneState, Snapshot, tantivy_errors
from lessonbook.search.results import FLEET_SOURCE, PROJECT_SOURCE, TRUSTED, Engine, Lane, is_own

T = TypeVar("T")
Progress = Callable[[int, int], None]  # called with the records done and their total

BRIEF_WAIT_SECONDS = 2.0
_LONG_WAIT_SECONDS = 600.0
_PROJECTS_KEPT = 8
_HEAP_BYTES = 128_000_000
_PROGRESS_EVERY = 200
_EMPTY = LaneState(version="", skipped={}, added=0, terms=0)


class IndexCache:
    def __init__(self, folder: Path, readers: Sequence[LaneReader], progress: Progress | None):
        self.folder = self._given_folder = folder
        self._readers, self._progress = readers, progress
        self._snapshot: Snapshot | None = None
        self._moving = allocate_lock()

    def read_with(
        self, engine: Engine, use: Callable[[IndexReader, bool], T], wanted: Collection[Lane]
    ) -> T:
        """What `use` makes of the index, or for rank-bm25 of a scan of the same lanes."""
        if engine != "rank-bm25":
            return self.read(use, wanted)
        from lessonbook.search.index.scan import Scan

        return use(Scan.of(self._readers_of(wanted)), True)

    def read(
        self, use: Callable[[Snapshot, bool], T], wanted: Collection[Lane], *, patient: bool = False
    ) -> T:
        """What `use` makes of the index and of whether it is current. Damage starts a rebuild."""
        readers = self._readers_of(wanted)
        try:
            return use(*self._newest(readers, patient))
        except DamagedIndexError:
            return use(self._update(readers, _LONG_WAIT_SECONDS, afresh=True), True)

    def _readers_of(self, wanted: Collection[Lane]) -> list[LaneReader]:
        """The corpus's own lanes, and only the `wanted` sources': a hook waits for no other."""
        return [each for each in self._readers if is_own(each.lane) or each.lane in wanted]

    def _newest(self, readers: list[LaneReader], patient: bool) -> tuple[Snapshot, bool]:
        versions = {reader.lane: reader.version() for reader in readers}
        snapshot = self._snapshot
        if snapshot is None or not self._holds(snapshot, versions) or not snapshot.is_untouched():
            snapshot = self._snapshot = stored.open_snapshot(self.folder / "index")
        if snapshot and self._holds(snapshot, versions):
            return snapshot, True
        if snapshot is None or patient:
            return self._update(readers, _LONG_WAIT_SECONDS), True
        try:
            return self._update(readers, BRIEF_WAIT_SECONDS), True
        except BusyError:
            return snapshot, False

    def _holds(self, snapshot: Snapshot, versions: dict[Lane, str]) -> bool:
        indexed = {lane: state["version"] for lane, state in snapshot.lanes.items()}
        return versions.items() <= indexed.items() and not self._unwanted(snapshot)

    def _unwanted(self, snapshot: Snapshot) -> list[Lane]:
        """The lanes of removed sources. Those that other projects and commands use are kept."""
        wanted = {f"{TRUSTED}:{FLEET_SOURCE}", *(each.lane for each in self._readers)}
        others = [lane for lane in snapshot.lanes if not is_own(lane) and lane not in wanted]
        of_projects = [lane for lane in others if f":{PROJECT_SOURCE}:" in lane]
        return [lane for lane in others if lane not in of_projects[-_PROJECTS_KEPT:]]

    def _update(self, readers: list[LaneReader], seconds: float, afresh: bool = False) -> Snapshot:
        folder, index = self.folder, self.folder / "index"
        try:
            index.mkdir(parents=True, exist_ok=True)
            if not (os.access(folder, os.W_OK) and os.access(index, os.W_OK)):
                raise PermissionError("the folder is read-only")
            with locked(folder / "index.lock", seconds):
                old = None if afresh else stored.open_snapshot(index)
                self._snapshot = snapshot = self._written(index, old, readers)
            return snapshot
        except (OSError, DamagedIndexError) as error:
            if isinstance(error, DamagedIndexError) and not afresh:
                raise  # a rebuild mends it, unless the disk is full
            if folder != self._given_folder:
                raise self._unwritable(error) from None
            self._move_to_private_folder()
            return self._update(readers, seconds, afresh)

    def _written(self, folder: Path, old: Snapshot | None, readers: list[LaneReader]) -> Snapshot:
        """The current index. Records, checkpoints and versions are stored in one commit."""
        if old is None:
            import shutil  # slow to import, and a reader removes nothing

            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True, exist_ok=True)
        states, dropped = (dict(old.lanes), self._unwanted(old)) if old else ({}, [])
        changed = {
            reader.lane: reader.changes(old.checkpoint(reader.lane) if old else None)
            for reader in readers
            if reader.lane not in states or states[reader.lane]["version"] != reader.version()
        }
        if old and not changed and not dropped:  # another process has just done it
            return old
        total, steps = sum(changes.total for changes in changed.values()), count(1)

        def advance() -> None:
            done = next(steps)
            if self._progress and (done % _PROGRESS_EVERY == 0 or done == total):
                self._progress(done, total)

        with tantivy_errors():
            index = old.index if old else Index(stored.schema(), str(folder))
            writer = index.writer(_HEAP_BYTES, 1)
        try:
            for lane, changes in changed.items():
                states[lane] = _apply(writer, lane, changes, states.pop(lane, _EMPTY), advance)
            for lane in dropped:
                del states[lane]
                writer.delete_documents_by_term("mark", f"lane:{lane}")
                writer.delete_documents_by_term("mark", f"checkpoint:{lane}")
            _replace(writer, "state", [stored.FORMAT, states])
            with tantivy_errors():
                writer.commit()
        finally:
            with tantivy_errors():
                writer.wait_merging_threads()  # also drops what is uncommitted, and tantivy's lock
        return Snapshot(folder)

    def _move_to_private_folder(self) -> None:
        import shutil  # these are slow to import, and rarely needed
        import tempfile
        import weakref

        with self._moving:
            if self.folder == self._given_folder:
                try:
                    self.folder = Path(tempfile.mkdtemp(prefix="lessons-index-"))
                except OSError as error:
                    raise self._unwritable(error) from None
                weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def _unwritable(self, error: Exception) -> LessonsError:
        return LessonsError(
            f"Cannot build the index in {self._given_folder} or in a temporary folder: {error}. "
            "Free some space there, or set LESSONS_HOME to another folder."
        )


@tantivy_errors()
def _replace(writer: IndexWriter, mark: str, data: object) -> None:
    writer.delete_documents_by_term("mark", mark)
    writer.add_document(stored.document([mark], data))


def _apply(
    writer: IndexWriter, lane: Lane, changes: Changes, old: LaneState, advance: Callable[[], None]
) -> LaneState:
    """The lane's new state, once its changes are handed to the writer."""
    if changes.complete:
        writer.delete_documents_by_term("mark", f"lane:{lane}")
        old = _EMPTY
    skipped, added, terms = dict(old["skipped"]), old["added"], old["terms"]

    def forget(key: str) -> None:
        skipped.pop(key, None)
        if not changes.complete:
            writer.delete_documents_by_term("mark", stored.key_mark(lane, key))

    for key in changes.removed:
        forget(key)
    for record in changes.records:
        if isinstance(record, Skipped) or not record.anchor:
            forget(record.key)  # and with a page, its topics
            advance()
        if isinstance(record, Skipped):
            skipped[record.key] = record.reason
        else:
            made, length = stored.record_document(record, lane)
            with tantivy_errors():
                writer.add_document(made)
            added, terms = added + (not record.has_topics), terms + length
    _replace(writer, f"checkpoint:{lane}", changes.checkpoint)
    return LaneState(version=changes.version, skipped=skipped, added=added, terms=terms)
