"""Three-way merges of records, so that an old draft cannot undo a newer change."""

import re
from base64 import b64encode
from dataclasses import replace

from lessonbook.errors import ConflictError, LessonsError
from lessonbook.git import objects
from lessonbook.git.objects import merge_texts, read_file
from lessonbook.git.runner import Git
from lessonbook.records.front_matter import split
from lessonbook.records.layout import comparable_text, identify, is_asset
from lessonbook.records.model import HIDDEN_STATUSES
from lessonbook.records.parser import scalar
from lessonbook.records.writer import set_fields
from lessonbook.review.outbox import Change

PLAIN_MODE, EXECUTABLE_MODE = "100644", "100755"


def text_at(git: Git, commit: str, path: str) -> str | None:
    content = read_file(git, commit, path)
    try:
        return None if content is None else comparable_text(path, content)
    except LessonsError as error:
        raise ConflictError(f"{path} cannot be merged. {error}") from None


def published_path(git: Git, tip: str, path: str) -> str:
    """Where a file is now. A lesson whose title was edited in review keeps its name's ending."""
    named = re.fullmatch(r"(lessons/.+)/.+(-\w{6}\.md)", path)
    if not named or read_file(git, tip, path) is not None:
        return path
    return next((p for p in objects.tree(git, tip, named[1]) if p.endswith(named[2])), path)


def published_text(git: Git, tip: str, path: str) -> str | None:
    return text_at(git, tip, published_path(git, tip, path))


def as_change(git: Git, commit: str, path: str, base: str | None) -> Change:
    """A file as it stands in a commit, with its mode."""
    content = read_file(git, commit, path) or b""
    executable = objects.tree(git, commit, path)[path].mode == EXECUTABLE_MODE
    change = Change(path, comparable_text(path, content), base, executable=executable or None)
    return replace(change, asset=b64encode(content).decode()) if is_asset(path, content) else change


def merge(git: Git, base: str, mine: str, theirs: str) -> tuple[str, bool]:
    """The merged text, and whether it is clean.

    Front matter merges by field, since git takes changes on adjacent lines for a conflict.
    """
    before, ours, other = split(base), split(mine), split(theirs)
    changed = {key: v for key, v in ours.fields.items() if before.fields.get(key) != v}
    clash = any(
        other.fields.get(key) not in (before.fields.get(key), value)
        for key, value in changed.items()
        if key != "updated"
    )
    if clash or before.fields.keys() - ours.fields.keys() or ours.faults or other.faults:
        return merge_texts(git, base, mine, theirs)
    body, clean = merge_texts(git, before.body, ours.body, other.body)
    return set_fields(other.head + body, changed), clean


def merge_cleanly(git: Git, path: str, base: str | None, mine: str, theirs: str | None) -> str:
    """What a change makes of a file that now reads `theirs`."""
    if theirs in (base, mine):
        return mine
    _, id = identify(path) or ("", path)
    if theirs is None:
        raise ConflictError(f"{id} was moved or deleted after this change began.")
    withdrawn = _status(theirs)
    if base is not None and withdrawn in HIDDEN_STATUSES and _status(base) != withdrawn:
        raise ConflictError(
            f"{id} was {withdrawn} after this change began. `lessons show {id}` gives the reason."
        )
    merged, clean = merge(git, base, mine, theirs) if base is not None else (mine, False)
    if not clean:
        raise ConflictError(
            f"{id} was changed in the same place meanwhile. Its author can run `lessons sync` and "
            f"`lessons edit {id}`, settle the marked lines, and propose again."
        )
    return merged


def _status(text: str) -> str:
    return scalar(split(text).fields.get("status")).lower()
