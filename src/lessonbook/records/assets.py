"""A skill's other files. Those that are not plain text travel byte for byte."""

import hashlib
import re

from lessonbook.errors import LessonsError
from lessonbook.text import MAX_RECORD_BYTES, decode

_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")


def is_asset(path: str, content: bytes) -> bool:
    """Whether reading it as text would change it. Pages and scripts do get Unix line ends."""
    if not path.startswith("skills/") or path.lower().endswith(".md"):
        return False
    try:
        text = decode(content)
    except LessonsError:
        return True
    return "\0" in text or (text.encode() != content and not text.startswith("#!"))


def comparable_text(path: str, content: bytes) -> str:
    """A file's text, or for an asset one line that differs whenever the asset does."""
    if not is_asset(path, content):
        return decode(content)
    if len(content) > MAX_RECORD_BYTES:
        raise LessonsError("It is over the limit of 1 MiB a file. Make it smaller, or link to it.")
    return f"asset {hashlib.sha256(content).hexdigest()}\n"


def is_binary(content: bytes) -> bool:
    """A few stray bytes do not count, or they could keep a script out of a diff."""
    return len(_NOT_TEXT.findall(content.decode(errors="replace"))) * 10 > len(content)


def readable_parts(content: bytes) -> str:
    """The runs of ASCII in any file, also in UTF-16, in which to look for secrets."""
    return b"\n".join(re.findall(rb"[\t -~]{4,}", content.replace(b"\0", b""))).decode()
