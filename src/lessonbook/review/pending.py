"""A local copy of the open proposals' records, for `search --pending` and duplicate checks."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from lessonbook.files import write_atomically
from lessonbook.git import objects
from lessonbook.git.runner import Git
from lessonbook.records.layout import identify, is_portable
from lessonbook.records.secrets import Gate


def mirror_pending(folder: Path, git: Git, spans: Iterable[tuple[str, str]], gate: Gate) -> None:
    """Keep a folder for each span: the records that its second commit adds to its first."""
    wanted = {commit: base for base, commit in spans}
    for stale in folder.glob("*"):
        if stale.name not in wanted:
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
            if is_portable(path):
                write_atomically(folder / commit / path, text)
        write_atomically(complete, "")
