"""The text of an issue as the three issue forms lay it out: `### Label`, then the value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lessonbook.records.markdown import fenced
from lessonbook.text import name_key, one_line, unix_lines

NOTE_LABEL = "intake"  # of the issues that are notes
# Only labels reach an issue's text, so these must stay as templates/ has them.
_NOTE_LABELS = {
    "Problem": "problem",
    "Kind": "kind",
    "Error": "error",
    "What was tried": "what_tried",
    "Fix": "fix",
    "Verification": "verification",
    "Matched lesson": "matched_lesson_id",
    "Source": "source",
}
_LESSON_LABELS = {"Root cause": "cause", "Domain": "domain", "Tags": "tags"}
_CORRECTION_LABELS = {"Lesson": "matched_lesson_id", "What is wrong": "problem"}
_FIELD_BY_HEADING = {
    f"### {label}".casefold(): field
    for label, field in (_NOTE_LABELS | _LESSON_LABELS | _CORRECTION_LABELS).items()
}
_ONE_LINE_FIELDS = ("kind", "matched_lesson_id", "source", "domain", "tags")
_FEWEST_FIELDS = 3  # an ordinary bug report may well have a heading or two of ours
_NO_RESPONSE = "_No response_"
_INERT = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9 _./,-]*[A-Za-z0-9])?")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_FORM_FENCE = re.compile(r"(`{3,})(?:text|markdown)")


@dataclass(frozen=True)
class Note:
    """A failure note, an offered lesson, or a report that a lesson is wrong or stale."""

    problem: str
    kind: str = ""
    error: str = ""
    what_tried: str = ""
    fix: str = ""
    verification: str = ""
    matched_lesson_id: str = ""
    source: str = ""
    title: str = ""  # the start of the problem, if none is given
    cause: str = ""
    domain: str = ""
    tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.title.strip():
            first_line = (self.problem.strip() or self.error.strip()).partition("\n")[0]
            object.__setattr__(self, "title", one_line(first_line, 100) or "Failure note")


def render_note(note: Note) -> str:
    """The body of an issue. Its title is `note.title`."""
    sections = []
    for label, field in (_NOTE_LABELS | _LESSON_LABELS).items():
        value = unix_lines(", ".join(note.tags) if field == "tags" else getattr(note, field))
        if value.strip():  # in a fence, nothing is a mention, a link or a heading
            is_inert = field in _ONE_LINE_FIELDS and _INERT.fullmatch(value)
            sections.append(f"### {label}\n\n{value if is_inert else fenced(value)}")
        elif label in _NOTE_LABELS:
            sections.append(f"### {label}\n\n{_NO_RESPONSE}")
    return "\n\n".join(sections)


def parse_note(title: str, body: str) -> Note | None:
    """None for an issue that follows none of the forms."""
    lines = unix_lines(body).removeprefix("\ufeff").split("\n")
    values: dict[str, str] = {}
    position = _next_heading(lines, 0, values)
    preamble = "\n".join(lines[:position]).strip()
    while position < len(lines):
        field = _field_opened_by(lines[position], values)
        values[field] = ""
        values[field], position = _value(lines, position + 1, values)
    if "problem" not in values or len(values) < _FEWEST_FIELDS:
        return None
    values["problem"] = "\n\n".join(filter(None, (preamble, values["problem"])))
    if "cause" in values:
        values.setdefault("kind", "new lesson")
    tags = (tag.strip() for tag in values.pop("tags", "").split(","))
    return Note(**values, title=title.strip(), tags=tuple(filter(None, tags)))


def note_of(title: str, body: str) -> Note:
    """Text that follows no form is the problem."""
    return parse_note(title, body) or Note(body, title=title)


def wording_of(note: Note) -> str:
    """The same for notes that differ only in who filed them, in spacing or in letter case."""
    return name_key(" ".join(render_note(replace(note, source="")).split()))


def _field_opened_by(line: str, seen: dict[str, str]) -> str:
    """Empty unless the line is a heading of ours. One that is repeated is the user's text."""
    field = _FIELD_BY_HEADING.get(" ".join(line.split()).casefold(), "") if line[:1] == "#" else ""
    return "" if field in seen else field


def _value(lines: Sequence[str], start: int, seen: dict[str, str]) -> tuple[str, int]:
    """A field's text, and the line at which the next field starts."""
    first = _skip_blank(lines, start)
    if first < len(lines) and (last := _form_fence_end(lines, first, seen)):
        text = "\n".join(lines[first + 1 : last]).strip("\n")
        return (text if text.strip() else ""), _skip_blank(lines, last + 1)
    end = _next_heading(lines, first, seen)
    text = "\n".join(lines[first:end]).rstrip()
    return ("" if text == _NO_RESPONSE else text), end


def _form_fence_end(lines: Sequence[str], first: int, seen: dict[str, str]) -> int | None:
    """Where the fence ends that a form put around a whole value.

    A forge may not lengthen it for fences in the value, so it ends only where the field does.
    """
    if not (opening := _FORM_FENCE.fullmatch(lines[first].rstrip())):
        return None
    closed_once = False
    for index in range(first + 1, len(lines)):
        if lines[index].rstrip() == opening[1]:
            closed_once = True
            after = _skip_blank(lines, index + 1)
            if after == len(lines) or _field_opened_by(lines[after], seen):
                return index
        elif closed_once and _field_opened_by(lines[index], seen):
            break
    return None


def _next_heading(lines: Sequence[str], start: int, seen: dict[str, str]) -> int:
    open_fence = ""
    for index in range(start, len(lines)):
        fence = _FENCE.fullmatch(lines[index])
        if open_fence:
            if fence and fence[1].startswith(open_fence) and not fence[2].strip():
                open_fence = ""
        elif fence:
            open_fence = fence[1]
        elif _field_opened_by(lines[index], seen):
            return index
    return len(lines)


def _skip_blank(lines: Sequence[str], start: int) -> int:
    return next((i for i in range(start, len(lines)) if lines[i].strip()), len(lines))


def without_unanswered(body: str) -> str:
    labels = "|".join(map(re.escape, _NOTE_LABELS | _LESSON_LABELS))
    return re.sub(rf"(?m)^### (?:{labels})\s*^{_NO_RESPONSE}\s*", "", body).strip()
