"""Reading front matter, also when it is damaged, with a list of what was wrong with it."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal

import yaml
from frontmatter.default_handlers import YAMLHandler

from lessonbook.text import line_at, visible

MAX_DEPTH = 20
_TOO_DEEP = f"it is nested over the limit of {MAX_DEPTH} levels"

# The library's own boundary takes `----` for a fence, not `...`, and swallows blank lines.
FENCES = YAMLHandler(re.compile(r"\A\s*+---[^\S\n]*+\n|(?<=\n)(?:---|\.\.\.)[^\S\n]*+(?:\n|\Z)"))
# Its JSON handler needs each brace on a line of its own, and real files have them anywhere.
_JSON_START = re.compile(r'\s*+(?:---\s*+)?(?=\{\s*+")')
_JSON_END = re.compile(r"\s*+---[ \t]*+")
_TOML = re.compile(r"\s*+\+\+\+[ \t]*+\n(.*?)^\+\+\+[ \t]*+$\n?", re.S | re.M)
_TOP_LEVEL_LINE = re.compile(r"^(?=[^\s#\]}-])", re.M)
_KEY_AND_VALUE = re.compile(r'\s*+"?([\w-]++)"?[ \t]*+[:=](.*)', re.S)
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


@dataclass
class SplitFile:
    """A file cut into fields and body. Scalars stay strings: `3.10` and `no` are tags."""

    fields: dict[str, Any] = field(default_factory=dict)
    head: str = ""  # the front matter as it was written
    body: str = ""
    dialect: Literal["yaml", "json", "toml", "none"] = "none"
    faults: list[tuple[int, str]] = field(default_factory=list)  # each a line and a message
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
    """The text's value: strings only, no aliases, bounded depth and no repeated keys."""
    try:
        events = yaml.parse(text, Loader=yaml.CBaseLoader)
        values = [_value(each, events, 0) for each in events if isinstance(each, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        problem = _TOO_DEEP if "nesting depth" in str(error.problem) else str(error.problem)
        if ":\xa0" in text:
            problem += ", and a no-break space follows a colon"
        raise UnreadableError(problem, mark.line if mark else 0) from None
    except (yaml.YAMLError, UnicodeError):
        raise UnreadableError("it holds a character that YAML forbids") from None
    if len(values) > 1:
        raise UnreadableError("it holds a second YAML document")
    return values[0] if values else None


def _value(event: Any, events: Iterator[yaml.Event], depth: int) -> Any:
    """The value that starts with this event. PyYAML's own loaders have none of these limits."""
    if isinstance(event, yaml.ScalarEvent):
        return event.value
    if not isinstance(event, yaml.CollectionStartEvent):
        raise UnreadableError("aliases (*name) are not allowed", event.start_mark.line)
    if depth == MAX_DEPTH:
        raise UnreadableError(_TOO_DEEP, event.start_mark.line if event.start_mark else 0)
    children: Any = takewhile(lambda each: not isinstance(each, yaml.CollectionEndEvent), events)
    if isinstance(event, yaml.SequenceStartEvent):
        return [_value(child, events, depth + 1) for child in children]
    mapping = {}
    for child in children:
        key = _value(child, events, depth + 1)
        if not isinstance(key, str) or key in mapping:
            problem = f"the key {key} stands twice" if isinstance(key, str) else "a key is not text"
            raise UnreadableError(problem, child.start_mark.line)
        mapping[key] = _value(next(events), events, depth + 1)
    return mapping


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


def fenced_block(text: str) -> tuple[int, int, int]:
    """Where front matter between `---` lines starts and ends, and the body starts. Else zeros."""
    with suppress(ValueError):  # it is never closed
        if FENCES.detect(text):
            block, body = FENCES.split(text)
            start = text.index("\n", text.index("---")) + 1
            return start, start + len(block), len(text) - len(body)
    return 0, 0, 0


def split(text: str) -> SplitFile:
    """The file's parts. Unlike `frontmatter.parse`, this keeps what it can of a damaged file."""
    file = SplitFile()
    position = _read_fenced(text, file) or _read_json(text, 0, file) or _read_toml(text, file)
    if position:
        if second := _read_json(text, position, file) or _read_second(text, position, file):
            message = "There is a second front matter block. Merge the two into one."
            file.faults.append((line_at(text, position), message))
            position = second
    elif re.match(r"\s*+---\s*+\w+:", text):
        file.faults.append((1, "The front matter is never closed. End it with `---`."))
    for key in [key for key in file.fields if key.startswith('{"')]:
        whole = f'{key}: "{file.fields.pop(key)}'  # a tool has read a line of JSON as `key: value`
        file.faults.append((1, "JSON is trapped in a key. Write its fields out."))
        try:
            file.update(_load_json(whole)[0])
        except UnreadableError:
            file.leftovers.append(whole)
    file.head, file.body = text[:position], text[position:]
    return file


def _read_fenced(text: str, file: SplitFile) -> int:
    start, end, body_start = fenced_block(text)
    if not body_start:
        return 0
    block = text[start:end]
    file.dialect = "json" if _JSON_START.match(block) else "yaml"
    try:
        file.update(_load_block(block))
    except UnreadableError as error:
        step = "Correct this line; a value with a colon, bracket or backslash needs 'single quotes'"
        message = f"The front matter cannot be read: {error}. {step}."
        file.faults.append((line_at(text, start) + error.line, message))
        chunks = block.split("\n") if file.dialect == "json" else _TOP_LEVEL_LINE.split(block)
        for chunk in chunks:
            _salvage(visible(chunk).rstrip(", \n"), file)
    return body_start


def _read_toml(text: str, file: SplitFile) -> int:
    if not (block := _TOML.match(text)):
        return 0
    file.dialect = "toml"
    try:
        fields, _ = _load_json(json.dumps(tomllib.loads(block[1]), default=str))
    except (ValueError, RecursionError) as error:
        file.faults.append((1, f"The front matter cannot be read: {error}. Correct it."))
        for line in block[1].split("\n"):
            _salvage(line, file)
        return block.end()
    for table in ("taxonomies", "extra", "params"):  # where Zola and Hugo keep a site's own keys
        if isinstance(fields.get(table), dict):
            file.update(fields.pop(table))
    file.update(fields)
    return block.end()


def _salvage(chunk: str, file: SplitFile) -> None:
    try:
        file.update(_load_block(chunk))
    except UnreadableError:
        if pair := _KEY_AND_VALUE.match(chunk):
            file.update({pair[1]: pair[2].strip().strip("\"'")})
        elif chunk.strip("{}[] "):
            file.leftovers.append(chunk)


def _read_json(text: str, position: int, file: SplitFile) -> int:
    if not (opening := _JSON_START.match(text, position)):
        return 0
    with suppress(UnreadableError):
        fields, end = _load_json(text, opening.end())
        if not position or "title" in fields:
            file.update(fields)
            file.dialect = file.dialect if position else "json"
            closing = _JSON_END.match(text, end)
            return closing.end() if closing else end
    return 0


def _read_second(text: str, position: int, file: SplitFile) -> int:
    # Two horizontal rules look the same, so only a block with a title counts.
    rest = text[position:]
    start, end, body_start = fenced_block(rest)
    with suppress(UnreadableError):
        if re.search("(?m)^title:", rest[start:end]):
            file.update(_load_block(rest[start:end]))
            return position + body_start
    return 0
