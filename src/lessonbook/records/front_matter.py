"""Reads front matter generously, and keeps a list of what was wrong with it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from lessonbook.text import line_at

MAX_DEPTH = 20
_TOO_DEEP = f"it is nested over the limit of {MAX_DEPTH} levels"

# The library's own boundary takes `----` for a fence, not `...`, and swallows blank lines.
FENCES = YAMLHandler(re.compile(r"\A\s*+---[^\S\n]*+\n|(?<=\n)(?:---|\.\.\.)[^\S\n]*+(?:\n|\Z)"))
# Its JSON handler needs each brace on a line of its own, and real files have them anywhere.
_JSON_START = re.compile(r'\s*+(?:---\s*+)?(?=\{\s*+")')
_JSON_END = re.compile(r"\s*+---[ \t]*+")
_TOP_LEVEL_LINE = re.compile(r"^(?=[^\s#\]}-])", re.M)
_KEY_AND_VALUE = re.compile(r'\s*+"?([\w-]++)"?[ \t]*+:(.*)', re.S)
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


class Fault(NamedTuple):
    line: int
    message: str


@dataclass
class Document:
    """A file cut into fields and body. Scalars stay strings: `3.10` and `no` are tags."""

    fields: dict[str, Any] = field(default_factory=dict)
    body: str = ""
    body_start: int = 0
    dialect: Literal["yaml", "json", "none"] = "none"
    faults: list[Fault] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)  # front matter that is in no field

    def update(self, fields: dict[str, Any]) -> None:
        for typed_key, value in fields.items():
            key = typed_key.lower()
            if self.fields.get(key, value) != value:
                if not value:
                    continue
                self.leftovers.append(f"{key}: {self.fields[key]}")
            self.fields[key] = value


class UnreadableError(ValueError):
    def __init__(self, problem: str, line: int = 0) -> None:
        super().__init__(problem)
        self.line = line  # from 0, within the text that was loaded


def load_yaml(text: str) -> Any:
    """The one YAML loader: strings only, no aliases, bounded depth, no repeated keys."""
    try:
        _check_events(text)
        return FENCES.load(text, Loader=yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        problem = _TOO_DEEP if "nesting depth" in str(error.problem) else str(error.problem)
        raise UnreadableError(problem, mark.line if mark else 0) from None
    except (yaml.YAMLError, UnicodeError):
        raise UnreadableError("it holds a character that YAML forbids") from None


def _check_events(text: str) -> None:
    open_nodes: list[list[Any]] = []
    for event in yaml.parse(text, Loader=yaml.CBaseLoader):
        line = event.start_mark.line if event.start_mark else 0
        if isinstance(event, yaml.AliasEvent):
            raise UnreadableError("aliases (*name) are not allowed", line)
        if isinstance(event, yaml.NodeEvent) and open_nodes:
            open_nodes[-1].append(event)
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([])
            if len(open_nodes) > MAX_DEPTH:
                raise UnreadableError(_TOO_DEEP, line)
        elif isinstance(event, yaml.CollectionEndEvent):
            children = open_nodes.pop()
            if isinstance(event, yaml.MappingEndEvent):
                _check_keys(children[::2])


def _check_keys(keys: list[Any]) -> None:
    seen = set()
    for key in keys:
        name = getattr(key, "value", None)
        if name in seen:
            raise UnreadableError(f"the key {name} stands twice", key.start_mark.line)
        seen.add(name)


def _load_json(text: str, start: int = 0) -> tuple[dict[str, Any], int]:
    try:
        fields, end = _JSON.raw_decode(text, start)
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise UnreadableError(error.msg, error.lineno - 1) from None
    level = [fields]
    for _ in range(MAX_DEPTH):
        values = (node.values() if isinstance(node, dict) else node for node in level)
        level = [value for group in values for value in group if isinstance(value, dict | list)]
    if level:
        raise UnreadableError(_TOO_DEEP)
    return fields, end


def _load_block(block: str) -> dict[str, Any]:
    if opening := _JSON_START.match(block):
        fields, end = _load_json(block, opening.end())
        if block[end:].strip():
            raise UnreadableError("text follows the JSON object", line_at(block, end) - 1)
        return fields
    loaded = load_yaml(block) or {}
    if not isinstance(loaded, dict):
        raise UnreadableError("it is not a list of `key: value` lines")
    return loaded


class Block(NamedTuple):
    text: str
    start: int
    body_start: int


def fenced_block(text: str) -> Block | None:
    """The front matter between `---` lines, with the offsets that line numbers and edits need."""
    if not FENCES.detect(text):
        return None
    try:
        block, body = FENCES.split(text)
    except ValueError:  # it is never closed
        return None
    return Block(block, text.index("\n", text.index("---")) + 1, len(text) - len(body))


def split(text: str) -> Document:
    """Unlike `frontmatter.parse`, this keeps what it can of a damaged file, and says where."""
    document = Document()
    position = _read_fenced(text, document) or _read_json(text, 0, document)
    if position:
        second = _read_json(text, position, document) or _read_second(text, position, document)
        if second:
            message = "There is a second front matter block. Merge the two into one."
            document.faults.append(Fault(line_at(text, position), message))
            position = second
    elif re.match(r"\s*+---\s*+\w+:", text):
        document.faults.append(Fault(1, "The front matter is never closed. End it with `---`."))
    _free_trapped_json(document)
    document.body, document.body_start = text[position:], position
    return document


def _read_fenced(text: str, document: Document) -> int:
    found = fenced_block(text)
    if not found:
        return 0
    block, start, body_start = found
    document.dialect = "json" if _JSON_START.match(block) else "yaml"
    try:
        document.update(_load_block(block))
    except UnreadableError as error:
        message = (
            f"The front matter cannot be read: {error}. "
            "Correct this line; a value with a colon, bracket or backslash needs 'single quotes'."
        )
        document.faults.append(Fault(line_at(text, start) + error.line, message))
        chunks = block.split("\n") if document.dialect == "json" else _TOP_LEVEL_LINE.split(block)
        for chunk in chunks:
            _salvage(chunk.rstrip(", \n"), document)
    return body_start


def _salvage(chunk: str, document: Document) -> None:
    try:
        document.update(_load_block(chunk))
    except UnreadableError:
        if pair := _KEY_AND_VALUE.match(chunk):
            document.update({pair[1]: pair[2].strip().strip("\"'")})
        elif chunk.strip("{}[] "):
            document.leftovers.append(chunk)


def _read_json(text: str, position: int, document: Document) -> int:
    opening = _JSON_START.match(text, position)
    if not opening:
        return 0
    try:
        fields, end = _load_json(text, opening.end())
    except UnreadableError:
        return 0
    if position and "title" not in fields:
        return 0
    document.update(fields)
    if not position:
        document.dialect = "json"
    closing = _JSON_END.match(text, end)
    return closing.end() if closing else end


def _read_second(text: str, position: int, document: Document) -> int:
    # Two horizontal rules look the same, so only a block with a title counts.
    block = fenced_block(text[position:])
    if not block or not re.search("^title:", block.text, re.M):
        return 0
    try:
        document.update(_load_block(block.text))
    except UnreadableError:
        return 0
    return position + block.body_start


def _free_trapped_json(document: Document) -> None:
    """Undo a tool that read a line of JSON as `key: value`."""
    for key in [key for key in document.fields if key.startswith('{"')]:
        whole = f'{key}: "{document.fields.pop(key)}'
        document.faults.append(Fault(1, "JSON is trapped in a key. Write its fields out."))
        try:
            document.update(_load_json(whole)[0])
        except UnreadableError:
            document.leftovers.append(whole)
