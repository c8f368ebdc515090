"""Other people's notes as format 1 lessons, with no text dropped."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.records.front_matter import Document, UnreadableError, load_yaml, split
from lessonbook.records.lint import CHOICES
from lessonbook.records.markdown import (
    SECTION_TITLES,
    fenced,
    headings,
    section_text,
    split_parts,
)
from lessonbook.records.model import HIDDEN_STATUSES
from lessonbook.records.parser import (
    SECTION_FIELDS,
    as_text,
    first_heading,
    scalar,
    sections_in_fields,
    word_list,
)
from lessonbook.shell.triggers import trigger_for
from lessonbook.text import one_line, visible

MARKDOWN_SUFFIXES = (".md", ".markdown")
YAML_SUFFIXES = (".yaml", ".yml")
_MISTAKE_KEYS = ("command", "error", "lesson", "solution")


@dataclass(frozen=True)
class Imported:
    lesson: NewLesson
    remarks: tuple[str, ...]  # what could not be mapped, and where it went


def convert(text: str, file: Path) -> list[Imported]:
    if not text.strip():
        raise LessonsError("It is empty, so there is nothing to import.")
    is_yaml = file.suffix.lower() in YAML_SUFFIXES
    results = []
    for lesson, remarks in _mistakes(text) if is_yaml else _notes(text, file):
        remarks += [
            f"Nothing maps to `## {title}`. Fill it in before you propose the draft."
            for key, title in SECTION_TITLES.items()
            if not getattr(lesson, key)
        ]
        # The same note gives the same uid, so importing twice makes one draft.
        seed = f"{file.parent.name}/{file.name} {replace(lesson, uid='')}"
        uid = hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:12]
        results.append(Imported(replace(lesson, uid=uid), tuple(remarks)))
    return results


def _notes(text: str, file: Path) -> Iterator[tuple[NewLesson, list[str]]]:
    document = split(text)
    topics = [] if document.fields.get("title") else _topics(document.body)
    for body in topics or [document.body]:
        # A topic's own heading comes last among those above its sections.
        above = headings(section_text(split_parts(body)[:1], None))
        title = above[-1].text if topics and above else first_heading(body)
        yield _note(replace(document, body=body), title or file.stem.replace("-", " "))


def _topics(body: str) -> list[str]:
    """Cut a troubleshooting page that has a heading for each of several problems."""
    found = headings(body)
    starts, seen = list[int](), set[str]()
    title = None
    for heading in found:
        if not heading.section:
            title = heading
        elif heading.section == "problem" and title and title.level < heading.level:
            if not starts or "solution" in seen:
                starts.append(title.start)
                seen = set()
            title = None
        else:
            seen.add(heading.section)
            title = None
    if len(starts) < 2:
        return []
    return [body[a:b] for a, b in zip([0, *starts[1:]], [*starts[1:], len(body)], strict=True)]


def _note(document: Document, fallback_title: str) -> tuple[NewLesson, list[str]]:
    fields, parts = dict(document.fields), split_parts(document.body)
    in_fields = sections_in_fields(document)
    for key in SECTION_FIELDS if in_fields else ():
        fields.pop(key, None)
    sections = {
        key: "\n\n".join(filter(None, [in_fields.get(key), section_text(parts, key)]))
        for key in SECTION_TITLES
    }
    title = scalar(fields.pop("title", "")) or fallback_title
    preamble = parts.pop(0).text if parts and not parts[0].section else ""
    preamble = re.sub(rf"(?m)^#+ +{re.escape(title)} *$", "", preamble, count=1).strip("\n")
    notes, remarks = section_text(parts, None), []
    if notes:
        names = one_line(", ".join(heading.text for heading in headings(notes)), 120)
        remarks.append(f"Kept after the four sections, as it maps to none of them: {names}.")
        notes = notes if re.match("##? ", notes) else f"## Notes\n\n{notes}"
    domain, tags = scalar(fields.pop("domain", "")), word_list(fields.pop("tags", None))
    leftovers = [*document.leftovers, *_unusable_choices(fields)]
    if re.match(r"\s*(---\s*\S|\{)", visible(preamble)):
        leftovers, preamble = [*leftovers, preamble], ""  # it would be read as a second block
    if leftovers:
        remarks.append("Front matter that fits no field is kept under `## Imported front matter`.")
        notes += f"\n\n## Imported front matter\n\n{fenced(chr(10).join(leftovers))}"
    lesson = NewLesson(
        title,
        domain,
        tags,
        sections["problem"],
        sections["cause"],
        sections["solution"],
        sections["verification"],
        other_fields={key: value for key, value in fields.items() if value},
        preamble=preamble,
        notes=notes.strip("\n"),
    )
    return lesson, remarks


def _unusable_choices(fields: dict[str, Any]) -> Iterator[str]:
    """Correct the case of each field with fixed choices, or yield it. `published` is dropped."""
    for key, allowed in CHOICES.items():
        typed = scalar(fields.pop(key, ""))
        value = next((choice for choice in allowed if choice.lower() == typed.lower()), None)
        if typed and not value:
            yield f"{key}: {typed}"
        elif value and (key != "status" or value in HIDDEN_STATUSES):
            fields[key] = value


def _mistakes(text: str) -> Iterator[tuple[NewLesson, list[str]]]:
    entries = []
    lines_before = 0
    for part in re.split(r"(?m)^---[ \t]*$", text):
        try:
            loaded = load_yaml(part) or []
        except UnreadableError as error:
            line = lines_before + error.line + 1
            raise LessonsError(f"Line {line} is not usable YAML: {error}. Correct it.") from None
        lines_before += part.count("\n")
        if isinstance(loaded, dict) and [key.lower() for key in loaded] == ["mistakes"]:
            (loaded,) = loaded.values()
        entries += loaded if isinstance(loaded, list) else [loaded]
    for entry in entries or [None]:
        fields = {k.lower(): v for k, v in entry.items()} if isinstance(entry, dict) else {}
        if not any(fields.get(key) for key in _MISTAKE_KEYS):
            raise LessonsError(f"A mistake needs one of the keys {', '.join(_MISTAKE_KEYS)}.")
        yield _mistake(fields)


def _mistake(fields: dict[str, Any]) -> tuple[NewLesson, list[str]]:
    command, error, advice, solution = (as_text(fields.pop(k, "")).strip() for k in _MISTAKE_KEYS)
    kind, agent, source = (scalar(fields.pop(k, "")) for k in ("type", "agent", "mistake_id"))
    tags = word_list(fields.pop("tags", None))
    severity = {"severity": fields.pop("severity", "")}
    leftovers = [*_unusable_choices(severity), *(f"{k}: {as_text(v)}" for k, v in fields.items())]
    trigger = trigger_for(command)
    blocks = [command and fenced(command, "sh"), error and fenced(error)]
    lesson = NewLesson(
        title=one_line(advice or error or command or solution, 100),
        domain=tags[0] if tags else "",
        tags=[*tags, kind],
        problem="\n\n".join(filter(None, blocks)),
        cause=advice,
        solution=solution,
        errors=[error] if error and "\n" not in error else [],
        triggers=[trigger] if trigger and advice else [],
        check=one_line(advice) if trigger else "",
        author=agent,
        other_fields=severity | ({"source": source} if source else {}),
        notes=f"## Imported fields\n\n{fenced(chr(10).join(leftovers))}" if leftovers else "",
    )
    remark = "Keys and values that fit no field are kept under `## Imported fields`."
    return lesson, [remark] if leftovers else []
