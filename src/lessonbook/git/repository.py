"""Setting a repository up."""

import os
from collections.abc import Sequence
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.git.clone import address
from lessonbook.git.objects import resolve
from lessonbook.git.remote import reach
from lessonbook.git.runner import Git
from lessonbook.project import project_in


def holding(folder: Path, url: str | None) -> Git:
    """Git for a new corpus. Without a remote of its own, it belongs to the code around it."""
    project = project_in(folder)
    if url or not project.is_repository or project.folders[-1] == folder:
        return Git(folder)
    top = project.folders[-1]
    around = Git(top, subfolder=folder.relative_to(top).as_posix())
    ignored = around.names("ls-files", "-z", "-oi", "--directory", "--exclude-standard")
    return Git(folder) if f"{around.subfolder}/".startswith(tuple(ignored)) else around


def ensure(git: Git, url: str | None) -> None:
    """Make the folder a repository whose origin is `url`, unless it has another."""
    if not (git.folder / ".git").exists():
        git.text("init", "-q", "-b", "main")
    known = git.optional("config", "--get", "remote.origin.url")
    if url and not known:
        with git.repo() as repo:
            repo.create_remote("origin", url, allow_unsafe_protocols=True)  # git has its own list
    elif url and known and address(known, git.folder) != address(url, git.folder):
        raise LessonsError(
            f"{git.folder} has another origin already. Leave --remote out, or change it with "
            "`git remote set-url origin URL`."
        )


def begin_from_remote(git: Git) -> None:
    """Reach the origin, and start a repository without commits on the ones that it has."""
    reach(git, "fetch", "--quiet", "--no-tags", "origin")
    if resolve(git, "HEAD"):
        return
    if git.attempt("remote", "set-head", "origin", "--auto").code == 0:
        branch = git.text("symbolic-ref", "refs/remotes/origin/HEAD").split("/", 3)[3]
        git.text("checkout", "-q", "-B", branch, f"origin/{branch}")


def commit_files(git: Git, paths: Sequence[str], message: str) -> None:
    """Commit these files alone, whatever else is staged."""
    if paths:
        named = ("--pathspec-from-file=-", "--pathspec-file-nul")
        listed = os.fsencode("\0".join(paths))
        git.text("add", "--force", *named, stdin=listed)
        git.text("commit", "-q", "--signoff", "--only", "-m", message, *named, stdin=listed)


def track(git: Git, branch: str, url: str) -> None:
    """Follow a branch that was just pushed, and make it an empty bare remote's default."""
    git.text("branch", "-q", f"--set-upstream-to=origin/{branch}", branch)
    git.text("remote", "set-head", "origin", branch)
    bare = Git(Path(url.removeprefix("file://")))
    if (bare.folder / "objects").is_dir() and not resolve(bare, "HEAD"):
        bare.optional("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def check_out_default(git: Git) -> str:
    """A fresh clone's commit, also when the remote's HEAD names a branch that was never pushed."""
    if commit := resolve(git, "HEAD"):
        return commit
    for branch in ("main", "master"):
        if commit := resolve(git, f"refs/remotes/origin/{branch}"):
            git.text("checkout", "-q", "-B", branch, f"origin/{branch}")
            git.text("remote", "set-head", "origin", branch)
            return commit
    raise LessonsError(
        "That repository has no default branch yet. "
        "Its owner can start it with `lessons init DIR --remote URL`."
    )
