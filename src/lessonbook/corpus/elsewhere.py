"""Whether a command has worked outside its project. A host tells only where it started."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from os.path import dirname, exists, expanduser, expandvars, isfile, normpath
from pathlib import Path

from lessonbook.project import Project, project_in
from lessonbook.text import read_bounded

# Unlike pathlib's, these functions raise nothing for a word that cannot be a path.
# ruff: noqa: PTH110, PTH111, PTH113, PTH120

_NAMED_FOLDER = (
    r"(?:(?<![\w-])(cd|pushd)(?: +-[LP-])?"
    r"|\s(?:-C|--(?:prefix|cwd|dir|directory|git-dir|manifest-path)))"
    r"""[ \t=]+('[^']*'|(?:"[^"]*"|[^\s;&|)'"])+)"""
)
_START = r"(?:~|\.\.|\$HOME|\$\{HOME\})?/"
_WORD = r"""[^\s'"`:,;&|()<>]+"""
_QUOTED_PATH = rf"""(?<=['"]){_START}[^'"\n:]+(?=['"])"""
_BARE_PATH = rf"(?<![\w./-]){_START}{_WORD}"
_WORDS_READ, _LONGEST_PATH = 100, 1000


def leaves_project(command: str, output: str, project: Project) -> bool:
    """Whether it changes its folder, or it, its scripts or its output name another repository."""
    folder = project.folders[0] if project.folders else Path()
    text = "\n".join([command, output, *_scripts(command, folder)])
    tops = _repositories_named(text, folder) if "/" in text else ()
    return _changes_folder(command, project, folder) or any(_is_other(t, project) for t in tops)


def _repositories_named(text: str, folder: Path) -> Iterator[Path]:
    seen = set(map(str, (folder, *folder.parents)))
    for written in {*re.findall(_QUOTED_PATH, text), *re.findall(_BARE_PATH, text)}:
        path = normpath(folder / _expanded(written[:_LONGEST_PATH]))
        while path not in seen:
            seen.add(path)
            if exists(f"{path}/.git"):
                yield Path(path)
            path = dirname(path)


def _changes_folder(command: str, project: Project, folder: Path) -> bool:
    may_change = any(word in command for word in ("cd", "pushd", "-C", "--"))
    for changes, word in re.findall(_NAMED_FOLDER, command) if may_change else ():
        path = _expanded(word.replace('"', "").strip("'"))
        if "$" in path or "`" in path:  # only the shell knew where that is
            return "--show-toplevel" not in command
        if not project.folders and not Path(path).is_absolute():
            return ".." in Path(path).parts
        # An option such as --prefix may as well name where to install.
        found = project_in(target := folder / path)
        if exists(target) and found.name != project.name and (changes or found.is_repository):
            return True
        folder = target if changes else folder
    return False


def _scripts(command: str, folder: Path) -> list[str]:
    texts = []
    for file in (folder / word for word in re.findall(_WORD, command)[:_WORDS_READ]):
        with suppress(OSError):
            content = read_bounded(file) if isfile(file) else b""
            if content.startswith(b"#!") or file.suffix == ".sh":
                texts.append(content.decode(errors="replace"))
    return texts


def _is_other(top: Path, project: Project) -> bool:
    """Tools that are installed as clones stand in many a trace, and are nobody's project."""
    is_on_path = any(Path(folder).is_relative_to(top) for folder in os.get_exec_path())
    is_cached = any(part.startswith(".") for part in top.parent.parts)
    if is_on_path or is_cached or not set(project.folders).isdisjoint(top.parents):
        return False
    return project_in(top).name not in ("", project.name)


def _expanded(path: str) -> str:
    return expanduser(expandvars(path))
