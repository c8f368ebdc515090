"""Changes to a host's files: planned first, so that a refusal leaves none behind, and then made."""

import difflib
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.hosts.entries import add_entry, describe, remove_entry
from lessonbook.hosts.fields import field, leading_object
from lessonbook.hosts.settings.document import MISSING, Document
from lessonbook.hosts.setup import OURS, Config
from lessonbook.records.secrets import Gate


@dataclass(frozen=True)
class Change:
    """`before` and `after` are None where there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    diff: str

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "edit"


def is_foreign(path: Path) -> bool:
    content = content_of(path)
    return content is not None and OURS.encode() not in content


def file_change(path: Path, content: str, remove: bool) -> Iterator[Change]:
    if is_foreign(path):
        if remove:
            return
        raise LessonsError(
            f"{path} was not written by lessons, so nothing was changed. Move it and try again."
        )
    before, after = content_of(path), None if remove else content.encode()
    lines = ((side or b"").decode(errors="replace").splitlines() for side in (before, after))
    yield from _change(path, before, after, *lines)


def settings_change(
    config: Config, receipt: dict[str, Any], remove: bool, is_checked_in: bool = False
) -> Iterator[Change]:
    before = content_of(config.file)
    if remove and before is None:
        return
    document = Document(config.file, before or b"", config.syntax)
    old_lines = [line for entry in config.entries for line in describe(document, entry)]
    known = receipt.get(str(config.file)) if old_lines else None
    # A clone has no receipt for what a colleague checked in. Git keeps a file that goes.
    came_with_clone = is_checked_in and bool(old_lines) and known is None
    created = field(known, "created") is True or before is None or came_with_clone
    blanks = leading_object(field(known, "blanks"))
    receipt[str(config.file)] = {"created": created, "blanks": blanks}
    for key, value in {**(config.if_new if before is None else {}), **config.required}.items():
        if not remove and document.get((key,)) is MISSING:
            document.put((key,), value)
    for entry in config.entries:
        (remove_entry if remove else add_entry)(document, entry, blanks)
    new_lines = [line for entry in config.entries for line in describe(document, entry)]
    has_comments = any(mark in re.sub(r'"[^"]*"', "", document.text) for mark in "#/")
    only_ours = document.data in (config.required, {**config.if_new, **config.required})
    unused = created and only_ours and not has_comments
    after = None if unused and not config.file.is_symlink() else document.content
    yield from _change(config.file, before, after, old_lines, new_lines)


def _change(
    path: Path, before: bytes | None, after: bytes | None, old: list[str], new: list[str]
) -> Iterator[Change]:
    if before == after:
        return
    if before is not None and not os.access(path, os.W_OK):
        raise LessonsError(f"{path} is read-only, so nothing was changed. Make it writable.")
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]  # without the file's names
    diff = "\n".join(line for line in lines if not line.startswith("@@"))
    yield Change(path, before, after, Gate().redact(diff))


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LessonsError(
            f"Cannot read {path}: {error.strerror}. Correct that and run this again."
        ) from None


def write_file(path: Path, content: bytes, mode: int) -> None:
    """Write through a link, as to a folder of dotfiles, and keep the file's mode and owner."""
    target = path.resolve()
    old = target.stat() if target.exists() else None
    write_atomically(target, content, mode)
    if old:
        target.chmod(stat.S_IMODE(old.st_mode))
        if old.st_uid != target.stat().st_uid:
            os.chown(target, old.st_uid, old.st_gid)


def delete_file(path: Path, top: Path) -> None:
    """With the folders below `top` that it leaves empty."""
    path.unlink()
    if path.suffix == ".py":
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in path.parents:
            if top in folder.parents:
                folder.rmdir()
