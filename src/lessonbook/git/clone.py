"""What can be known of a clone by reading a file, for commands that cannot afford to run git."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lessonbook.config import SETTINGS_FILE, parse_toml
from lessonbook.errors import require_format
from lessonbook.files import write_atomically
from lessonbook.project import git_folder, project_in, remotes_of

if TYPE_CHECKING:
    from lessonbook.git.runner import Git

FORMAT = 1
_NO_COMMIT = "0" * 40
FIRST_COMMIT = "Set up the lessons corpus"


class Synced(NamedTuple):
    """The commit that a joined clone is served at, and the settings in it."""

    commit: str
    settings: Mapping[str, Any]
    url: str = ""  # for when git's own settings are damaged
    published: str = ""  # the remote's commit, if `commit` adds retractions that it lost


def top_of(root: Path) -> Path:
    """The top folder of a corpus's repository: its own, unless it is a subfolder of code."""
    if (root / ".git").exists() or not (root / SETTINGS_FILE).is_file():
        return root
    return project_in(root).top or root


def synced_file(root: Path) -> Path:
    return top_of(root) / ".git" / "lessons-synced.json"


def repair_flag(top: Path) -> Path:
    """The file that exists from when damage is known until the repair is finished."""
    return top / ".git" / "lessons-repairing"


def project_only_flag(root: Path) -> Path:
    """The file that marks a clone which a project's hook has joined, and the user has not."""
    return top_of(root) / ".git" / "lessons-for-project"


def is_joined(root: Path) -> bool:
    return synced_file(root).is_file()


def git_of(root: Path) -> "Git":
    """Git for the repository that holds the corpus at `root`."""
    from lessonbook.git.runner import Git  # a search and a hook must not load it

    top, joined = top_of(root), is_joined(root)
    subfolder = "/".join(root.relative_to(top).parts)
    stand_in = machine_name(top) if project_only_flag(root).exists() else ""
    return Git(top, owned=joined, subfolder=subfolder, joined=joined, stand_in=stand_in)


def read_synced(root: Path) -> Synced:
    try:
        stored = json.loads(synced_file(root).read_bytes())
        require_format(stored["format"], FORMAT, f"The clone {root}")
        more = (stored.get(key, "") for key in ("url", "published"))
        return Synced(stored["commit"], stored["settings"], *more)
    except (ValueError, KeyError, TypeError):
        from lessonbook.git.objects import read_file, resolve
    git = git_of(root)
    if not (commit := resolve(git, "HEAD")):  # enough for a sync, which then repairs the clone
        file = root / SETTINGS_FILE
        return Synced(_NO_COMMIT, parse_toml(file.read_bytes()) if file.is_file() else {})
    settings = parse_toml(read_file(git, commit, SETTINGS_FILE) or b"")
    write_synced(root, synced := Synced(commit, settings, origin_in_settings(root)))
    return synced


def write_synced(root: Path, synced: Synced) -> None:
    stored = {"format": FORMAT, **synced._asdict()}
    write_atomically(synced_file(root), json.dumps(stored, default=str))


def address(url: str, clone: Path) -> str:
    """The same text for every way of spelling one repository's URL."""
    match = re.match(r"(?:[\w+]+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|:|/)(.+)", url)
    if match and ":" in url and not url.startswith("file:"):
        url = f"{match[1]}/{match[2].lstrip('/')}".lower()
    else:
        url = str((clone / url.removeprefix("file://")).resolve())
    return url.rstrip("/").removesuffix(".git")


def origin_name(root: Path) -> str:
    """`origin`, unless the only remote has another name, as clone.defaultRemoteName gives it."""
    names = list(remotes_of(top_of(root)))
    return names[0] if len(names) == 1 else "origin"


def origin_in_settings(root: Path) -> str:
    return remotes_of(top_of(root)).get(origin_name(root), "").strip()


def _origin(root: Path) -> str:
    return origin_in_settings(root) or (read_synced(root).url if is_joined(root) else "")


def remote_address(root: Path) -> str:
    """Where a folder's work goes: its origin, or else the folder itself."""
    shared = git_folder(top := top_of(root))  # a worktree's relative URL is the main folder's
    return address(_origin(root) or ".", shared.parent if shared.name == ".git" else top)


def has_lost_its_remote(root: Path) -> bool:
    return is_joined(root) and not _origin(root)


def remote_as_written(root: Path) -> str:
    """The origin if it is an absolute path. Unlike its address, it survives a broken link."""
    url = _origin(root)
    return url if url.startswith(("/", "file:///")) else ""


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
    stamp = repr([f"{file}@{file.stat().st_mtime_ns}" for file in configs if file.is_file()])
    stored = cache.read_text("utf-8", "replace") if cache.is_file() else ""
    remembered, _, name = stored.rpartition("\n")
    if remembered != stamp:
        import shutil  # these are slow to import, and a hook seldom gets here

        from lessonbook.git.runner import Git

        name = (shutil.which("git") and Git(root).optional("config", "user.name")) or ""
        with suppress(OSError):  # a read-only home folder only makes this slower
            write_atomically(cache, os.fsencode(f"{stamp}\n{name}"))
    return name or os.environ.get("GIT_AUTHOR_NAME") or machine_name(root)


def seed_file(root: Path) -> Path:
    """The random text that tells a joined clone from those on machines that look the same."""
    return top_of(root) / ".git" / "lessons-seed"


def machine_name(root: Path) -> str:
    """A name for a user who has none. The login alone is `root` in every container.

    Containers from one image share the seed, and those of some platforms share the host name.
    """
    seed = seed_file(root).read_bytes() if seed_file(root).is_file() else b""
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME")
    mark = hashlib.sha256(seed + os.fsencode(f"{host} {Path.home()}")).hexdigest()
    return f"agent-{mark[:8]}"
