"""A record's published versions, as Git has them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.git.clone import read_synced
from lessonbook.git.file_history import FileVersion, file_versions, is_cut_at
from lessonbook.git.objects import resolve
from lessonbook.git.runner import git_of
from lessonbook.journal.standing import solution_version, words_version
from lessonbook.journal.stored import timestamp
from lessonbook.records.model import Record
from lessonbook.records.parser import parse, parse_with_topics
from lessonbook.review.backend import agent_of
from lessonbook.search.results import Entry
from lessonbook.text import one_line, read_bounded, shorten, visible

_TRAILERS = r"(?mi)^(Agent|Lessons-\w+|[\w-]+-by|Reviewed-on):.*"
_LONGEST_REASON = 2000
_SECTIONS = ("title", "problem", "cause", "verification")
_FIELDS = ("errors", "symptoms", "tags", "projects", "triggers", "evidence_level")


@dataclass(frozen=True)
class Version:
    number: int  # from 1, among those that this clone has
    commit: str
    at: str
    author: str
    approved_by: str | None  # None for a commit that was made directly
    title: str
    why: str
    path: str
    changes: tuple[str, ...]  # such as `solution`, `moved` or `retracted`


class Versions(NamedTuple):
    listed: tuple[Version, ...] = ()  # the newest first
    solutions: Mapping[int, set[str]] = {}  # by number: what events call its solutions
    gaps: tuple[str, ...] = ()  # what is missing, and why


def versions_of(corpus: LocalCorpus, entry: Entry) -> Versions:
    """A topic has those of its page."""
    record = entry.record
    if entry.lane != "reviewed":
        return Versions(gaps=("It is not published in this corpus, so it has no versions here.",))
    if not corpus.is_shared:
        return Versions(gaps=("This corpus is not a Git repository, so it keeps no versions.",))
    git, path = git_of(corpus.root), Path(record.path).relative_to(corpus.root).as_posix()
    try:
        tip = read_synced(corpus.root).commit if corpus.joined else resolve(git, "HEAD")
        found = list(file_versions(git, tip, path, _uid))[::-1] if tip else []
        is_cut = bool(found) and is_cut_at(git, found[0].commit.sha)
    except LessonsError as error:
        return Versions(gaps=(f"Its versions cannot be read. {error}",))
    gaps = ["This clone is shallow: `git fetch --unshallow` gets any earlier versions."] * is_cut
    if not found:
        gaps.append("It has never been committed.")
    elif not corpus.joined and _lines(found[-1].content) != _lines(read_bounded(Path(record.path))):
        gaps.append("Its file has changes that are not committed.")
    texts = [_records(each.content, record) for each in found]
    listed = []
    for at, each in enumerate(found):
        changes = _changes(texts[at - 1], texts[at]) if at else [] if is_cut else ["added"]
        changes += ["moved"] if at and found[at - 1].path != each.path else []
        listed.append(_version(corpus, at + 1, each, changes))
    solutions = {at: set(map(solution_version, records)) for at, records in enumerate(texts, 1)}
    return Versions(tuple(reversed(listed)), solutions, tuple(gaps))


def _version(corpus: LocalCorpus, number: int, found: FileVersion, changes: list[str]) -> Version:
    commit = found.commit
    title, _, body = corpus.gate.redact(visible(commit.message)).partition("\n")
    approvers = [one_line(each.partition("<")[0], 100) for each in commit.trailers("Reviewed-by")]
    return Version(
        number=number,
        commit=commit.sha,
        at=timestamp(datetime.fromtimestamp(min(commit.at, 2**37), UTC)),
        author=agent_of(commit),
        approved_by=approvers[-1] if approvers else None,
        title=one_line(title),
        why=shorten(re.sub(_TRAILERS, "", body).strip(), _LONGEST_REASON),
        path=visible(found.path),
        changes=tuple(changes),
    )


def _changes(before: list[Record], after: list[Record]) -> list[str]:
    if not (before and after):
        return []
    old, new = before[0], after[0]
    changes = [new.status] if old.status != new.status else []
    if words_version(old) != words_version(new):
        changes.append("solution")
    elif old.solution != new.solution:
        changes.append("punctuation or layout")
    changes += [name for name in (*_SECTIONS, *_FIELDS) if getattr(old, name) != getattr(new, name)]
    return changes or ["other text"] * (old.body != new.body)


def _records(content: bytes, like: Record) -> list[Record]:
    """The page and its topics. Empty for a version that cannot be read."""
    with suppress(LessonsError):
        return parse_with_topics(content, like.page_id, like.path, like.kind)
    return []


def _uid(content: bytes) -> str:
    with suppress(LessonsError):
        return parse(content, "").uid
    return ""


def _lines(content: bytes) -> list[bytes]:
    """Git may have given the file other line endings than it stores."""
    return content.splitlines()
