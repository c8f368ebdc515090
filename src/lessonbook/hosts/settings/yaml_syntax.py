"""YAML. Libraries that keep comments still re-indent the whole file, so this splices lines."""

import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from lessonbook.hosts.settings.spans import (
    Key,
    KeyPath,
    Span,
    add_in_brackets,
    delete_in_brackets,
    line_end,
    line_start,
    replace_span,
)


class _Yaml:
    name = "YAML"

    def load(self, text: str) -> Any:
        try:
            data = yaml.safe_load(text)
        except yaml.YAMLError as error:  # its message quotes the line, which may hold a secret
            mark = getattr(error, "problem_mark", None)
            raise ValueError(f"line {mark.line + 1}" if mark else "a control character") from None
        return {} if data is None else data

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        root = _outline(text)
        if root is None:
            return _insert_lines(text, len(text), _block(path[-1], value, 0))
        parent = root.find(path[:-1])
        if not parent.is_block:
            return add_in_brackets(text, parent, path[-1], value, None)
        column = _column(text, parent.children[0].key_start)
        return _insert_lines(text, parent.end, _block(path[-1], value, column))

    def replace(self, text: str, path: KeyPath, value: Any) -> str:
        parent, span = _parent_and_child(text, path)
        if not parent.is_block:
            return replace_span(text, span, value, None)
        entry = _block(path[-1], value, _column(text, span.key_start)).lstrip()
        first, newline, rest = entry.partition("\n")
        comment = text[span.end : line_end(text, span.end)]
        after = text[line_end(text, span.end) :]
        return f"{text[: span.key_start]}{first}{comment}{newline}{rest}{after}"

    def delete(self, text: str, path: KeyPath) -> str:
        parent, span = _parent_and_child(text, path)
        if not parent.is_block:
            return delete_in_brackets(text, parent, span)
        start, end = line_start(text, span.key_start), line_end(text, span.end)
        return text[: start - 1] + text[end:] if start else text[end + 1 :]


def _parent_and_child(text: str, path: KeyPath) -> tuple[Span, Span]:
    parent = (_outline(text) or Span(0, 0)).find(path[:-1])
    return parent, parent.find(path[-1:])


def _block(key: Key, value: Any, column: int) -> str:
    entry = {key: value} if isinstance(key, str) else [value]
    written = yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=10_000)
    return textwrap.indent(written.rstrip("\n"), " " * column)


def _insert_lines(text: str, after: int, lines: str) -> str:
    if after == len(text) and text[-1:] in ("", "\n"):
        return f"{text}{lines}\n"
    at = line_end(text, after)
    return f"{text[:at]}\n{lines}{text[at:]}"


def _column(text: str, at: int) -> int:
    return at - line_start(text, at)


def _outline(text: str) -> Span | None:
    events = iter(yaml.parse(text, yaml.SafeLoader))
    first = next((event for event in events if isinstance(event, yaml.CollectionStartEvent)), None)
    return _span(text, first, events) if first else None


def _span(text: str, first: Any, events: Iterator[Any]) -> Span:
    span = Span(first.start_mark.index, first.end_mark.index)
    if not isinstance(first, yaml.CollectionStartEvent):
        # A block scalar's span runs on to the start of the next entry.
        span.end = span.start + len(text[span.start : span.end].rstrip())
        return span
    span.is_block = not first.flow_style
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        child = _span(text, event, events)
        key: Key = len(span.children)
        key_start = child.start
        if isinstance(first, yaml.MappingStartEvent):
            key, child = getattr(event, "value", ""), _span(text, next(events), events)
        elif span.is_block:
            key_start = text.rfind("-", 0, child.start)
        child.key, child.key_start = key, key_start
        span.children.append(child)
    ending: Any = event.end_mark
    span.end = span.children[-1].end if span.is_block else ending.index
    return span


YAML = _Yaml()
