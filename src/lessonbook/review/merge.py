"""Three-way merges of records, so that an old draft cannot undo a newer change."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from lessonbook.errors import ConflictError, LessonsError
from lessonbook.git import objects
from lessonbook.git.objects import Blob, merge_base, merge_texts, read_file
from lessonbook.git.remote import Remote
from lessonbook.git.runner import OBJECT_ID, Git
from lessonbook.records.front_matter import split
from lessonbook.records.layout import comparable_text, identify
from lessonbook.records.model import HIDDEN_STATUSES, Record
from lessonbook.records.parser import parse, scalar
from lessonbook.records.secrets import Gate
from lessonbook.records.writer import set_fields
from lessonbook.review.known_queue import ChangeRequest
from lessonbook.text import INVISIBLE, one_line, shorten, visible

LONGEST_REQUEST = 10_000
_LONGEST_DIFF = 200_000
TRIAL_AUTHOR = objects.Person("lessons", "")  # of commits that are made only to be compared


def text_at(git: Git, commit: str, path: str) -> str | None:
    content = read_file(git, commit, path)
    try:
        return None if content is None else comparable_text(path, content)
    except LessonsError as error:
        raise ConflictError(f"{path} cannot be merged. {error}") from None


def published_text(git: Git, tip: str, path: str) -> str | None:
    """A file's text. A lesson whose title was edited in review keeps only its name's ending."""
    text, named = text_at(git, tip, path), re.fullmatch(r"(lessons/.+)/.+(-\w{6}\.md)", path)
    if text is None and named:
        renamed = (each for each in objects.tree(git, tip, named[1]) if each.endswith(named[2]))
        return text_at(git, tip, next(renamed, path))
    return text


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


def branch_point(git: Git, tip: str, commit: str) -> str:
    """Where a proposal's commit left the default branch."""
    if base := merge_base(git, tip, commit):
        return base
    raise LessonsError(
        "The proposal shares no history with the default branch. In a workflow, fetch the "
        "whole history; otherwise reject it."
    )


def _status(text: str) -> str:
    return scalar(split(text).fields.get("status")).lower()


def without_binaries(patch: str, blobs: Collection[str]) -> str:
    """Leave out the content of each file whose newest side is one of these blobs."""

    def shown(section: str) -> str:
        head, _, _ = section.partition("\n--- ")
        ids = re.search(r"(?m)^index (\w+)\.\.(\w+)", head)
        newest = ids and (ids[2] if ids[2].strip("0") else ids[1])
        is_binary = newest and any(blob.startswith(newest) for blob in blobs)
        return f"{head}\n(binary content is not shown)\n" if is_binary else section

    return "".join(map(shown, re.split("(?m)^(?=diff --git )", patch))) if blobs else patch


def spelled_out(text: str) -> str:
    """Show each hidden character as its code point, and the rest of a terminal code as text."""
    text = text.replace("\r\n", "\n").replace("\r", "<U+000D>")
    return re.sub(
        INVISIBLE, lambda match: f"<U+{ord(match[0][0]):04X}>{ascii(match[0][1:])[1:-1]}", text
    )


def proposed_files(git: Git, tip: str, commit: str) -> dict[str, Blob | None]:
    """The files that a proposal changes and `tip` does not have yet. None deletes."""
    base = branch_point(git, tip, commit)
    files = {change.path: change.new for change in objects.differences(git, base, commit)}
    for change in objects.differences(git, base, tip):
        if change.path in files and files[change.path] == change.new:
            del files[change.path]
    return files


def records_among(git: Git, files: Mapping[str, Blob | None]) -> list[Record]:
    """The records that can be read. Lint names what is wrong with the others."""
    named = [(name, blob.sha) for path, blob in files.items() if blob and (name := identify(path))]
    contents, records = objects.read_blobs(git, [sha for _, sha in named]), []
    for ((kind, id), _), content in zip(named, contents, strict=True):
        with suppress(LessonsError):
            records.append(parse(content or b"", id, kind=kind))
    return records


def is_retraction(records: Sequence[Record]) -> bool:
    return bool(records) and all(record.status == "retracted" for record in records)


def title_for(records: Sequence[Record], are_new: bool) -> str:
    if not records:
        return "Change files"
    first, *others = records
    title = f"{'Add' if are_new else 'Update'} {first.kind}: {first.title}"
    return title + (f" (and {len(others)} more)" if others else "")


def is_made_title(title: str) -> bool:
    """Whether `title_for` may have made it, so that it names what the proposal held then."""
    return bool(re.match(r"(Add|Update) \w+: ", title))


def judged(
    git: Git, tip: str, commit: str, requests: Collection[ChangeRequest], gate: Gate
) -> tuple[ChangeRequest, ...]:
    """The requests on a proposal as they may be shown, each with whether it was answered."""
    found = (
        replace(
            each,
            by=gate.redact(one_line(each.by, 100)),
            why=shorten(gate.redact(visible(each.why)).strip(), LONGEST_REQUEST),
            reworked=each.commit != commit and _changed_since(git, tip, each.commit, commit) != {},
        )
        for each in requests
    )
    return tuple(sorted(found, key=lambda each: (not each.reworked, each.at)))


def diff_since(remote: Remote, earlier: str, commit: str, gate: Gate) -> str | None:
    """What a rework changed, or None if the earlier version is gone."""
    git = remote.git
    if OBJECT_ID.fullmatch(earlier) and not objects.resolve(git, earlier):
        with suppress(LessonsError):  # a forge keeps a commit that was pushed over
            remote.fetch_commit(earlier)
    if (files := _changed_since(git, remote.tip(), earlier, commit)) is None:
        return None
    compared = objects.write_commit(git, files, "Rework", TRIAL_AUTHOR, [earlier])
    return shorten(gate.redact(spelled_out(objects.patch(git, earlier, compared))), _LONGEST_DIFF)


def _changed_since(git: Git, tip: str, earlier: str, commit: str) -> dict[str, Blob | None] | None:
    if not OBJECT_ID.fullmatch(earlier) or not objects.merge_base(git, tip, earlier):
        return None
    before, now = (proposed_files(git, tip, each) for each in (earlier, commit))
    return {
        change.path: change.new
        for change in objects.differences(git, earlier, commit)
        # A file that it no longer changes, and that is still there, was published or left as it is.
        if change.path in now or (change.path in before and not change.new)
    }
