"""Finding damage in the tool's own clone, and replacing its history with the remote's."""

import shutil
from collections.abc import Callable
from pathlib import Path

from lessonbook.files import write_atomically
from lessonbook.git.clone import origin_in_settings, read_synced, repair_flag
from lessonbook.git.objects import read_file
from lessonbook.git.remote import Remote
from lessonbook.git.repository import check_out_default
from lessonbook.git.runner import Git
from lessonbook.git.worktree import Rescue, clone_into

_REPLACED = ("objects", "refs", "packed-refs", "HEAD", "index", "shallow", "logs")


def is_damaged(git: Git, *, thorough: bool = False) -> bool:
    """The quick look covers the settings, every ref, and that the served files are there."""
    if repair_flag(git.folder).exists() or not origin_in_settings(git.folder):
        return True
    refs = git.attempt("for-each-ref", "--format=%(objecttype)")
    if refs.code or "broken" in refs.stderr:
        return True
    served = read_synced(git.folder).commit
    if git.attempt("rev-list", "--objects", "--quiet", "--no-walk", served, "HEAD", "--").code:
        return True
    return thorough and bool(git.attempt("fsck", "--no-dangling", "--no-progress").code)


def replace_history(
    git: Git, url: str, token: str | None, rescue: Rescue, serve: Callable[[str], None]
) -> None:
    """Nothing is touched until a new clone is whole. After a kill, it is simply done again."""
    inside = git.folder / ".git"
    fresh = Git(inside / "lessons-fresh", owned=True)
    shutil.rmtree(fresh.folder, ignore_errors=True)
    try:
        clone_into(url, fresh.folder, token)
        commit = check_out_default(fresh)
        Remote(fresh, url, token, lambda _: None).fetch()
        staged = git.optional("ls-files", "--stage") or ""
        settings = git.optional("config", "--file", str(inside / "config"), "remote.origin.url")
        write_atomically(repair_flag(git.folder), "")
        for name in _REPLACED if settings else (*_REPLACED, "config"):
            _replace(inside / name, fresh.folder / ".git" / name)
    finally:
        shutil.rmtree(fresh.folder, ignore_errors=True)
    _rescue_hand_edits(git, staged, rescue)
    git.text("reset", "-q", "--hard", commit)
    serve(commit)
    (inside / "lessons-updating").unlink(missing_ok=True)
    repair_flag(git.folder).unlink()


def _replace(old: Path, new: Path) -> None:
    if old.is_dir():
        old.replace(new.with_name(f"old-{old.name}"))
    if new.exists():
        new.replace(old)
    else:
        old.unlink(missing_ok=True)


def _rescue_hand_edits(git: Git, staged: str, rescue: Rescue) -> None:
    """A file is a hand edit unless the history, or the index of before, knows its content."""
    served = read_synced(git.folder).commit
    for path in git.names("ls-files", "-z", "--others", "--modified"):
        file = git.folder / path
        if file.is_file() and not file.is_symlink():
            content = file.read_bytes()
            sha = git.text("hash-object", "--stdin", stdin=content)
            if content and sha not in staged and git.attempt("cat-file", "-e", sha).code:
                inside = git.in_corpus(path)
                rescue(inside, content, read_file(git, served, inside))
            file.unlink()
