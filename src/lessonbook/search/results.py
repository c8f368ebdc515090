"""What a search is asked: in which lanes, with which filters, and whether a lesson applies."""

import re
import sys
from typing import Literal, NamedTuple

from lessonbook.project import Project
from lessonbook.records.model import HIDDEN_STATUSES, Applies, Record
from lessonbook.text import one_line

Verdict = Literal["match", "possible", "none"]
Engine = Literal["tantivy", "rank-bm25", "semantic"]
Lane = str  # one of OWN_LANES, or for a source its group and its name: `outside:runbooks`

OWN_LANES = ("reviewed", "draft", "pending", "journal")
TRUSTED, OUTSIDE = "trusted", "outside"  # in a filter, each stands for all the lanes of its group
SOURCE_LANES = (TRUSTED, OUTSIDE)
PROJECT_SOURCE = "project"  # it has a lane for each project: `outside:project:HASH`
FLEET_SOURCE = "fleet"  # the joined corpus, where a project's own takes its place
_SYSTEMS = {
    "linux": "linux wsl ubuntu debian alpine fedora rhel centos arch nixos unix posix",
    "darwin": "macos mac osx macosx darwin unix posix",
    "win32": "windows win wsl",
}


def group_of(lane: Lane) -> str:
    return lane.partition(":")[0]


def is_own(lane: Lane) -> bool:
    return lane in OWN_LANES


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
    record: Record
    lane: Lane
    hidden: bool  # archived, retracted or superseded

    @property
    def status(self) -> str:
        own = self.record.status
        return "superseded" if self.hidden and own not in HIDDEN_STATUSES else own


def applies(record: Record, project: Project | None) -> Applies:
    """Whether `projects`, `os` and `when` all hold. Without a project, only `os` can say no."""
    if project and not record.is_for(project.name):
        names = one_line(", ".join(record.projects), 80)
        return Applies("no", f"Only for {names}, which is not this project.")
    systems, here = one_line(", ".join(record.os), 80), _SYSTEMS.get(sys.platform, sys.platform)
    if systems and {"any", "all", *here.split()}.isdisjoint(re.findall("[a-z]+", systems)):
        return Applies("no", f"Written for {systems}, which is not this system.")
    if not record.has_when:
        return Applies("yes")
    from lessonbook.records.checkout import doubts

    found = doubts(record, project or Project())
    return min(found, key=lambda each: each.answer != "no", default=Applies("yes"))
