"""The files that an author names for a proposal."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.records.assets import comparable_text, is_asset, readable_parts
from lessonbook.records.layout import SKILL_FILE, identify
from lessonbook.records.secrets import Gate
from lessonbook.text import one_line, read_bounded, read_text

NamedFile = tuple[Path, Path | None]  # with the SKILL.md that it belongs to
_SKILL_FOLDERS = ("scripts", "references", "assets")


def expand(named: Path) -> list[NamedFile]:
    """The files that a name stands for."""
    if not named.is_dir():
        if not _is_skill(named):
            return [(named, None)]
        # A lone SKILL.md in a scratch folder must not take its neighbours along.
        whole = named.parent.parent.parent.name == "skills"
        return [(file, named) for file in (_files(named.parent) if whole else [named])]
    files = _files(named)
    skills = {file.parent: file for file in reversed(files) if _is_skill(file)}
    found = [(f, next(filter(None, map(skills.get, reversed(f.parents))), None)) for f in files]
    return [(file, skill) for file, skill in found if skill or identify(f"lessons/{file.name}")]


def left_out(files: Sequence[NamedFile]) -> list[str]:
    """A warning for each skill whose folder holds something that is not sent."""
    sent = {file for file, _ in files}
    kept = sent | {folder for file, skill in files if skill for folder in file.parents}
    warnings = []
    for skill in dict.fromkeys(skill for _, skill in files if skill):
        if missed := [p.relative_to(skill.parent).as_posix() for p in _beside(skill, kept)]:
            warnings.append(
                f"Not sent from {skill.parent}: {one_line(', '.join(missed), 300)}. Naming a "
                "skill's folder sends its files, except links, hidden files and __pycache__."
            )
    return warnings


def read_admitted(file: Path, skill: Path | None, gate: Gate, *, redact: bool) -> str | bytes:
    """A file's text, or an asset's bytes, once the secret gate has passed it."""
    if skill and is_asset(path := f"skills/{file.name}", content := read_bounded(file)):
        try:
            comparable_text(path, content)
        except LessonsError as error:
            raise LessonsError(f"Cannot send {file}. {error}") from None
        if not (secrets := gate.find(readable_parts(content))):
            return content
        if b"\0" in content or content.decode(errors="ignore").encode() != content:
            raise LessonsError(
                f"There is a secret in {file} ({secrets[0].kind}), so nothing was sent. Remove it: "
                f"only text can be masked. {secrets[0].advice}"
            )
    return gate.admit(read_text(file), str(file), redact=redact)


def is_executable(file: Path) -> bool | None:
    """None where files have no such bit."""
    return None if os.name == "nt" else bool(file.stat().st_mode & 0o100)


def _is_skill(file: Path) -> bool:
    """In any letter case, so that lint can say how to spell it. `skill.md` may be a lesson."""
    if file.name == SKILL_FILE or file.name.upper() != SKILL_FILE.upper():
        return file.name == SKILL_FILE
    return file.is_file() and b"\ndescription:" in read_bounded(file)


def _files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not file.is_symlink()
        if not any(
            part.startswith(".") or part == "__pycache__" for part in file.relative_to(folder).parts
        )
    )


def _beside(skill: Path, kept: set[Path]) -> Iterator[Path]:
    """What is not kept. Of a lone SKILL.md's neighbours, only a skill's usual folders count."""
    folders = sorted(p for p in kept if p.is_dir() and p.is_relative_to(skill.parent))
    is_lone = not kept.issuperset(_files_on_top(skill.parent))
    for path in (path for folder in folders for path in sorted(folder.iterdir())):
        if path not in kept and (not is_lone or path.name in _SKILL_FOLDERS):
            yield path


def _files_on_top(folder: Path) -> Iterator[Path]:
    return (p for p in folder.glob("[!.]*") if p.is_file() and not p.is_symlink())
