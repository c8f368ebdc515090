"""Which files of a folder are documents, and the kind and id of each."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lessonbook.config import SETTINGS_FILE
from lessonbook.corpus.ignored import IGNORE_FILE, Rule, is_ignored, rules_above, rules_in
from lessonbook.records.layout import FOLDERS, PAGE_SUFFIXES, identify, page_id, record_folders


class DocumentFile(NamedTuple):
    entry: os.DirEntry[str]
    kind: str
    id: str


def documents_in(root: Path, towards: str = "") -> Iterator[DocumentFile]:
    """Those of a corpus or of any other folder. `towards` a file, other folders are not read."""
    root = root.absolute()
    is_corpus = (root / SETTINGS_FILE).is_file()
    for name, folder in record_folders(root).items():
        files = files_under(folder, PAGE_SUFFIXES, towards) if folder.is_dir() else []
        # A joined node reads a corpus from its commits, and must find the same records there.
        yield from _records(name, files) if is_corpus or name != "lessons" else _pages(root, files)


def page_at(file: Path) -> Iterator[DocumentFile]:
    """A page that was asked for by name, if it is there."""
    for name, entry in _walk(str(file.parent), "", PAGE_SUFFIXES, None, str(file)):
        if name == file.name:
            yield DocumentFile(entry, "lesson", file.stem)


def records_in(root: Path, towards: str = "") -> Iterator[DocumentFile]:
    """Those of a folder of our own that is laid out like a corpus."""
    for name in FOLDERS:
        yield from _records(name, list(_walk(str(root / name), "", (".md",), None, towards)))


def files_under(
    folder: Path, suffixes: tuple[str, ...], towards: str = ""
) -> list[tuple[str, os.DirEntry[str]]]:
    """With their paths inside it. Links, dotted names and what Git ignores are left out."""
    folder = folder.absolute()
    return list(_walk(str(folder), "", suffixes, rules_above(folder), towards))


def skill_folders(paths: Iterable[str]) -> tuple[str, ...]:
    """The folders, each with a closing slash, whose files all belong to a skill."""
    return tuple(path[: -len("SKILL.md")] for path in paths if path.upper().endswith("/SKILL.MD"))


def _records(name: str, files: Sequence[tuple[str, os.DirEntry[str]]]) -> Iterator[DocumentFile]:
    for path, entry in files:
        if named := identify(f"{name}/{path}"):
            yield DocumentFile(entry, *named)


def _pages(root: Path, files: Sequence[tuple[str, os.DirEntry[str]]]) -> Iterator[DocumentFile]:
    skill_files = {path for path, entry in files if entry.name.upper() == "SKILL.MD"}
    skills = skill_folders(skill_files)
    # A repository may describe itself in a SKILL.md, and its pages are still pages.
    if any("/" not in path for path in skill_files) and not (root / ".git").exists():
        skills = ("",)
    for path, entry in files:
        if path in skill_files:
            name = path.rpartition("/")[0].removeprefix("skills/") or root.name
            yield DocumentFile(entry, "skill", f"skill:{name}")
        elif not path.startswith(skills) and (id := page_id(path)):
            yield DocumentFile(entry, "lesson", id)


def _walk(
    folder: str, prefix: str, suffixes: tuple[str, ...], rules: list[Rule] | None, towards: str
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        with os.scandir(folder) as scan:
            entries = list(scan)
    except (FileNotFoundError, NotADirectoryError):
        return
    if rules is not None and any(entry.name == IGNORE_FILE for entry in entries):
        rules = [*rules, *rules_in(Path(folder, IGNORE_FILE), Path(folder))]
    names = "/".join([folder, *(entry.name for entry in entries), ""]) if rules else ""
    likely = [rule for rule in rules or () if rule.may_match(names)]
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            is_wanted = not towards or towards.startswith(entry.path + os.sep)
            is_wanted = is_wanted and os.access(entry.path, os.R_OK)
            if is_wanted and not is_ignored(likely, entry.path, is_folder=True):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", suffixes, rules, towards)
        elif (
            entry.name.lower().endswith(suffixes)
            and entry.is_file(follow_symlinks=False)
            and not (likely and is_ignored(likely, entry.path, is_folder=False))
        ):
            yield prefix + entry.name, entry
