"""A diff as a reviewer reads it."""

import re
from collections.abc import Collection

from lessonbook.text import INVISIBLE


def without_binaries(patch: str, blobs: Collection[str]) -> str:
    """Leave out the content of each file whose newest side is one of these blobs."""

    def shown(section: str) -> str:
        head, _, _ = section.partition("\n--- ")
        ids = re.search(r"(?m)^index (\w+)\.\.(\w+)", head)
        newest = ids and (ids[2] if ids[2].strip("0") else ids[1])
        is_binary = newest and any(blob.startswith(newest) for blob in blobs)
        return f"{head}\n(binary content is not shown)\n" if is_binary else section

    return "".join(map(shown, re.split("(?m)^(?=diff --git )", patch))) if blobs else patch


def spelled_out(text: str) -> str:
    """Show each hidden character as its code point, and the rest of a terminal code as text."""
    text = text.replace("\r\n", "\n").replace("\r", "<U+000D>")
    return INVISIBLE.sub(
        lambda match: f"<U+{ord(match[0][0]):04X}>{ascii(match[0][1:])[1:-1]}", text
    )
