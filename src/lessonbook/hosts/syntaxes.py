"""Edits one value in JSON, YAML or TOML, and keeps the comments and the layout around it.

Each language has `load`, `add`, `replace` and `delete`. They raise ValueError for a text that they
cannot handle. `add` puts a key into a table, or an item at the end of a list.
"""

import json
import re
import textwrap
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import reduce
from operator import getitem
from typing import Any

import json5
import tomlkit
import yaml

from lessonbook.hosts.setup import KeyPath

# White space and comments. A `#` or a `/` outside a string can be nothing else in either language.
_GAP = re.compile(r"(?:\s+|(?://|#)[^\n]*|/\*.*?\*/)*", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
    r"""|[][{}]|[^][{}\s,:/"']+""",
    re.DOTALL,
)


@dataclass
class Span:
    """Where a value stands in the text."""

    start: int
    end: int
    key: str | int = 0
    key_start: int = 0  # where its entry in the parent begins
    is_block: bool = False
    children: list["Span"] = field(default_factory=list)

    def find(self, path: KeyPath) -> "Span":
        if not path:
            return self
        if matches := [child for child in self.children if child.key == path[0]]:
            return matches[-1].find(path[1:])
        raise ValueError(f"{path[0]} is inherited from elsewhere")


@dataclass(frozen=True)
class _Json:
    parse: Callable[[str], Any]

    def load(self, text: str) -> Any:
        return self.parse(_with_root(text))

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        text = _with_root(text)
        parent = _json_outline(text).find(path[:-1])
        return _add_in_brackets(text, parent, path[-1], value, _step(text))

    def replace(self, text: str, path: KeyPath, value: Any) -> str:
        return _replace_span(text, _json_outline(text).find(path), value, _step(text))

    def delete(self, text: str, path: KeyPath) -> str:
        parent = _json_outline(text).find(path[:-1])
        return _delete_in_brackets(text, parent, parent.find(path[-1:]))


class _Yaml:
    """Libraries that keep comments still re-indent the whole file, so this splices lines."""

    def load(self, text: str) -> Any:
        try:
            data = yaml.safe_load(text)
        except yaml.YAMLError as error:  # its message quotes the line, which may hold a secret
            mark = getattr(error, "problem_mark", None)
            raise ValueError(f"line {mark.line + 1}" if mark else "a control character") from None
        return {} if data is None else data

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        parent = _yaml_outline(text).find(path[:-1])
        if not parent.is_block:
            return _add_in_brackets(text, parent, path[-1], value, None)
        column = len(_lead(text, parent.children[0].key_start)) if parent.children else 0
        lines, at = _block(path[-1], value, column), _line_end(text, parent.end)
        if parent.end == len(text) and text[-1:] in ("", "\n"):
            return f"{text}{lines}\n"
        return _splice(text, at, at, f"\n{lines}")

    def replace(self, text: str, path: KeyPath, value: Any) -> str:
        parent = _yaml_outline(text).find(path[:-1])
        span = parent.find(path[-1:])
        if not parent.is_block:
            return _replace_span(text, span, value, None)
        entry = _block(path[-1], value, len(_lead(text, span.key_start))).lstrip()
        first, newline, rest = entry.partition("\n")
        end = _line_end(text, span.end)
        comment = text[span.end : end]
        return _splice(text, span.key_start, end, f"{first}{comment}{newline}{rest}")

    def delete(self, text: str, path: KeyPath) -> str:
        parent = _yaml_outline(text).find(path[:-1])
        span = parent.find(path[-1:])
        if not parent.is_block:
            return _delete_in_brackets(text, parent, span)
        start, end = span.key_start - len(_lead(text, span.key_start)), _line_end(text, span.end)
        return text[: start - 1] + text[end:] if start else text[end + 1 :]


class _Toml:
    def load(self, text: str) -> Any:
        return tomllib.loads(text)

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        # At the end, a new table does not come between another table and the comment above it.
        table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(path), value))
        appended = f"{text}\n{table}" if text else table
        with suppress(tomllib.TOMLDecodeError):  # an inline table takes keys only in its braces
            if isinstance(value, dict) and reduce(getitem, path, self.load(appended)) == value:
                return appended
        return self.replace(text, path, value)

    def replace(self, text: str, path: KeyPath, value: Any) -> str:
        document: Any = tomlkit.parse(text)
        reduce(getitem, path[:-1], document)[path[-1]] = value
        return tomlkit.dumps(document)

    def delete(self, text: str, path: KeyPath) -> str:
        document: Any = tomlkit.parse(text)
        del reduce(getitem, path[:-1], document)[path[-1]]
        # tomlkit counts the comments above the next table as part of this one, so they go back in.
        old, new = text.splitlines(keepends=True), tomlkit.dumps(document).splitlines(keepends=True)
        for kind, start, end, at, _ in reversed(SequenceMatcher(None, old, new).get_opcodes()):
            if kind != "equal":
                new[at:at] = [line for line in old[start:end] if line.lstrip().startswith("#")]
        shorter = "".join(new)
        was_appended = text.startswith(shorter) and shorter.endswith("\n\n")
        return shorter[:-1] if was_appended else shorter


SYNTAXES: dict[str, _Json | _Yaml | _Toml] = {
    "JSON": _Json(json.loads),
    "JSONC": _Json(lambda text: json.loads(_without_comments(text))),
    "JSON5": _Json(json5.loads),
    "TOML": _Toml(),
    "YAML": _Yaml(),
}


def _without_comments(text: str) -> str:
    return _TOKEN.sub(lambda token: re.sub(".", " ", token[0]) if token[1] else token[0], text)


def _with_root(text: str) -> str:
    return text if _without_comments(text).strip() else f"{text.rstrip()}\n{{}}\n".lstrip()


def _step(text: str) -> str:
    """One level of the text's indentation."""
    found = re.search(r"""^[ \t]+(?=["'\w])""", text, re.MULTILINE)
    return found[0] if found else "  "


def _json_outline(text: str) -> Span:
    """The spans of a text that is known to be valid."""
    open_spans = [document := Span(0, 0)]
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(text):
        if token["comment"]:
            continue
        parent = open_spans[-1]
        if token[0] in ("}", "]"):
            open_spans.pop().end = token.end()
        elif parent is not document and text[parent.start] == "{" and key is None:
            key = token
        else:
            name = _key(key[0]) if key else len(parent.children)
            span = Span(token.start(), token.end(), name, (key or token).start())
            parent.children.append(span)
            key = None
            if token[0] in ("{", "["):
                open_spans.append(span)
    return document.children[0]


def _key(token: str) -> str:
    if token[0] not in "\"'":
        return token
    return str(json5.loads(token)) if "\\" in token else token[1:-1]


def _block(key: str | int, value: Any, column: int) -> str:
    entry = {key: value} if isinstance(key, str) else [value]
    written = yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=10_000)
    return textwrap.indent(written.rstrip("\n"), " " * column)


def _yaml_outline(text: str) -> Span:
    """A text without any value counts as an empty block at its end."""
    events = iter(yaml.parse(text, yaml.SafeLoader))
    first = next((event for event in events if isinstance(event, yaml.CollectionStartEvent)), None)
    return _yaml_span(text, first, events) if first else Span(len(text), len(text), is_block=True)


def _yaml_span(text: str, first: Any, events: Iterator[Any]) -> Span:
    span = Span(first.start_mark.index, first.end_mark.index)
    if not isinstance(first, yaml.CollectionStartEvent):
        # A block scalar's span runs on to the start of the next entry.
        span.end = span.start + len(text[span.start : span.end].rstrip())
        return span
    span.is_block = not first.flow_style
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        child = _yaml_span(text, event, events)
        if isinstance(first, yaml.MappingStartEvent):  # that was the key, and its value follows
            key_start, child = child.start, _yaml_span(text, next(events), events)
            child.key, child.key_start = getattr(event, "value", ""), key_start
        else:
            child.key = len(span.children)
            child.key_start = text.rfind("-", 0, child.start) if span.is_block else child.start
        span.children.append(child)
    ending: Any = event.end_mark
    span.end = span.children[-1].end if span.is_block else ending.index
    return span


def _add_in_brackets(text: str, parent: Span, key: str | int, value: Any, step: str | None) -> str:
    """For JSON and YAML's flow style. `step` is a level of indentation, or None for one line."""
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = parent.children[-1] if parent.children else None
    inside = text[parent.start + 1 : parent.end - 1]
    if (_lead(text, last.key_start) if last else inside.split("\n")[0]).strip():
        step = None  # what the user keeps on one line stays on one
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
    if re.fullmatch(r"\s*(//.*)?", text[at : _line_end(text, at)]):
        at = _line_end(text, at)  # a comment stays beside the entry that it is about
    if comma is None:
        return _splice(text, last.end, at, f",{text[last.end : at]}{entry}")
    return _splice(text, at, at, f"{entry},")


def _delete_in_brackets(text: str, parent: Span, child: Span) -> str:
    start, lead = child.key_start, _lead(text, child.key_start)
    end_above = start - len(lead) - 1
    rest = text[child.end : _line_end(text, child.end)].strip(", \t")
    # Joining the rest of the child's line to the line above must not comment it out.
    if not lead.strip() and not (rest and re.search("//|#", _lead(text, end_above))):
        start = end_above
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


def _replace_span(text: str, span: Span, value: Any, step: str | None) -> str:
    spread = "\n" in text[span.start : span.end]
    written = json.dumps(value, indent=step if spread else None, ensure_ascii=False)
    indented = written.replace("\n", f"\n{_indentation(text, span.start)}")
    return _splice(text, span.start, span.end, indented)


def _splice(text: str, start: int, end: int, insert: str) -> str:
    return text[:start] + insert + text[end:]


def _lead(text: str, at: int) -> str:
    """What stands before this place in its line."""
    return text[text.rfind("\n", 0, at) + 1 : at]


def _indentation(text: str, at: int) -> str:
    lead = _lead(text, at)
    return lead.removesuffix(lead.lstrip())


def _comma_after(text: str, at: int) -> int | None:
    gap = _GAP.match(text, at)
    return gap.end() if gap and text[gap.end() : gap.end() + 1] == "," else None


def _line_end(text: str, at: int) -> int:
    return len(text) if (end := text.find("\n", at)) < 0 else end
