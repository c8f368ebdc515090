"""Reading what hosts write. Their formats drift, so any field may be missing or of another type."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

_INJECTED = re.compile(r"<(lessons-context|hook_context)>.*?(?:</\1>|\Z)", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,15})(?:\.0)?")


class Outcome(NamedTuple):
    """How a tool call ended. Neither `failed` nor an exit code of 0 means that nobody knows."""

    output: str
    exit_code: int | None
    failed: bool


def exited(output: str, code: int | None) -> Outcome:
    return Outcome(output, code, bool(code))


def host_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def field(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *path: str) -> str:
    found = field(value, *path)
    return found if isinstance(found, str) else ""


def integer(value: Any, *path: str) -> int | None:
    """A whole number, also where it is written as `2.0` or `"2"`."""
    found = field(value, *path)
    whole = isinstance(found, int | float | str) and _WHOLE_NUMBER.fullmatch(str(found))
    return int(whole[1]) if whole else None


def count(value: Any, *path: str) -> int:
    return max(integer(value, *path) or 0, 0)


def items(value: Any, *path: str) -> list[Any]:
    found = field(value, *path)
    return found if isinstance(found, list) else []


def content_text(content: Any) -> str:
    """A message's content, which is a string or a list of blocks."""
    return text(content) or "\n".join(filter(None, (text(part, "text") for part in items(content))))


def leading_object(source: Any) -> dict[str, Any]:
    """The JSON object that a string starts with, or an empty one."""
    if isinstance(source, str):
        try:
            source, _ = json.JSONDecoder().raw_decode(source.lstrip())
        except (ValueError, RecursionError):
            return {}
    return source if isinstance(source, dict) else {}


def without_injected(output: str) -> str:
    return _INJECTED.sub("", output).strip()
