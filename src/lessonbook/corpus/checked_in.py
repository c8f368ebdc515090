"""The corpus that a code repository names in its hosts' settings. It serves that project alone."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lessonbook.files import is_held, write_atomically
from lessonbook.project import Project, git_folder
from lessonbook.state import join_lock, project_choice_file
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


def naming_file(project: Project, url: str) -> Path | None:
    """One of the project's own files that names this corpus."""
    spellings = "|".join(map(re.escape, (url, json.dumps(url)[1:-1])))
    naming = re.compile(rf"""[\s"'=](?:{spellings})[\s"'\\;]""")
    return next((file for file, content in _settings(project) if naming.search(content)), None)


def choice_file(project: Project) -> Path | None:
    if project.is_repository and project.folders:  # it may be given by name alone
        return project_choice_file(git_folder(project.folders[-1]))
    return None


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


def checked_in_corpus(project: Project) -> Path | None:
    """What a trusted hook has joined for the project, for as long as the project names it."""
    url, _ = _chosen(project)
    return await_join(project, url, _JOIN_SECONDS) if url and naming_file(project, url) else None


def _chosen(project: Project) -> tuple[str, Path | None]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # the next hook chooses again
        if file := choice_file(project):
            stored = json.loads(file.read_bytes())
            return stored["url"], stored["root"] and Path(stored["root"])
    return "", None


def unjoined_url(project: Project) -> str:
    """A corpus that the project's settings name, and that no hook has joined on this machine."""
    for _, content in _settings(project):
        if named := re.search(r"""--corpus['"]?[\s,]+['"]?([\w@:/.~%+-]+)""", content):
            return "" if joined_root(project, named[1]) else named[1]
    return ""


def _settings(project: Project) -> Iterator[tuple[Path, str]]:
    for folder in project.folders if project.is_repository else ():
        for file in (file for pattern in _SETTINGS for file in folder.glob(pattern)):
            with suppress(OSError):
                if file.is_file():
                    yield file, read_bounded(file).decode(errors="replace")
