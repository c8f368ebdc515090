"""Where values stand in a text, and splicing between brackets, as in JSON and YAML's flow style."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Protocol

Key = str | int
KeyPath = tuple[Key, ...]
# White space and comments. A `#` or a `/` outside a string can be nothing else in either language.
_GAP = re.compile(r"(?:\s+|(?://|#)[^\n]*|/\*.*?\*/)*", re.DOTALL)


class Syntax(Protocol):
    """A settings language. A method raises ValueError for a text that it cannot handle."""

    @property
    def name(self) -> str: ...

    def load(self, text: str) -> Any: ...

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        """Add a key to a table, or an item to the end of a list."""

    def replace(self, text: str, path: KeyPath, value: Any) -> str: ...

    def delete(self, text: str, path: KeyPath) -> str: ...


@dataclass
class Span:
    start: int
    end: int
    key: Key = 0
    key_start: int = 0  # where its entry in the parent begins
    is_block: bool = False
    children: list["Span"] = field(default_factory=list)

    def find(self, path: KeyPath) -> "Span":
        span = self
        for key in path:
            matches = [child for child in span.children if child.key == key]
            if not matches:
                raise ValueError(f"{key} is inherited from elsewhere")
            span = matches[-1]
        return span


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    return len(text) if (end := text.find("\n", at)) < 0 else end


def add_in_brackets(text: str, parent: Span, key: Key, value: Any, step: str | None) -> str:
    """`step` is one level of indentation, or None to stay on the line."""
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = parent.children[-1] if parent.children else None
    inside = text[parent.start + 1 : parent.end - 1]
    is_spread = _begins_line(text, last.key_start) if last else not inside.split("\n")[0].strip()
    step = step if is_spread else None  # what the user keeps on one line stays on one
    entry = label + json.dumps(value, indent=step, ensure_ascii=False)
    if last is None:
        if step is not None:
            outer = _indentation(text, parent.start)
            entry = f"\n{entry}".replace("\n", f"\n{outer}{step}")
            entry += "" if "\n" in inside else f"\n{outer}"
        return _splice(text, parent.start + 1, parent.start + 1, entry)
    if step is None:
        return _splice(text, last.end, last.end, f", {entry}")
    entry = f"\n{entry}".replace("\n", f"\n{_indentation(text, last.key_start)}")
    comma = _comma_after(text, last.end)
    at = last.end if comma is None else comma + 1
    if re.fullmatch(r"\s*(//.*)?", text[at : line_end(text, at)]):
        at = line_end(text, at)  # a comment stays beside the entry that it is about
    if comma is None:
        return _splice(text, last.end, at, f",{text[last.end : at]}{entry}")
    return _splice(text, at, at, f"{entry},")


def delete_in_brackets(text: str, parent: Span, child: Span) -> str:
    start = child.key_start
    if _begins_line(text, start) and not _has_comment_above(text, child):
        start = line_start(text, start) - 1
    elif text[start - 1] == " ":
        start -= 1
    if (comma := _comma_after(text, child.end)) is not None:
        return _splice(text, start, comma + 1, text[child.end : comma])
    shorter = _splice(text, start, child.end, "")
    if len(parent.children) == 1:
        end = parent.end - 1 - (child.end - start)
        blank = not shorter[parent.start + 1 : end].strip()
        return _splice(shorter, parent.start + 1, end, "") if blank else shorter
    comma = _comma_after(text, parent.children[-2].end)
    return shorter if comma is None else _splice(shorter, comma, comma + 1, "")


def replace_span(text: str, span: Span, value: Any, step: str | None) -> str:
    spread = "\n" in text[span.start : span.end]
    written = json.dumps(value, indent=step if spread else None, ensure_ascii=False)
    return _splice(
        text, span.start, span.end, written.replace("\n", f"\n{_indentation(text, span.start)}")
    )


def _splice(text: str, start: int, end: int, insert: str) -> str:
    return text[:start] + insert + text[end:]


def _begins_line(text: str, at: int) -> bool:
    return not text[line_start(text, at) : at].strip()


def _has_comment_above(text: str, child: Span) -> bool:
    """Whether joining the rest of the child's line to the line above could comment it out."""
    end = line_start(text, child.key_start) - 1
    rest = text[child.end : line_end(text, child.end)].strip(", \t")
    return bool(rest and re.search("//|#", text[line_start(text, end) : end]))


def _indentation(text: str, at: int) -> str:
    line = text[line_start(text, at) : at]
    return line[: len(line) - len(line.lstrip())]


def _comma_after(text: str, at: int) -> int | None:
    gap = _GAP.match(text, at)
    return gap.end() if gap and text[gap.end() : gap.end() + 1] == "," else None
