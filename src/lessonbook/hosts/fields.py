"""Reading what hosts write. Their formats drift, so any field may be missing or of another type."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

MAX_SETTINGS_BYTES = 64 << 20
OUTPUT_BYTES = 100_000
_TRANSCRIPT_BYTES = 4 << 20
# Our tag ends its line. A text that only mentions it, as the skill does, is no hook's.
_INJECTED = r"(?s)<(lessons-context(?=>\r?\n)|hook_context)>.*?(?:</\1>|\Z)"
_WHOLE_NUMBER = r"(-?[0-9]{1,15})(?:\.0)?"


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


def split_tokens(usage: Any, names: tuple[str, ...]) -> list[int]:
    """The four counts of tokens, from a host whose input includes the cached ones."""
    input, read, written, output = (count(usage, name) for name in names)
    return [input - read - written, read, written, output]


def items(value: Any, *path: str) -> list[Any]:
    found = field(value, *path)
    return found if isinstance(found, list) else []


def content_text(content: Any) -> str:
    """A message's content, which is a string or a list of blocks."""
    return text(content) or "\n".join(filter(None, (text(part, "text") for part in items(content))))


def leading_json(written: str) -> Any:
    """The JSON value that a string starts with, or None."""
    try:
        return json.JSONDecoder().raw_decode(written.lstrip())[0]
    except (ValueError, RecursionError):
        return None


def leading_object(value: Any) -> dict[str, Any]:
    """The object itself, or the JSON object that a string starts with, or else an empty one."""
    found = leading_json(value) if isinstance(value, str) else value
    return found if isinstance(found, dict) else {}


def without_injected(output: str) -> str:
    """The output without the text that hooks have added to it."""
    return re.sub(_INJECTED, "", output).strip()


def text_in(path: str | os.PathLike[str], size: int = MAX_SETTINGS_BYTES) -> str:
    return _end_of_file(path, size).decode(errors="replace").removeprefix("\ufeff")


def object_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    return leading_object(text_in(path))


def _end_of_file(path: str | os.PathLike[str], size: int) -> bytes:
    """The last bytes of a regular file, or none if it cannot be read."""
    try:
        if not os.path.isfile(path):  # noqa: PTH113 (a hook does not load pathlib)
            return b""
        with open(path, "rb") as file:  # noqa: PTH123
            end = file.seek(0, os.SEEK_END)
            start = file.seek(max(end - size, 0))
            return file.read(end - start)
    except OSError:
        return b""


def rows_with(transcript: str, word: str) -> Iterator[dict[str, Any]]:
    """The latest rows of a JSON Lines file that hold this word, newest first."""
    tail = _end_of_file(transcript, _TRANSCRIPT_BYTES)
    needle, end = json.dumps(word)[1:-1].encode(), len(tail)
    while needle and (found := tail.rfind(needle, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, found) + 1
        yield leading_object(tail[end:].decode(errors="replace"))
