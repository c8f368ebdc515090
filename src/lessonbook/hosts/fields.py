"""Reading what hosts write. Their formats drift, so any field may be missing or of another type."""

import json
import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

_TRANSCRIPT_BYTES = 4 << 20
_INJECTED = r"(?s)<(lessons-context|hook_context)>.*?(?:</\1>|\Z)"
_WHOLE_NUMBER = r"(-?[0-9]{1,15})(?:\.0)?"


class Outcome(NamedTuple):
    """How a tool call ended. Neither `failed` nor an exit code of 0 means that nobody knows."""

    output: str
    exit_code: int | None
    failed: bool


def exited(output: str, code: int | None) -> Outcome:
    return Outcome(output, code, bool(code))


def host_folder(variable: str, default: str) -> "Path":
    from pathlib import Path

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
    whole = isinstance(found, int | float | str) and re.fullmatch(_WHOLE_NUMBER, str(found))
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
    return re.sub(_INJECTED, "", output).strip()


def end_of_file(path: str, size: int) -> bytes:
    """Empty if it cannot be read."""
    try:
        if not os.path.isfile(path):  # noqa: PTH113 (a hook does not load pathlib)
            return b""
        with open(path, "rb") as file:  # noqa: PTH123
            file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            return file.read(size)
    except OSError:
        return b""


def rows_with(transcript: str, word: str) -> "Iterator[dict[str, Any]]":
    """The latest rows of a JSON Lines file that hold this word, newest first."""
    tail = end_of_file(transcript, _TRANSCRIPT_BYTES)
    needle, end = json.dumps(word)[1:-1].encode(), len(tail)
    while needle and (found := tail.rfind(needle, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, found) + 1
        yield leading_object(tail[end:].decode(errors="replace"))
