"""Which corpus a command means, and whether the user has chosen it or only cloned it.

A code repository may name a corpus in its hosts' settings. That one serves this project alone.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook import config
from lessonbook.errors import LessonsError
from lessonbook.files import is_held, write_atomically
from lessonbook.git.clone import address, came_from_elsewhere, is_joined, remote_address, top_of
from lessonbook.journal import outgoing
from lessonbook.project import Project, git_folder, other_host, project_in, remotes_of
from lessonbook.records.layout import STARTER
from lessonbook.state import State, default_corpus, join_lock, project_choice_file
from lessonbook.text import read_bounded

# Where `install --scope project` writes, and where a user may move that to.
_SETTINGS = (
    ".mcp.json",
    "opencode.json*",
    ".*/settings*.json",
    ".*/hooks.json",
    ".*/mcp.json",
    ".*/config.toml",
    ".github/hooks/*.json",
    ".opencode/plugin*/*",
)
_JOIN_SECONDS = 30
MERELY_CLONED = (
    "This corpus was only cloned, so it gets no token and no events, and reaches no hook. If it is "
    "your fleet's, run `lessons sync --repo .` in it once, or `lessons join URL`."
)
_SUBFOLDERS = ("*", "docs/*")  # of a code repository, where its lessons are looked for


class Location(NamedTuple):
    root: Path
    has_consent: bool = True
    fleet: Path | None = None  # the joined corpus, where another takes its place
    is_checked_in: bool = False  # only the project's settings name it


def naming_file(project: Project, url: str) -> Path | None:
    """One of the project's own files that names this corpus."""
    spellings = "|".join(map(re.escape, (url, json.dumps(url)[1:-1])))
    naming = re.compile(rf"""[\s"'=](?:{spellings})[\s"'\\;]""")
    return next((file for file, content in _settings(project) if naming.search(content)), None)


def choice_file(project: Project) -> Path | None:
    return project_choice_file(git_folder(project.top)) if project.top else None


def choose(project: Project, url: str, root: Path | None = None) -> None:
    """From now on, commands in the project use this corpus. `root` is None until it is joined."""
    if (file := choice_file(project)) and _chosen(project) != (url, root):
        write_atomically(file, json.dumps({"url": url, "root": root and str(root)}))


def joined_root(project: Project, url: str) -> Path | None:
    chosen, root = _chosen(project)
    return root if chosen == url and root and root.is_dir() else None


def await_join(project: Project, url: str, seconds: float) -> Path | None:
    """The corpus, as soon as a join in the background has made it ready."""
    lock, deadline = join_lock(url), time.time() + seconds
    with suppress(OSError):  # a remote that does not answer must not hold up every command
        deadline = min(deadline, lock.stat().st_mtime + _JOIN_SECONDS)
    while not joined_root(project, url) and time.time() < deadline and is_held(lock):
        time.sleep(0.05)
    return joined_root(project, url)


def _checked_in_corpus(project: Project, seconds: float = _JOIN_SECONDS) -> Path | None:
    """The corpus that a trusted hook has joined, for as long as the project names it."""
    url, _ = _chosen(project)
    return await_join(project, url, seconds) if url and naming_file(project, url) else None


def _chosen(project: Project) -> tuple[str, Path | None]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # the next hook chooses again
        if file := choice_file(project):
            stored = json.loads(file.read_bytes())
            return stored["url"], stored["root"] and Path(stored["root"])
    return "", None


def named_urls(project: Project) -> list[str]:
    """The corpora that the project's settings name."""
    option = r"""--corpus(?:=|['"]?[\s,]+)['"]?([\w@:/.~%+-]+)"""
    return [url for _, content in _settings(project) for url in re.findall(option, content)]


def unjoined_url(project: Project) -> str:
    """A corpus that the project's settings name, and that no hook has joined on this machine."""
    return next((url for url in named_urls(project)[:1] if not joined_root(project, url)), "")


def place_of(project: Project, root: Path) -> str:
    """How a project stands to the corpus at `root`, as `journal/outgoing.py` names it."""
    if not (top := project.top):
        return outgoing.WITH_REMOTE if project.is_repository else outgoing.FOLDER
    own, urls, remotes = remote_address(root), named_urls(project), remotes_of(top).values()
    names_it = any(address(url.strip(), top) == own for url in (*urls, *remotes))
    if names_it or top == top_of(root) or _checked_in_corpus(project, 0) == root:
        return outgoing.CHECKED_IN
    if urls or not remotes:
        return urls[0] if urls else outgoing.NO_REMOTE
    return f"{outgoing.WITH_REMOTE} {other_host(top, f'ssh://{own}')}".strip()


def _settings(project: Project) -> Iterator[tuple[Path, str]]:
    for folder in project.folders if project.is_repository else ():
        for file in (file for pattern in _SETTINGS for file in folder.glob(pattern)):
            with suppress(OSError):
                if file.is_file():
                    yield file, read_bounded(file).decode(errors="replace")


def locate(path: str | os.PathLike[str] | None, project: Project | None = None) -> Location:
    if named := path or os.environ.get("LESSONS_REPO"):
        return Location(Path(named).expanduser().resolve())
    joined, enclosing = default_corpus(), None
    with suppress(FileNotFoundError):  # the working folder was deleted
        enclosing = next(filter(_is_corpus, (Path.cwd(), *Path.cwd().parents)), None)
    if enclosing and is_users_own(enclosing):
        return Location(enclosing, fleet=joined if joined != enclosing else None)
    if checked_in := _checked_in_corpus(project or project_in(".")):
        is_default = joined == checked_in
        return Location(checked_in, True, None if is_default else joined, not is_default)
    if enclosing and not joined:
        return Location(enclosing, has_consent=False)
    return Location(joined or STARTER)


def is_users_own(root: Path) -> bool:
    """Whether it was started or joined here, or named to a command that reached its remote."""
    if is_joined(root) or not came_from_elsewhere(root):
        return True
    server, name = (os.environ.get(f"GITHUB_{part}") for part in ("SERVER_URL", "REPOSITORY"))
    if server and name and address(f"{server}/{name}", root) == remote_address(root):
        return True  # this runs in a workflow of that repository, whose token is meant for it
    with suppress(LessonsError, OSError):
        return State(root, config.read_settings(root).id).is_bound
    return False


def project_corpus(project: Project) -> Path | None:
    """The lessons that a code repository keeps beside its code."""
    if not (top := project.top):
        return None
    with suppress(OSError):
        inside = (folder for pattern in _SUBFOLDERS for folder in sorted(top.glob(pattern)))
        found = next(filter(_is_corpus, project.folders), None)
        # A link could point out of the repository, and another repository is another project.
        subfolders = (f for f in filter(_is_corpus, inside) if not (f / ".git").exists())
        return found or next((f for f in subfolders if f.resolve() == f), None)
    return None


def _is_corpus(folder: Path) -> bool:
    return os.path.isfile(folder / config.SETTINGS_FILE)  # noqa: PTH113 (it may be unreadable)
