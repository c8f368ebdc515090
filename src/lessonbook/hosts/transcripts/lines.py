"""JSON Lines files, read in bounded memory however long a line is."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO

from lessonbook.errors import LessonsError
from lessonbook.hosts.transcripts.model import Checkpoint, Step, Usage
from lessonbook.hosts.transcripts.stream import Reader, Row, Rows, stream

CHUNK = 1 << 20
_MAX_ROW = 4 * CHUNK
_STRING_END = 16_384  # bytes kept from each end of a string in a row longer than a chunk
_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_WHOLE_ESCAPES = re.compile(rb"(?:[^\\]++|\\u.{4}|\\[^u])*+", re.DOTALL)


def read_lines(
    path: Path, cursor: str | None, reader: Reader, host: str, is_own: Callable[[Row], bool]
) -> Iterator[Step | Usage | Checkpoint]:
    with path.open("rb") as file:
        rows = _Lines(file)
        if not rows.is_just_begun() and not any(is_own(row) for _, row in rows.after(-1)):
            raise LessonsError(
                f"{path} is not a transcript of {host}, which is JSON Lines in UTF-8. "
                "Check the path and --host."
            )
        yield from stream(rows, reader, cursor)


def leading_rows(path: Path, is_wanted: Callable[[Row], bool]) -> list[Row]:
    with path.open("rb") as file:
        return list(takewhile(is_wanted, (row for _, row in _Lines(file).after(-1))))


def parse_row(chunks: Iterator[bytes]) -> Row:
    """One JSON object that arrives in pieces; an empty one if it is damaged."""
    data = next(chunks, b"")
    if more := next(chunks, b""):
        data = _with_short_strings(chain((data, more), chunks))
    try:
        row = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}


class _Lines(Rows):
    """A row's position is the offset of its first byte."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def is_just_begun(self) -> bool:
        """Empty, or the host is in the middle of its first line."""
        self._file.seek(0)
        start = self._file.read(CHUNK).strip()
        return not start or (start[:1] == b"{" and len(start.splitlines()) == 1 and not self.at(0))

    def after(self, position: int) -> Iterator[tuple[int, Row]]:
        offset = 0
        if position >= 0:
            self.at(position)
            offset = self._file.tell()
        while True:
            row = self.at(offset)
            start, offset = offset, self._file.tell()
            if offset == start:
                return
            if row:  # a half-written line is no row yet, so a cursor never passes it
                yield start, row

    def at(self, position: int) -> Row:
        self._file.seek(position)
        chunks = self._rest_of_line()
        row = parse_row(chunks)
        for _ in chunks:  # skip the rest of a row that was too long
            pass
        return row

    def digest(self, position: int) -> str:
        digest = hashlib.sha256()
        for offset in (0, max(position, 0)):
            self._file.seek(offset)
            digest.update(self._file.readline(CHUNK).rstrip())
        return digest.hexdigest()[:16]

    def _rest_of_line(self) -> Iterator[bytes]:
        while chunk := self._file.readline(CHUNK):
            yield chunk
            if chunk.endswith(b"\n"):
                return


def _with_short_strings(chunks: Iterable[bytes]) -> bytes:
    """The same JSON with the middle of each long string cut, or nothing if it stays too long."""
    kept = bytearray()
    string: bytes | None = None
    escape = b""
    for piece in chunks:
        chunk, escape, at = escape + piece, b"", 0
        while at < len(chunk):
            if string is None:
                quote = chunk.find(b'"', at)
                end = len(chunk) if quote < 0 else quote + 1
                kept += chunk[at:end]
                string, at = (None if quote < 0 else b""), end
                continue
            body = _longest(_STRING_BODY, chunk, at)
            string, at = _both_ends(string + body), at + len(body)
            if chunk[at : at + 1] != b'"':
                escape = chunk[at:]  # a backslash whose other half is in the next chunk
                break
            kept += string + b'"'
            string, at = None, at + 1
        if len(kept) > _MAX_ROW:
            return b""
    return bytes(kept)


def _both_ends(string: bytes) -> bytes:
    if len(string) <= 3 * _STRING_END:
        return string
    head = _longest(_WHOLE_ESCAPES, string[:_STRING_END], 0)
    return head + rb"\n" + string[-_STRING_END:].lstrip(b'\\"')


def _longest(pattern: re.Pattern[bytes], data: bytes, start: int) -> bytes:
    found = pattern.match(data, start)
    return found[0] if found else b""
