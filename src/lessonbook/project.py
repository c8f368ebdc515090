"""Which code repository an agent works in. It is read from files, as a hook cannot afford git."""

import os
import re
from contextlib import suppress
from pathlib import Path

from lessonbook.text import one_line

_REMOTE = re.compile(r'^\s*\[remote\s+"([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.I | re.M)
_HOST = re.compile(r"^(?:[\w+]+://[^/]*|[^/:]+:)")
# What Azure DevOps and Bitbucket Server put into the path for one protocol only.
_PROTOCOL_PARTS = re.compile(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/")
_LONGEST = 200


def project_of(folder: str | os.PathLike[str] | None = None) -> str:
    """The path of the repository's remote, or else the name of its top folder.

    Outside a repository it is the folder's name. The home folder, and one that is gone, give "".
    """
    with suppress(OSError, ValueError):
        start, home = Path(folder or ".").expanduser().resolve(), Path.home().resolve()
        for top in (start, *start.parents):
            if top == home:  # a repository of dotfiles is not the project of all below it
                break
            if (top / ".git").exists():
                return _name_of_repository(top)
        return "" if start == home else project_name(start.name)
    return ""


def project_name(text: str) -> str:
    """One spelling for a project, given as its path or as any URL of its remote."""
    path = _HOST.sub("", text.strip()).strip("/").removesuffix(".git")
    return one_line(_PROTOCOL_PARTS.sub("", path), _LONGEST).casefold()


def _name_of_repository(top: Path) -> str:
    git = top / ".git"
    if git.is_file():  # a worktree or a submodule
        git = top / _read(git).removeprefix("gitdir:").strip()
    if common := _read(git / "commondir").strip():
        git = (git / common).resolve()
        top = git.parent if git.name == ".git" else git
    urls = dict(_REMOTE.findall(_read(git / "config")))
    return project_name(urls.get("origin") or next(iter(urls.values()), top.name))


def _read(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
