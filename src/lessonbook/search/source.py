"""How search is handed its records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from lessonbook.records.model import Record, Skipped

Lane = Literal["reviewed", "draft", "pending", "journal"]


@dataclass(frozen=True)
class Changes:
    """What takes a reader from a checkpoint to `version`."""

    version: str
    checkpoint: str  # to hand back next time; it may be large, so read it only on a change
    complete: bool  # `records` is all there is: forget the rest of this lane
    removed: Sequence[str]  # keys
    records: Iterable[Record | Skipped]  # lazy; topics follow their page
    count: int


class Source(Protocol):
    @property
    def lane(self) -> Lane: ...

    def version(self) -> str:
        """A cheap value that differs whenever the records do."""

    def changes(self, checkpoint: str | None) -> Changes:
        """Everything since `checkpoint`, or everything when there is none."""

    def read(self, key: str) -> Record | None:
        """One record as it stands now, if it is still there. A topic's key names that topic."""
