"""JSON, JSON with comments, and JSON5."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import json5

from lessonbook.hosts.settings.spans import (
    KeyPath,
    Span,
    add_in_brackets,
    delete_in_brackets,
    replace_span,
)

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
    r"""|[][{}]|[^][{}\s,:/"']+""",
    re.DOTALL,
)


@dataclass(frozen=True)
class _Json:
    name: str
    parse: Callable[[str], Any]

    def load(self, text: str) -> Any:
        return self.parse(_with_root(text))

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        text = _with_root(text)
        return add_in_brackets(text, _outline(text).find(path[:-1]), path[-1], value, _step(text))

    def replace(self, text: str, path: KeyPath, value: Any) -> str:
        return replace_span(text, _outline(text).find(path), value, _step(text))

    def delete(self, text: str, path: KeyPath) -> str:
        parent = _outline(text).find(path[:-1])
        return delete_in_brackets(text, parent, parent.find(path[-1:]))


def _without_comments(text: str) -> str:
    return _TOKEN.sub(lambda token: re.sub(".", " ", token[0]) if token[1] else token[0], text)


def _with_root(text: str) -> str:
    if _without_comments(text).strip():
        return text
    return f"{text.rstrip()}\n{{}}\n".lstrip()


def _step(text: str) -> str:
    found = re.search(r"""^[ \t]+(?=["'\w])""", text, re.MULTILINE)
    return found[0] if found else "  "


def _outline(text: str) -> Span:
    """The spans of a text that is known to be valid."""
    document = Span(0, 0)
    open_spans: list[Span] = []
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(text):
        parent = open_spans[-1] if open_spans else document
        if token["comment"]:
            continue
        if token[0] in ("}", "]"):
            open_spans.pop().end = token.end()
        elif open_spans and text[parent.start] == "{" and key is None:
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


JSON = _Json("JSON", json.loads)
JSON_WITH_COMMENTS = _Json("JSON", lambda text: json.loads(_without_comments(text)))
JSON5 = _Json("JSON5", json5.loads)
