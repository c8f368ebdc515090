"""Keeping the index current, beside other processes and whatever state its folder is in."""

import os
from _thread import allocate_lock
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from lessonbook.errors import LessonsError
from lessonbook.files import BusyError, locked
from lessonbook.search.index import Snapshot, is_damage, open_snapshot
from lessonbook.search.source import Source

T = TypeVar("T")

BRIEF_WAIT_SECONDS = 2.0
_LONG_WAIT_SECONDS = 600.0


class Keeper:
    def __init__(
        self, folder: Path, sources: Sequence[Source], progress: Callable[[int, int], None] | None
    ) -> None:
        self.folder = folder
        self._sources, self._progress = sources, progress
        self._snapshot: Snapshot | None = None
        self._moving = allocate_lock()

    def read(self, reader: Callable[[Snapshot, bool], T], *, patient: bool = False) -> T:
        """Call `reader` with the index and whether it is current. Damage starts a rebuild."""
        try:
            return reader(*self._newest(patient))
        except BaseException as error:
            if not is_damage(error):
                raise
        try:
            snapshot = self._update(_LONG_WAIT_SECONDS, afresh=True)
        except ValueError as error:
            raise self._unwritable(error) from None
        return reader(snapshot, True)

    def _newest(self, patient: bool) -> tuple[Snapshot, bool]:
        versions = self._versions()
        snapshot = self._snapshot
        if snapshot is None or not _holds(snapshot, versions) or not snapshot.is_untouched():
            snapshot = self._snapshot = open_snapshot(self.folder / "index")
        if snapshot and _holds(snapshot, versions):
            return snapshot, True
        if snapshot is None or patient:
            return self._update(_LONG_WAIT_SECONDS), True
        try:
            return self._update(BRIEF_WAIT_SECONDS), True
        except BusyError:
            return snapshot, False

    def _versions(self) -> dict[str, str]:
        return {source.lane: source.version() for source in self._sources}

    def _update(self, seconds: float, afresh: bool = False) -> Snapshot:
        from lessonbook.search.indexer import update

        self._move_if_unwritable()
        folder = self.folder / "index"
        try:
            with locked(self.folder / "index.lock", seconds):
                snapshot = None if afresh else open_snapshot(folder)
                if snapshot is None or not _holds(snapshot, self._versions()):
                    update(folder, snapshot, self._sources, self._progress)
                    snapshot = Snapshot(folder)
        except OSError as error:
            raise self._unwritable(error) from None
        self._snapshot = snapshot
        return snapshot

    def _move_if_unwritable(self) -> None:
        with self._moving:
            index = self.folder / "index"
            try:
                index.mkdir(parents=True, exist_ok=True)
                if os.access(self.folder, os.W_OK) and os.access(index, os.W_OK):
                    return
            except OSError:
                pass
            import shutil
            import tempfile
            import weakref

            self.folder = Path(tempfile.mkdtemp(prefix="lessons-index-"))
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def _unwritable(self, error: Exception) -> LessonsError:
        return LessonsError(
            f"Cannot build the index in {self.folder}: {error}. "
            "Free some space there, or set LESSONS_HOME to another folder."
        )


def _holds(snapshot: Snapshot, versions: dict[str, str]) -> bool:
    return versions.items() <= {lane: s["version"] for lane, s in snapshot.lanes.items()}.items()
