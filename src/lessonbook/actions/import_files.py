"""Which files an import reads, and the drafts that each of them gives."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lessonbook.actions.lint import existing
from lessonbook.corpus.documents import files_under, skill_folders
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.project import project_in
from lessonbook.records.convert import Converted, convert_page
from lessonbook.records.convert_mistakes import YAML_SUFFIXES, convert_mistakes, may_hold_mistakes
from lessonbook.records.layout import PAGE_SUFFIXES, is_readme, page_id
from lessonbook.records.lint import Finding
from lessonbook.records.model import Record
from lessonbook.records.parser import parse_text
from lessonbook.records.reimport import with_hashes
from lessonbook.records.secrets import Gate
from lessonbook.records.section_names import SECTION_TITLES
from lessonbook.records.sections import NOT_STATED, is_blank
from lessonbook.text import decode, one_line, read_bounded, require_size


class NoteFile(NamedTuple):
    file: Path
    is_named: bool  # by the user, and not merely found in a folder


class Note(NamedTuple):
    """A lesson as its page gives it now."""

    file: Path
    text: str
    record: Record
    remarks: tuple[str, ...]


def note_files(paths: Sequence[Path]) -> tuple[list[NoteFile], list[Finding]]:
    """With a finding for each skill, whose files are no notes."""
    sources, findings = dict[Path, NoteFile](), list[Finding]()
    for path in map(existing, paths):
        if not path.is_dir():
            sources[path.resolve()] = NoteFile(path, True)
            continue
        inside = sorted(name for name, _ in files_under(path, (*PAGE_SUFFIXES, *YAML_SUFFIXES)))
        skills = skill_folders(inside)
        message = "It is a skill, so it is left out. Give its folder to `lessons propose`."
        findings += [Finding(str(path / skill), 1, "warning", message) for skill in skills]
        for name in inside:
            if page_id(f"{name.rpartition('.')[0]}.md") and not name.startswith(skills):
                sources.setdefault((path / name).resolve(), NoteFile(path / name, False))
    if not sources and not findings:
        raise NotFoundError("There is no Markdown or YAML file there. Check the path.")
    return list(sources.values()), findings


def notes_in(source: NoteFile, gate: Gate, redact: bool) -> list[Note]:
    """None for a page without text, or for a README or YAML in a folder that holds no lesson."""
    file = source.file
    text = gate.admit(decode(read_bounded(file)), "this file", redact=redact)
    if not text.strip():
        raise LessonsError("It is empty, so there is nothing to import.")
    place, identity = place_of(file)
    is_yaml = file.suffix.lower() in YAML_SUFFIXES
    if is_yaml and not source.is_named and not may_hold_mistakes(text):
        return []
    converted = convert_mistakes(text) if is_yaml else convert_page(text, place)
    if is_readme(file.stem) and not source.is_named:
        converted = converted if any(each.lesson.solution for each in converted) else []
    notes = []
    for each in converted:
        rendered = gate.admit(_rendered(each, place, identity), "this file", redact=redact)
        require_size(len(rendered.encode()))
        remarks = (*each.remarks, *_lacks(each))
        notes.append(Note(file, with_hashes(rendered), parse_text(rendered, ""), remarks))
    return notes


def place_of(file: Path) -> tuple[PurePosixPath, str]:
    """Its path from the top of its repository, and a name that no other file has."""
    file = file.resolve()
    top = next((each for each in file.parents if (each / ".git").exists()), None)
    project = project_in(file.parent)
    if top and project.is_repository:
        inside = file.relative_to(top).as_posix()
        name = project.name.rpartition("/")[2]
        return PurePosixPath(name, inside), f"{project.name}/{inside}"
    return PurePosixPath(file.parent.name, file.name), str(file)


def _rendered(converted: Converted, place: PurePosixPath, identity: str) -> str:
    lesson, anchor = converted.lesson, converted.anchor and f"#{converted.anchor}"
    return replace(
        lesson,
        cause=lesson.cause or NOT_STATED,
        verification=lesson.verification or NOT_STATED,
        uid=hashlib.sha256(ascii(identity + anchor).encode()).hexdigest()[:12],
        other_fields={**lesson.other_fields, "imported_from": one_line(f"{place}{anchor}", 1000)},
    ).render()


def _lacks(converted: Converted) -> list[str]:
    lesson = converted.lesson
    advice = {
        "problem": "Fill it in before you propose the draft.",
        "cause": "The lesson stays at E0 until someone adds it.",
    }
    advice |= {"solution": advice["problem"], "verification": advice["cause"]}
    topic = f" in “{one_line(lesson.title, 80)}”" if converted.anchor else ""
    return [
        f"Nothing maps to `## {title}`{topic}. {advice[key]}"
        for key, title in SECTION_TITLES.items()
        if is_blank(getattr(lesson, key))
    ]
