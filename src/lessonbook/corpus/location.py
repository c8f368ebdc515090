"""Which corpus a command means, and whether the user has chosen it or only cloned it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook import config
from lessonbook.corpus.checked_in import checked_in_corpus
from lessonbook.errors import LessonsError
from lessonbook.git.clone import address, came_from_elsewhere, is_joined, remote_address
from lessonbook.project import Project, project_in
from lessonbook.records.layout import STARTER
from lessonbook.state import State, last_joined_file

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


def locate(path: str | os.PathLike[str] | None, project: Project | None = None) -> Location:
    if named := path or os.environ.get("LESSONS_REPO"):
        return Location(Path(named).expanduser().resolve())
    pointer = last_joined_file()
    joined = Path(os.fsdecode(pointer.read_bytes())).resolve() if pointer.is_file() else None
    enclosing = None
    with suppress(FileNotFoundError):  # the working folder was deleted
        enclosing = next(filter(_is_corpus, (Path.cwd(), *Path.cwd().parents)), None)
    if enclosing and is_users_own(enclosing):
        return Location(enclosing, fleet=joined if joined != enclosing else None)
    if checked_in := checked_in_corpus(project or project_in(".")):
        is_default = joined == checked_in
        return Location(checked_in, True, None if is_default else joined, not is_default)
    if enclosing and not joined:
        return Location(enclosing, has_consent=False)
    return Location(joined or STARTER)


def is_users_own(root: Path) -> bool:
    """It was started or joined here, or named to a command that reached its remote."""
    if is_joined(root) or not came_from_elsewhere(root) or _runs_its_workflow(root):
        return True
    with suppress(LessonsError, OSError):
        return State(root, config.read_settings(root).id).is_bound
    return False


def project_corpus(project: Project) -> Path | None:
    """The lessons that a code repository keeps beside its code."""
    if not (project.is_repository and project.folders):  # it may be given by name alone
        return None
    top = project.folders[-1]
    with suppress(OSError):
        inside = (folder for pattern in _SUBFOLDERS for folder in sorted(top.glob(pattern)))
        found = next(filter(_is_corpus, project.folders), None)
        # A link could point out of the repository, and another repository is another project.
        subfolders = (f for f in filter(_is_corpus, inside) if not (f / ".git").exists())
        return found or next((f for f in subfolders if f.resolve() == f), None)
    return None


def _is_corpus(folder: Path) -> bool:
    return os.path.isfile(folder / config.SETTINGS_FILE)  # noqa: PTH113 (it may be unreadable)


def _runs_its_workflow(root: Path) -> bool:
    """A workflow's token was given to it for its own repository."""
    server, name = (os.environ.get(f"GITHUB_{part}") for part in ("SERVER_URL", "REPOSITORY"))
    return bool(server and name) and address(f"{server}/{name}", root) == remote_address(root)
