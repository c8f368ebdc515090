"""Plain text: reading it, and taking out what a reviewer would not see."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from lessonbook.errors import LessonsError, TooLargeError

MAX_RECORD_BYTES = 1024 * 1024
_TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-9A-Z])"
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_UNSEEN = (
    r"[\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
    # One joiner after a letter of another script is spelling, as in Persian or an emoji.
    r"|(?<![^\x00-\x7f])[\u200c\u200d]+|[\u200c\u200d]{2,}"
)
INVISIBLE = f"{_TERMINAL_CODE}|{_CONTROL}|{_UNSEEN}"  # compiled on use, as most text is plain


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def visible(text: str) -> str:
    """The text without colour codes, control characters and characters that take no space."""
    is_plain = text.isascii() and text.replace("\n", "").replace("\t", "").isprintable()
    return text if is_plain else re.sub(INVISIBLE, "", unix_lines(text))


def composed(text: str) -> str:
    """The text in the Unicode form that keyboards type. Some file systems store the other."""
    return unicodedata.normalize("NFC", text)


def unicode_forms(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([text, composed(text), unicodedata.normalize("NFD", text)]))


def name_key(name: str) -> str:
    """A key that is the same for names that differ only in letter case or Unicode form."""
    return composed(unicodedata.normalize("NFD", name).casefold())


def decode(data: bytes) -> str:
    """A record's bytes as text, the same for a Windows file as for a clean one."""
    require_size(len(data))
    try:
        return unix_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LessonsError(f"It is not UTF-8 (line {line}). Save it as UTF-8.") from None


def require_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise TooLargeError("It is over the limit of 1 MiB a record. Shorten or split it.")


def read_bounded(path: Path) -> bytes:
    """Enough of a file to hold a record, or to show that it is too large for one."""
    with path.open("rb") as file:
        return file.read(MAX_RECORD_BYTES + 1)


def read_text(path: Path) -> str:
    try:
        return decode(read_bounded(path))
    except OSError as error:
        raise LessonsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except LessonsError as error:
        raise LessonsError(f"Cannot read {path}. {error}") from None


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(visible(text).split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def paragraphs(*texts: str | None) -> str:
    """The texts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, texts))


def comma_list(texts: Iterable[str]) -> tuple[str, ...]:
    """The distinct items of texts that may each hold several."""
    items = ",".join(map(visible, texts)).replace("，", ",").split(",")
    return tuple(dict.fromkeys(filter(None, map(str.strip, items))))


def shorten(text: str, size: int) -> str:
    """The text without its middle, since output starts with its context and ends with its error."""
    if len(text) <= size:
        return text
    head = size // 3
    return f"{text[:head]}\n[… {len(text) - size} characters cut …]\n{text[head - size :]}"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
