"""A local copy of the open proposals' records, for hooks, searches and duplicate checks."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from lessonbook.files import write_atomically
from lessonbook.git import objects
from lessonbook.git.runner import Git
from lessonbook.records.layout import identify, path_fault
from lessonbook.records.secrets import Gate
from lessonbook.review.outbox import Outbox, OutboxItem, digest

_OWN, _PUSHED = "own-", ".pushed"


def mirror_pending(folder: Path, git: Git, spans: Iterable[tuple[str, str]], gate: Gate) -> None:
    """Keep a folder for each span: the records that its second commit adds to its first."""
    wanted = {commit: base for base, commit in spans}
    for stale in folder.glob("*"):
        if stale.name not in wanted and not stale.name.startswith(_OWN):
            shutil.rmtree(stale, ignore_errors=True)
    for commit, other in wanted.items():
        complete = folder / commit / ".complete"
        if complete.exists():
            continue
        base = objects.merge_base(git, other, commit) or commit
        blobs = {
            change.path: change.new.sha
            for change in objects.differences(git, base, commit)
            if change.new and change.new.is_file and identify(change.path)
        }
        for path, content in zip(blobs, objects.read_blobs(git, list(blobs.values())), strict=True):
            text = gate.redact((content or b"").decode(errors="replace"))
            if not path_fault(path):
                write_atomically(folder / commit / path, text)
        write_atomically(complete, "")


def mirror_own(folder: Path, outbox: Outbox) -> None:
    """Add this node's open proposals that no fetch has brought back yet, queued ones included."""
    with outbox.locked():
        _mirror_items(folder, outbox.items())


def _mirror_items(folder: Path, items: Iterable[OutboxItem]) -> None:
    wanted = {
        _OWN + digest(repr([(change.path, change.text) for change in item.changes])): item
        for item in items
        if item.kind == "change" and item.state in ("queued", "sent")
        if not (item.built and (folder / item.commits[-1]).exists())
    }
    for stale in folder.glob(f"{_OWN}*"):
        if stale.name not in wanted:
            shutil.rmtree(stale, ignore_errors=True)
    for name, item in wanted.items():
        if not (folder / name / _PUSHED).exists():
            for change in item.changes:
                write_atomically(folder / name / change.path, change.text)
            write_atomically(folder / name / _PUSHED, "")


def mark_pushed(folder: Path, commits: Iterable[str]) -> None:
    """Note the copies whose commits are on the remote's own branches, and not from a fork."""
    for copy in (folder / commit for commit in commits):
        if copy.is_dir() and not (copy / _PUSHED).exists():
            write_atomically(copy / _PUSHED, "")


def was_pushed(folder: Path, file: Path) -> bool:
    return (folder / file.relative_to(folder).parts[0] / _PUSHED).exists()
