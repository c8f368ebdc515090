"""Which new files a branch cannot take, because some node could not check them out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate

from lessonbook.git.objects import entries_in, tree
from lessonbook.git.runner import Git
from lessonbook.records.layout import path_fault
from lessonbook.records.lint import Finding
from lessonbook.text import name_key


def path_findings(git: Git, tip: str, files: Mapping[str, object | None]) -> list[Finding]:
    """For putting `files` into `tip`, where None deletes. The paths are the repository's.

    What is on the branch already is no fault of the change, and can be edited or deleted.
    """
    git = replace(git, subfolder="")
    written = [path for path, content in files.items() if content is not None]
    is_folder = _entries_beside(git, tip, written)
    new = [path for path in written if is_folder.get(path) is not False]
    faults = {path: f"{fault} Rename it." for path in new if (fault := path_fault(path))}
    spellings: dict[str, list[str]] = {}
    for entry in is_folder:
        spellings.setdefault(name_key(entry), []).append(entry)
    added: set[str] = set()

    def stays(entry: str) -> bool:
        inside = () if entry in added else tree(git, tip, entry)
        return entry in added or any(files.get(path, True) is not None for path in inside)

    for path in (path for path in new if path not in faults):
        for part in _with_folders(path):
            if is_folder.get(part) == (part != path):
                added.add(part)
                continue
            same = spellings.setdefault(name_key(part), [])
            if other := next(filter(stays, same), None):
                faults[path] = _clash(part, other, is_folder[other])
                break
            same.append(part)
            added.add(part)
            is_folder[part] = part != path
    return [Finding(_printable(path), 1, "error", fault, "path") for path, fault in faults.items()]


def _entries_beside(git: Git, tip: str, paths: list[str]) -> dict[str, bool]:
    """What each folder on the way to these paths holds, and whether that is a folder."""
    folders = {
        f"{part}/"
        for path in paths
        for part in _with_folders(path)
        if part != path and {"", ".", ".."}.isdisjoint(part.split("/"))
    }
    return entries_in(git, tip, sorted(folders)) if paths else {}


def _with_folders(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), lambda above, name: f"{above}/{name}")


def _clash(part: str, other: str, other_is_folder: bool) -> str:
    what = "folder" if other_is_folder else "file"
    if part == other:
        return f"{other} is a {what}, which it would replace. Rename it."
    return (
        f"{part!a} and the {what} {other!a} differ only in letter case or Unicode form, so macOS "
        "or Windows takes them for one. Use the same spelling, or another name."
    )


def _printable(path: str) -> str:
    return path if path.isprintable() else ascii(path)
