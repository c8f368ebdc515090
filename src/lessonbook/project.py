"""Which code repository an agent works in. It is read from files, as a hook cannot afford git."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.text import name_key, one_line

_REMOTE = re.compile(r'^\s*\[remote\s+"([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.I | re.M)
_HOST = re.compile(r"^(?:[\w+]+://[^/]*|[^/:]+:)")
# What Azure DevOps and Bitbucket Server put into the path for one protocol only.
_PROTOCOL_PARTS = re.compile(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/")


class Project(NamedTuple):
    name: str = ""
    is_repository: bool = False
    folders: tuple[Path, ...] = ()  # from where the agent works up to the repository's top

    @property
    def top(self) -> Path | None:
        """None outside a repository, and for a project that is given by name alone."""
        return self.folders[-1] if self.is_repository and self.folders else None


def project_in(folder: str | os.PathLike[str]) -> Project:
    """It is named by the path of the repository's remote, or else by its top folder.

    Outside a repository the folder itself gives the name. The home folder is no project.
    """
    with suppress(OSError, ValueError, RuntimeError):
        start, home = Path(folder).expanduser().resolve(), Path.home().resolve()
        chain = (start, *start.parents)
        for depth, top in enumerate(chain, 1):
            if top == home:  # a repository of dotfiles is not the project of all below it
                break
            if (top / ".git").exists():
                git = git_folder(top)
                name = _naming_remote(top) or (git.parent if git.name == ".git" else top).name
                return Project(project_name(name), True, chain[:depth])
        return Project() if start == home else Project(project_name(start.name), False, (start,))
    return Project()


def project_given(text: str | os.PathLike[str]) -> Project:
    """As a user gives it: a folder, or else a name such as acme/shop."""
    text = os.fspath(text)
    if os.path.isdir(os.path.expanduser(text)):  # noqa: PTH111, PTH112 (these never raise)
        return project_in(text)
    if text.startswith(("/", ".", "~")) or not project_name(text):
        step = "Give its folder, or its name such as acme/shop."
        raise LessonsError(f"The project {text} is not a folder. {step}")
    return Project(project_name(text), True)


def project_name(text: str) -> str:
    """One spelling for a project, given as its path or as any URL of its remote."""
    path = _HOST.sub("", text.strip()).strip("/").removesuffix(".git")
    return name_key(one_line(_PROTOCOL_PARTS.sub("", path)))


def host_of(url: str) -> str:
    """The host in a remote's URL, without the label that some forges add for one protocol."""
    found = _HOST.match(url.strip().lower())
    return re.sub(r".*[@/]|:.*|\b(?:www|ssh|altssh)\.", "", found[0]) if found else ""


def other_host(top: Path, url: str) -> str:
    """The host of a repository's remote, or `.` if it has none. Empty if it is the host of `url`.

    A user with two accounts gives a host an alias for SSH.
    """
    one, other = host_of(_naming_remote(top)), host_of(url)
    real: dict[str, str] = {}
    with suppress(OSError):
        settings = "" if one == other else _read(Path.home() / ".ssh" / "config").lower()
        for block in re.split(r"(?m)^\s*(?:host|match)[ \t=]+", settings)[1:]:
            if name := re.search(r"(?m)^\s*hostname[ \t=]+(\S+)", block):
                real |= dict.fromkeys(block.partition("\n")[0].split(), host_of(f"{name[1]}:"))
    is_same = real.get(one, one) == real.get(other, other)
    return "" if is_same else one or "."


def git_folder(top: Path, is_shared: bool = True) -> Path:
    """The one that all the repository's worktrees share, or else this worktree's own."""
    git = top / ".git"
    if git.is_file():  # a worktree or a submodule
        git = top / _read(git).removeprefix("gitdir:").strip()
    common = _read(git / "commondir").strip()
    return (git / common).resolve() if common and is_shared else git


def remotes_of(top: Path) -> dict[str, str]:
    return dict(_REMOTE.findall(_read(git_folder(top) / "config")))


def _naming_remote(top: Path) -> str:
    """The URL that names a repository's project. A fork's clone is the upstream project."""
    urls = remotes_of(top)
    return urls.get("upstream") or urls.get("origin") or next(iter(urls.values()), "")


def _read(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
