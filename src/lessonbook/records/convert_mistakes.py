"""YAML files of mistakes as lessons."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.records.convert import Converted
from lessonbook.records.convert_fields import unusable_choices
from lessonbook.records.front_matter import UnreadableError, load_yaml
from lessonbook.records.markdown import fenced
from lessonbook.records.parser import as_text, scalar, word_list
from lessonbook.shell.triggers import trigger_for
from lessonbook.text import one_line

YAML_SUFFIXES = (".yaml", ".yml")
_MISTAKE_KEYS = ("command", "error", "lesson", "solution")


def may_hold_mistakes(text: str) -> bool:
    """A site's settings stand among its pages, and are YAML too."""
    return bool(re.search(rf"""(?i)\b(?:{"|".join(_MISTAKE_KEYS)})["']?\s*:""", text))


def convert_mistakes(text: str) -> list[Converted]:
    """Each is known by its `mistake_id`, or else by its command and error."""
    converted, seen = [], Counter[str]()
    for lesson, remarks in _mistakes(text):
        known_by = lesson.other_fields.get("source") or lesson.problem or lesson.title
        seen[known_by] += 1
        anchor = hashlib.sha256(ascii((known_by, seen[known_by])).encode()).hexdigest()[:8]
        converted.append(Converted(lesson, anchor, tuple(remarks)))
    return converted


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
    leftovers = [*unusable_choices(severity), *(f"{k}: {as_text(v)}" for k, v in fields.items())]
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
