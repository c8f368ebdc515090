"""The one parser: any Markdown file becomes a record."""

import json
from collections.abc import Mapping
from typing import Any

from lessonbook.project import project_name
from lessonbook.records.front_matter import Document, split
from lessonbook.records.markdown import (
    SECTION_TITLES,
    headings,
    section_text,
    split_parts,
    without_unrendered,
)
from lessonbook.records.model import EVIDENCE_LEVELS, STATUSES, Record
from lessonbook.text import comma_list, decode, one_line, visible

SECTION_FIELDS = {
    "problem": "problem",
    "root_cause": "cause",
    "solution": "solution",
    "verification": "verification",
}
_NULLS = ("~", "null", "Null", "NULL")


def parse(data: bytes, id: str, path: str = "", kind: str = "lesson") -> Record:
    """Raises LessonsError only for a file that is too large or not UTF-8."""
    return parse_text(decode(data), id, path, kind)


def parse_text(text: str, id: str, path: str = "", kind: str = "lesson") -> Record:
    document = split(text)
    fields = document.fields
    body = without_unrendered(visible(document.body))
    parts = split_parts(body)
    in_fields = {key: scalar(value) for key, value in sections_in_fields(document).items()}
    sections = {key: section_text(parts, key) or in_fields.get(key, "") for key in SECTION_TITLES}
    title = scalar(fields.get("name" if kind == "skill" else "title")) or first_heading(body)
    if kind == "skill":
        sections |= {"problem": scalar(fields.get("description")), "solution": body.strip()}
        in_fields = {"problem": sections["problem"]}
    elif kind == "decision":
        sections |= {"problem": scalar(fields.get("key")), "solution": scalar(fields.get("value"))}
    status = scalar(fields.get("status")).lower()
    evidence = scalar(fields.get("evidence_level")).upper()
    # The broken part of a file's front matter still helps to find it.
    damaged = [visible(text[: document.body_start])] if document.faults and not title else []
    return Record(
        id=id,
        kind=kind,
        path=path,
        title=one_line(title or id.rpartition("/")[2].replace("-", " "), 300),
        body="\n\n".join([body.strip("\n"), *in_fields.values(), *damaged]),
        problem=sections["problem"],
        cause=sections["cause"],
        solution=sections["solution"],
        verification=sections["verification"],
        domain=scalar(fields.get("domain")) or id.rpartition(":")[2].rpartition("/")[0],
        tags=word_list(fields.get("tags")),
        status=status if status in STATUSES else "published",
        evidence_level=evidence if evidence in EVIDENCE_LEVELS else "E0",
        errors=text_list(fields.get("errors")),
        symptoms=text_list(fields.get("symptoms")),
        projects=tuple(map(project_name, word_list(fields.get("projects")))),
        triggers=trigger_list(fields.get("triggers")),
        check=scalar(fields.get("check")),
        severity=scalar(fields.get("severity")).lower(),
        os=tuple(name.lower() for name in word_list(fields.get("os"))),
        supersedes=word_list(fields.get("supersedes")),
        uid=scalar(fields.get("uid")),
        author=scalar(fields.get("author")),
        updated=scalar(fields.get("updated")) or scalar(fields.get("created")),
        reason=scalar(fields.get("reason")),
    )


def sections_in_fields(document: Document) -> dict[str, str]:
    """Some tools keep the sections in the front matter; `verification` alone is only a label."""
    fields = document.fields
    if "problem" not in fields and "solution" not in fields:
        return {}
    return {name: as_text(fields[key]) for key, name in SECTION_FIELDS.items() if key in fields}


def first_heading(body: str) -> str:
    """The body's title, unless it starts with the bare name of a section."""
    first = next(iter(headings(body)), None)
    if first and (not first.section or (first.level == 1 and first.says_more)):
        return first.text
    return ""


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {as_text(item)}" for item in value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def scalar(value: Any) -> str:
    return "" if value in _NULLS else without_unrendered(visible(as_text(value))).strip()


def text_list(value: Any) -> tuple[str, ...]:
    if value in _NULLS:
        return ()
    items = map(as_text, value if isinstance(value, list) else [value])
    return tuple(dict.fromkeys(filter(None, (visible(item).strip() for item in items))))


def word_list(value: Any) -> tuple[str, ...]:
    """A list, or one string with commas."""
    if isinstance(value, str):
        value = [word.strip("[]\"' ") for word in comma_list([scalar(value)])]
    return tuple(filter(None, map(without_unrendered, text_list(value))))


def trigger_list(value: Any) -> tuple[str, ...]:
    return text_list(value.get("commands") if isinstance(value, Mapping) else value)
