"""Making clones, and moving their files to a newer commit."""

import glob
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.git.clone import Synced, read_synced, write_synced
from lessonbook.git.objects import differences, is_ancestor, read_file, resolve
from lessonbook.git.remote import reach, with_token
from lessonbook.git.runner import Git
from lessonbook.records.layout import random_id

Rescue = Callable[[str, bytes, bytes | None], None]  # a path, its content and its base


def clone(url: str, folder: Path, token: str | None, finish: Callable[[Git], None]) -> None:
    """Clone beside `folder` and rename, so that a killed run leaves no half of a clone there."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = folder.with_name(f".{folder.name}.{random_id(6)}.partial")
    try:
        clone_into(url, partial, token)
        finish(Git(partial, owned=True))
        partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def clone_into(url: str, folder: Path, token: str | None) -> None:
    git = with_token(Git(folder.parent, owned=True, seconds=1800), url, token)
    exact_files = ("-c", "core.autocrlf=false", "-c", "core.symlinks=false")
    reach(git, "clone", "-q", "--no-local", "--template=", *exact_files, "--", url, str(folder))


def remove_partial_clones(folder: Path) -> None:
    """Those that killed runs left beside `folder`."""
    for partial in folder.parent.glob(f".{glob.escape(folder.name)}.??????.partial"):
        shutil.rmtree(partial, ignore_errors=True)


def reset_joined(git: Git, branch: str, target: Synced, rescue: Rescue) -> None:
    """Move the tool's own clone. Each hand edit goes to `rescue` first, with its base."""
    served = (synced := read_synced(git.folder)).commit
    attempts = git.folder / ".git" / "lessons-updating"
    interrupted = attempts.read_text().split() if attempts.is_file() else []
    if served == target.commit and not interrupted:
        if json.dumps(synced, default=str) != json.dumps(target, default=str):  # as it is stored
            write_synced(git.folder, target)
        return
    untracked = git.names("ls-files", "-z", "--others", "--exclude-standard")
    for path in [*git.names("diff", "-z", "--name-only", "--no-renames", served), *untracked]:
        file = git.folder / path
        if file.is_file() and not file.is_symlink():
            content = file.read_bytes()
            # A killed update leaves whole and half-written files of the commit it was heading for.
            inside = git.in_corpus(path)
            written = (read_file(git, commit, inside) for commit in interrupted)
            if not any(text is not None and text.startswith(content) for text in written):
                rescue(inside, content, read_file(git, served, inside))
            if path in untracked:
                file.unlink()
    write_atomically(attempts, " ".join([*interrupted, target.commit]))
    git.text("checkout", "-q", "-f", "-B", branch, target.commit)
    write_synced(git.folder, target)
    attempts.unlink()


def fast_forward(git: Git, branch: str, target: str, is_kept: Callable[[bytes], bool]) -> None:
    """Move a user's folder only if nothing of theirs is in the way.

    A file whose text `is_kept` is overwritten: it was proposed, and now arrives as published.
    """
    current = resolve(git, f"refs/heads/{branch}")
    if current and is_ancestor(git, target, current):
        return
    if current and not is_ancestor(git, current, target):
        raise LessonsError(
            f"{git.folder} has commits on {branch} that the remote lacks, so it was not updated. "
            "Run `git pull --rebase` there."
        )
    if git.optional("symbolic-ref", "-q", "HEAD") != f"refs/heads/{branch}":
        raise LessonsError(f"{git.folder} was not updated. Run `git switch {branch}` there.")
    moved = {}
    for change in differences(git, current, target) if current else ():
        file = git.folder / git.in_repository(change.path)
        if change.new and file.is_file() and is_kept(content := file.read_bytes()):
            moved[file] = content
            file.unlink()
    outcome = git.attempt("merge", "-q", "--ff-only", "--no-autostash", target)
    if outcome.code:
        for file, content in moved.items():
            write_atomically(file, content)
        raise LessonsError(f"{git.folder} was not updated: {outcome.complaint}")
