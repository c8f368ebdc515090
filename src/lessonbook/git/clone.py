"""What can be known of a clone by reading a file, for commands that cannot afford to run git."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lessonbook.config import SETTINGS_FILE
from lessonbook.errors import LessonsError, require_format
from lessonbook.files import write_atomically
from lessonbook.project import git_folder, project_in

FORMAT = 1
FIRST_COMMIT = "Set up the lessons corpus"


class Synced(NamedTuple):
    """The commit that a joined clone is served at, and the settings in it."""

    commit: str
    settings: Mapping[str, Any]


def top_of(root: Path) -> Path:
    """The top folder of a corpus's repository: its own, unless it is a subfolder of code."""
    if (root / ".git").exists() or not (root / SETTINGS_FILE).is_file():
        return root
    project = project_in(root)
    return project.folders[-1] if project.is_repository else root


def _marker(root: Path) -> Path:
    return top_of(root) / ".git" / "lessons-synced.json"


def is_joined(root: Path) -> bool:
    return _marker(root).is_file()


def read_synced(root: Path) -> Synced:
    try:
        stored = json.loads(_marker(root).read_bytes())
        require_format(stored["format"], FORMAT, f"The clone {root}")
        return Synced(stored["commit"], stored["settings"])
    except (ValueError, KeyError, TypeError):
        raise LessonsError(
            f"The clone {root} is damaged. Delete it and run `lessons join` again; "
            "your drafts, outbox and journal are kept elsewhere."
        ) from None


def write_synced(root: Path, synced: Synced) -> None:
    write_atomically(_marker(root), json.dumps({"format": FORMAT, **synced._asdict()}, default=str))


def address(url: str, clone: Path) -> str:
    """The same text for every way of spelling one repository's URL."""
    match = re.match(r"(?:[\w+]+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|:|/)(.+)", url)
    if match and ":" in url and not url.startswith("file:"):
        url = f"{match[1]}/{match[2].lstrip('/')}".lower()
    else:
        url = str((clone / url.removeprefix("file://")).resolve())
    return url.rstrip("/").removesuffix(".git")


def _origin(root: Path) -> str:
    config = git_folder(top_of(root)) / "config"
    text = config.read_text("utf-8", "replace") if config.is_file() else ""
    origin = re.search(r'\[remote "origin"\][^\[]*?\burl\s*=\s*"?([^"\n]+)', text)
    return origin[1].strip() if origin else ""


def remote_address(root: Path) -> str:
    """Where a folder's work goes: its origin, or else the folder itself."""
    return address(_origin(root) or ".", top_of(root))


def came_from_elsewhere(root: Path) -> bool:
    """Whether a corpus has an origin, and was not started in this very clone."""
    log = git_folder(top_of(root)) / "logs" / "HEAD"
    text = log.read_text("utf-8", "replace") if log.is_file() else ""
    return bool(_origin(root)) and not re.search(f"(?m)^[^\t]*\tcommit[^:]*: {FIRST_COMMIT}$", text)


def user_name(root: Path, cache: Path) -> str:
    """Git's user name, remembered for as long as git's usual config files stay the same."""
    home = Path.home()
    configs = [
        git_folder(top_of(root)) / "config",
        Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"),
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "git" / "config",
    ]
    stamp = " ".join(f"{file}@{file.stat().st_mtime_ns}" for file in configs if file.is_file())
    if cache.is_file():
        remembered, _, name = cache.read_text("utf-8", "replace").rpartition("\n")
        if remembered == stamp and name:
            return name
    return _ask_git(root, cache, stamp)


def _ask_git(root: Path, cache: Path, stamp: str) -> str:
    # These are slow to import, and a hook seldom gets here.
    import getpass
    import shutil

    from lessonbook.git.runner import Git

    name = Git(root).optional("config", "user.name") if shutil.which("git") else None
    name = name or os.environ.get("GIT_AUTHOR_NAME") or getpass.getuser()
    with suppress(OSError):  # a read-only home folder only makes this slower
        write_atomically(cache, os.fsencode(f"{stamp}\n{name}"))
    return name
