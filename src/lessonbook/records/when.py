"""Whether a lesson's `when` holds in a project. It is read from files: no program is run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lessonbook.project import Project, git_folder
from lessonbook.records.model import Applies, Record
from lessonbook.text import one_line

_SHARED_BY_WORKTREES = ("shallow", "config", "hooks", "refs", "lfs", "objects", "packed-refs")
# What stands before a package's version. Parsing a whole lock file would take a hook too long.
_BEFORE_THE_VERSION = {
    "uv.lock poetry.lock pdm.lock pylock.toml Cargo.lock": r'\nname = "NAME"\nversion = "',
    "Pipfile.lock": r'"NAME": \{[^{}]*?"version": "==',
    "requirements.txt": r"\nNAME(?:\[.*\])? *== *",
    "package-lock.json npm-shrinkwrap.json": r'(?:"|node_modules/)NAME": \{\s*"version": "',
    "yarn.lock": r'\n"?NAME@.*\n +version:? "?',
    "pnpm-lock.yaml": r"\n  '?/?NAME[@/]",
    "bun.lock": r'\["NAME@',
    "go.mod": r"\n(?:require)?[ \t]*NAME v?",
}
_VERSION = r"(\d{1,20}(?:\.\d{1,20})*)((?:-|\.?(?=a|b|c|rc|pre|dev))[A-Za-z\d.]{1,40})?"
_BOUND = rf"([<>]=?|[=!]=|=?) *v?{_VERSION}(?:\.[*x])?(?:[, ]+|$)"

_Version = tuple[str, str]  # its numbers, and what makes it a pre-release, such as `rc1`


def doubts(record: Record, project: Project) -> Iterator[Applies]:
    """An answer for each condition that is not seen to hold."""
    for path in record.when_files:
        found = [each for folder in project.folders if (each := inside(project, folder, path))]
        if not any(map(os.path.exists, found)):
            only = f"Only where {one_line(path, 80)} exists"
            if found and project.is_repository:
                yield Applies("no", f"{only}, and this project has none.")
            yield Applies("unknown", f"{only}, which could not be checked.")
    for condition in record.when_versions:
        name, _, bounds = condition.partition(" ")
        versions, only = _locked_versions(project, name), f"Only for {one_line(condition, 80)}"
        limits = re.findall(_BOUND, bounds) if are_bounds(bounds) else []
        results = {all(_holds(each, *limit) for limit in limits) for each in versions if limits}
        if results == {False}:
            locked = ", ".join(map("".join, versions))
            yield Applies("no", f"{only}, and this project has {locked}.")
        elif results != {True}:
            yield Applies("unknown", f"{only}, which no lock file here settles.")


def _locked_versions(project: Project, name: str) -> list[_Version]:
    """Those in the nearest folder that locks the package, from where the agent works upwards."""
    words = re.split("[-_.]", name.lower())
    spelled = f"(?i:{'[-_.]'.join(map(re.escape, words))})"
    for folder in project.folders:
        found = set()
        for files, before in _BEFORE_THE_VERSION.items():
            for text in (text_of(project, folder, file) for file in files.split()):
                if words[0] in text.lower():  # this is much quicker than the pattern
                    found |= {*re.findall(before.replace("NAME", spelled) + _VERSION, f"\n{text}")}
        if found:
            return sorted(found)
    return []


def are_bounds(text: str) -> bool:
    return bool(text) and not re.sub(_BOUND, "", text)


def _holds(version: _Version, sign: str, numbers: str, stage: str) -> bool:
    own, other = _rank(version), _rank((numbers, stage))
    if sign.startswith(("<", ">")):
        return "=" in sign if own == other else (own < other) == sign.startswith("<")
    given = None if stage else numbers.count(".") + 1  # `1.4` stands for every 1.4.x
    return (own[:given] == other[:given]) != (sign == "!=")


def _rank(version: _Version) -> list[str]:
    """A key that orders 2.0.dev1, 2.0a1, 2.0-beta.2, 2.0rc1 and 2.0.0 so."""
    numbers = [*version[0].split("."), *"0" * 8][:8]
    stage = re.findall(r"\d+|(?<![a-z])[a-z]", version[1].lower().replace("dev", "0."))
    return [each.zfill(20) if each.isdigit() else each for each in (*numbers, *(stage or "~"))]


def inside(project: Project, folder: Path, path: str) -> Path | None:
    """Where a lesson's path leads from a folder. None if that is outside the project."""
    top, relative = project.folders[-1], Path(path)
    with suppress(OSError, ValueError, RuntimeError):
        if relative.parts[:1] == (".git",) and relative.parts[1:]:
            is_shared, link = relative.parts[1] in _SHARED_BY_WORKTREES, top / ".git"
            own = link.read_text("utf-8").removeprefix("gitdir:") if link.is_file() else ".git"
            folder = top = (git_folder(top) if is_shared else top / own.strip()).resolve()
            relative = relative.relative_to(".git")
        found = (folder / relative).resolve()
        if project.name and is_project_path(path) and found.is_relative_to(top):
            return found
    return None


def is_project_path(path: str) -> bool:
    return not re.search(r"^[/~]|[:\\]|(?:^|/)\.\.(?:/|$)", path)


def text_of(project: Project, folder: Path, path: str) -> str:
    """The text of one of the project's files. It is empty if there is no such file."""
    with suppress(OSError):
        if (file := inside(project, folder, path)) and file.is_file():
            return file.read_bytes().replace(b"\r", b"").decode("utf-8-sig", "replace")
    return ""
