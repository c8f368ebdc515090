"""Which files of a folder are documents, and the kind and id of each. Git's ignore files count."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lessonbook.config import SETTINGS_FILE
from lessonbook.records.layout import FOLDERS, PAGE_SUFFIXES, identify, page_id, record_folders
from lessonbook.text import one_line

IGNORE_FILE = ".gitignore"
_File = tuple[str, os.DirEntry[str]]  # with its path inside the folder that is read
_OTHER_FORMATS = (".rst", ".adoc", ".asciidoc", ".org", ".textile", ".docx", ".pdf", ".ipynb")
_VERSION = (
    r"(?<![^/])(?:(?:version-v?|v|(?=\d+\.))(\d{1,3}(?:\.\d+)*)(?:\.x)?|latest|current|stable)/"
)
_WILDCARD = r"\[.*\]|\\.|[*?]"


class Rule(NamedTuple):
    """One line of an ignore file."""

    folder: str  # that it is relative to, with a closing separator
    pattern: str
    literals: tuple[str, ...]  # its fixed text, with a slash wherever a name starts or ends

    def may_match(self, names: str) -> bool:
        """Whether the fixed text is all there. `names` has a slash before and after each."""
        return all(map(names.__contains__, self.literals))


def rules_in(file: Path, folder: Path) -> list[Rule]:
    lines = []
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            lines = file.read_text("utf-8-sig", "replace").splitlines()
    rules, base = [], str(folder).rstrip(os.sep) + os.sep
    for line in (each for each in lines if each.strip() and each[0] != "#"):
        names = line.removeprefix("!").rstrip().strip("/").split("/")
        literals = (part for name in names for part in re.split(_WILDCARD, f"/{name}/") if part)
        rules.append(Rule(base, line, tuple(literals)))
    return rules


def rules_above(folder: Path) -> list[Rule]:
    """The enclosing repository's rules, but for any that would ignore the folder itself."""
    chain = [folder, *folder.parents]
    top = next((n for n, each in enumerate(chain) if os.path.lexists(each / ".git")), None)
    if top is None:
        return []
    rules = rules_in(chain[top] / ".git" / "info" / "exclude", chain[top])
    for parent in reversed(chain[1 : top + 1]):
        rules += rules_in(parent / IGNORE_FILE, parent)
    return [r for r in rules if not (top and r.may_match(f"{folder}/"[len(r.folder) - 1 :]))]


def is_ignored(rules: Sequence[Rule], path: str, is_folder: bool) -> bool:
    """Whether Git ignores the path. The last rule that matches decides."""
    for rule in reversed(rules):
        inside = path[len(rule.folder) :]
        # The folders above it were judged before, so a rule must end on its own name.
        is_likely = f"/{inside}/".endswith(rule.literals[-1]) and rule.may_match(f"/{inside}/")
        if is_likely:
            verdict = _compiled(rule.pattern)(f"{inside}/" if is_folder else inside)
            if verdict is not None:
                return verdict
    return False


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Callable[[str], bool | None]:
    from pathspec import GitIgnoreSpec  # slow to import, and most folders have nothing to ignore

    try:
        spec = GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):  # Git passes over such a line too
        return lambda path: None
    return lambda path: spec.check_file(path).include


class DocumentFile(NamedTuple):
    entry: os.DirEntry[str]
    kind: str
    id: str


def documents_in(root: Path, towards: str = "") -> Iterator[DocumentFile]:
    """The documents of any folder. With `towards`, only the folders above that file are read."""
    root = root.absolute()
    is_corpus = (root / SETTINGS_FILE).is_file()
    for name, folder in record_folders(root).items():
        files = files_under(folder, PAGE_SUFFIXES, towards) if folder.is_dir() else []
        # A joined node reads a corpus from its commits, and must find the same records there.
        yield from _records(name, files) if is_corpus or name != "lessons" else _pages(root, files)


def page_at(file: Path, towards: str) -> Iterator[DocumentFile]:
    """A page that was asked for by name, if it is there."""
    for name, entry in _walk(str(file.parent), "", PAGE_SUFFIXES, None, str(file)):
        if name == file.name:
            yield DocumentFile(entry, "lesson", file.stem)


def records_in(root: Path, towards: str = "") -> Iterator[DocumentFile]:
    """The documents of a folder of our own that is laid out like a corpus."""
    for name in FOLDERS:
        yield from _records(name, list(_walk(str(root / name), "", (".md",), None, towards)))


def proposals_in(root: Path, towards: str) -> Iterator[DocumentFile]:
    """The documents of open proposals, each a folder that is laid out like a corpus."""
    for proposal in sorted(root.glob("*")):
        yield from records_in(proposal, towards)


def files_under(folder: Path, suffixes: tuple[str, ...], towards: str = "") -> list[_File]:
    """The files with their inner paths, but for links, dotted names and what Git ignores."""
    folder = folder.absolute()
    return list(_walk(str(folder), "", suffixes, rules_above(folder), towards))


def skill_folders(paths: Iterable[str]) -> tuple[str, ...]:
    """The folders, each with a closing slash, whose files all belong to a skill."""
    return tuple(path[: -len("SKILL.md")] for path in paths if path.upper().endswith("/SKILL.MD"))


def older_versions(paths: Iterable[str]) -> set[str]:
    """The pages that a folder of a later version has too, as `v2/faq.md` follows `v1/faq.md`."""
    copies = defaultdict(list)
    for path in paths:
        if folder := re.search(_VERSION, path):
            version = [*map(float, (folder[1] or "inf").split("."))]
            copies[path[: folder.start()], path[folder.end() :]].append((version, path))
    return {path for group in copies.values() for _, path in sorted(group)[:-1]}


def left_out(folder: Path) -> Iterator[str]:
    """What a user must be told of the documents in a folder that are not read."""
    names = sorted(name for name, _ in files_under(folder, (*PAGE_SUFFIXES, *_OTHER_FORMATS)))
    others = [name for name in names if not name.lower().endswith(PAGE_SUFFIXES)]
    older = sorted(older_versions(names).difference(others))
    for files, why, step in (
        (others, "not Markdown", "Convert them, for example with pandoc."),
        (older, "older versions of other pages", "To read a version, give its own folder."),
    ):
        if files:
            listed = one_line(", ".join(files))
            yield f"{len(files)} file(s) are {why}, so they are left out: {listed}. {step}"


def _records(name: str, files: Sequence[_File]) -> Iterator[DocumentFile]:
    for path, entry in files:
        if named := identify(f"{name}/{path}"):
            yield DocumentFile(entry, *named)


def _pages(root: Path, files: Sequence[_File]) -> Iterator[DocumentFile]:
    skill_files = {path for path, entry in files if entry.name.upper() == "SKILL.MD"}
    skills = skill_folders(skill_files)
    # A repository may describe itself in a SKILL.md, and its pages are still pages.
    if any("/" not in path for path in skill_files) and not (root / ".git").exists():
        skills = ("",)
    older = older_versions(path for path, _ in files)
    for path, entry in files:
        if path in skill_files:
            name = path.rpartition("/")[0].removeprefix("skills/") or root.name
            yield DocumentFile(entry, "skill", f"skill:{name}")
        elif not path.startswith(skills) and path not in older and (id := page_id(path)):
            yield DocumentFile(entry, "lesson", id)


def _walk(
    folder: str, prefix: str, suffixes: tuple[str, ...], rules: list[Rule] | None, towards: str
) -> Iterator[_File]:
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
