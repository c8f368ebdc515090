"""What a search is asked, and the small values that it answers with."""

from typing import Literal, NamedTuple

from lessonbook.records.model import HIDDEN_STATUSES, Record
from lessonbook.search.lanes import SOURCE_LANES, Lane

Verdict = Literal["match", "possible", "none"]
Engine = Literal["tantivy", "rank-bm25", "semantic"]


class Filters(NamedTuple):
    """Letter case does not matter. A record needs every tag, and any one of the kinds."""

    domain: str | None = None
    tags: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    lanes: tuple[Lane, ...] = ("reviewed", "draft", "journal")
    published_only: bool = False
    project: str | None = None  # leaves out the lessons that are limited to other projects
    fleet_wordings: bool = True  # when False, only this node's confirmed queries count


WITH_SOURCES = Filters(lanes=(*Filters().lanes, *SOURCE_LANES))


class Entry(NamedTuple):
    """A record, and where it lives."""

    record: Record
    lane: Lane
    hidden: bool  # archived, retracted or superseded

    @property
    def status(self) -> str:
        own = self.record.status
        return "superseded" if self.hidden and own not in HIDDEN_STATUSES else own
