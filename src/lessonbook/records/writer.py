"""The one writer: new files in format 1, and edits that change one line."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import frontmatter
import yaml

from lessonbook.errors import LessonsError
from lessonbook.project import project_name
from lessonbook.records.front_matter import FENCES, SplitFile, fenced_block, split
from lessonbook.records.layout import random_id
from lessonbook.records.sections import SECTION_TITLES
from lessonbook.text import comma_list, one_line, paragraphs, visible


class _OneLineDumper(yaml.SafeDumper):
    """Every value on one line, so that changing a field changes a line."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> Any:
        node = super().represent_mapping(tag, mapping, False)
        for _, value in node.value:
            if isinstance(value, yaml.CollectionNode):
                value.flow_style = True
        return node

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


_LAYOUT: dict[str, Any] = {"Dumper": _OneLineDumper, "sort_keys": False, "width": float("inf")}


def render(fields: Mapping[str, Any], body: str) -> str:
    post = frontmatter.Post(body.strip("\n"))
    post.metadata.update(fields)  # as keywords, `content` and `handler` would be taken
    return frontmatter.dumps(post, FENCES, **_LAYOUT) + "\n"


def set_fields(text: str, changes: Mapping[str, Any]) -> str:
    """The text with fields changed in place. Dumping them all would lose comments and layout."""
    for key, value in changes.items():
        file = split(text)
        for line, fault in file.faults:
            raise LessonsError(f"Nothing was changed. Line {line}: {fault}")
        if file.fields.get(key) == value:
            continue
        text = _with_field(file, key, value)
        written = split(text)
        if written.faults or written.fields != file.fields | {key: value}:
            why = "cannot be set in this front matter. Rewrite it with one `key: value` a line."
            raise LessonsError(f"Nothing was changed: {key} {why}")
    return text


def _with_field(file: SplitFile, key: str, value: Any) -> str:
    head, body = file.head, file.body
    line = FENCES.export({key: value}, **_LAYOUT) + "\n"
    if file.dialect == "none":
        return f"---\n{line}---\n{body}"
    if file.dialect == "json":
        encoded = json.dumps(value, ensure_ascii=False)
        if old := re.search(rf'(?<!\\)"{re.escape(key)}"\s*:\s*', head, re.I):
            _, end = json.JSONDecoder(strict=False).raw_decode(head, old.end())
            return head[: old.end()] + encoded + head[end:] + body
        pair = f"{json.dumps(key)}: {encoded},"
        return re.sub(r"\{(\s*)", lambda m: m[0] + pair + (m[1] or " "), head, count=1) + body
    name = rf"""^["']?{re.escape(key)}["']?[ \t]*:"""
    if old := re.search(name + r".*\n(?:\n*+(?:[ \t]|- ).*\n)*", head, re.M | re.I):
        return head[: old.start()] + line + head[old.end() :] + body
    _, end, _ = fenced_block(head)
    return head[:end] + line + head[end:] + body


def today() -> str:
    return datetime.now(UTC).date().isoformat()


@dataclass(frozen=True)
class NewLesson:
    title: str
    domain: str = ""
    tags: Sequence[str] = ()
    problem: str = ""
    cause: str = ""
    solution: str = ""
    verification: str = ""
    errors: Sequence[str] = ()
    triggers: Sequence[str] = ()
    check: str = ""
    author: str = ""
    symptoms: Sequence[str] = ()
    projects: Sequence[str] = ()
    uid: str = field(default_factory=random_id)
    other_fields: Mapping[str, Any] = field(default_factory=dict)
    preamble: str = ""
    notes: str = ""  # Markdown after the four sections

    def render(self) -> str:
        optional = {
            "errors": [visible(error) for error in self.errors],
            "symptoms": [one_line(symptom, 1000) for symptom in self.symptoms],
            "projects": list(map(project_name, comma_list(self.projects))),
            "triggers": {"commands": list(self.triggers)} if self.triggers else None,
            "check": visible(self.check),
            "uid": self.uid,
            "author": self.author,
            "created": today(),
        }
        fields = {
            "title": one_line(self.title, 1000),
            "domain": self.domain.strip() or "general",
            "tags": list(comma_list(self.tags)),
            "status": "draft",
            "evidence_level": "E0",
            **{key: value for key, value in optional.items() if value},
            **self.other_fields,
        }
        # Each section has its heading, even while it is empty.
        sections = (f"## {title}\n\n{getattr(self, key)}" for key, title in SECTION_TITLES.items())
        body = paragraphs(self.preamble, *map(str.rstrip, sections), self.notes)
        return render(fields, visible(body))
