"""The rows of a transcript, in bounded memory: JSON Lines, or an SQLite database or its dump."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from lessonbook.errors import LessonsError

_CHUNK = 1 << 20
_MAX_ROW = 4 * _CHUNK
_STRING_END = 16_384  # bytes kept from each end of a string in a row longer than a chunk
# What lies between strings, or a string, which the data may end in the middle of.
_TOKEN = re.compile(rb'[^"]++|"(?P<body>(?:[^"\\]++|\\.)*+)(?P<end>"|\\?\Z)', re.DOTALL)
_WHOLE_ESCAPES = re.compile(rb"(?:[^\\]++|\\u.{4}|\\[^u])*+", re.DOTALL)
_PAGE = 200
_MAX_STATEMENT = 16 << 20
_MAKES_TABLES = (sqlite3.SQLITE_CREATE_TABLE, sqlite3.SQLITE_CREATE_INDEX)
_FILLS_TABLES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_READ, sqlite3.SQLITE_SELECT)

Row = dict[str, Any]


class Lines:
    """A file of JSON Lines. A row's position is the offset of its first byte."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def is_just_begun(self) -> bool:
        """Whether the file is empty, or the host is in the middle of its first line."""
        self._file.seek(0)
        start = self._file.read(_CHUNK).strip()
        return not start or (start[:1] == b"{" and len(start.splitlines()) == 1 and not self.at(0))

    def after(self, position: int) -> Iterator[tuple[int, Row]]:
        """The rows that follow, each with its position; all of them for -1."""
        offset = max(position, 0)
        while True:
            row = self.at(offset)
            start, offset = offset, self._file.tell()
            if offset == start:
                return
            if row and start > position:  # a half-written line is no row, so no cursor passes it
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
            digest.update(self._file.readline(_CHUNK).rstrip())
        return digest.hexdigest()[:16]

    def _rest_of_line(self) -> Iterator[bytes]:
        while chunk := self._file.readline(_CHUNK):
            yield chunk
            if chunk.endswith(b"\n"):
                return


class RowTable:
    """A row's position is its rowid. `identity` lists the columns that never change."""

    def __init__(self, database: sqlite3.Connection, name: str, identity: str) -> None:
        self._database = database
        self._select = f"SELECT rowid AS position, * FROM {name} WHERE rowid"
        self._identify = f"SELECT {identity} FROM {name} WHERE rowid = ?"

    def after(self, position: int) -> Iterator[tuple[int, Row]]:
        # A page at a time, so that the host can checkpoint its log while we read.
        query = f"{self._select} > ? ORDER BY rowid LIMIT {_PAGE}"
        while True:
            start = position
            for row in self._database.execute(query, (start,)):
                position = row["position"]
                yield position, row
            if position == start:
                return

    def at(self, position: int) -> Row:
        return self._database.execute(f"{self._select} = ?", (position,)).fetchone() or {}

    def digest(self, position: int) -> str:
        row = self._database.execute(self._identify, (position,)).fetchone()
        return hashlib.sha256(repr(row).encode()).hexdigest()[:16]


def is_dump(path: Path) -> bool:
    return path.suffix.lower() == ".sql"


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """The live database, opened read-only, or a private one that is filled from a dump."""
    # The empty name gives a database that spills to a temporary file.
    name = "" if is_dump(path) else f"{path.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(name, uri=True, isolation_level=None)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        database.row_factory = lambda cursor, values: dict(sqlite3.Row(cursor, values))
        if not name:
            database.execute("BEGIN")
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.set_authorizer(_only_fill_tables)
            for statement in _statements(path):
                # It may be damaged, and a real dump has pragmas and triggers that are refused.
                with suppress(sqlite3.Error, ValueError):
                    database.execute(statement)
            database.set_authorizer(None)
        yield database


def parse_row(chunks: Iterator[bytes]) -> Row:
    """One JSON object that arrives in pieces; an empty one if it is damaged."""
    data = next(chunks, b"")
    if more := next(chunks, b""):
        data = _with_short_strings(chain((data, more), chunks))
    with suppress(ValueError, RecursionError):
        if isinstance(row := json.loads(data.decode("utf-8-sig", "replace")), dict):
            return row
    return {}


def decompressed_row(packed: object) -> Row:
    """A JSON object that was compressed with Zstandard; an empty one if it is damaged."""
    import zstandard

    if isinstance(packed, bytes):
        with suppress(zstandard.ZstdError):
            return parse_row(zstandard.ZstdDecompressor().read_to_iter(packed, write_size=_CHUNK))
    return {}


def _with_short_strings(chunks: Iterable[bytes]) -> bytes:
    """The same JSON with the middle of each long string cut, or nothing if it stays too long."""
    kept, unfinished = bytearray(), b""
    for piece in chunks:
        chunk, unfinished = unfinished + piece, b""
        for token in _TOKEN.finditer(chunk):
            if token["end"] is None:
                kept += token[0]
            elif token["end"] == b'"':
                kept += b'"%s"' % _both_ends(token["body"])
            else:
                unfinished = b'"' + _both_ends(token["body"]) + token["end"]
        if len(kept) > _MAX_ROW:
            return b""
    return b"" if unfinished else bytes(kept)


def _both_ends(string: bytes) -> bytes:
    if len(string) <= 3 * _STRING_END:
        return string
    head: bytes = _WHOLE_ESCAPES.findall(string, 0, _STRING_END)[0]
    return head + rb"\n" + string[-_STRING_END:].lstrip(b'\\"')


def _only_fill_tables(action: int, table: str | None, name: str | None, *_: str | None) -> int:
    allowed = (
        action in _MAKES_TABLES + _FILLS_TABLES
        or (action == sqlite3.SQLITE_FUNCTION and name in ("replace", "char", "unistr"))
        or (action == sqlite3.SQLITE_UPDATE and table == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _statements(path: Path) -> Iterator[str]:
    statement = ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(_MAX_STATEMENT):
            statement += line.replace("\0", "")
            if line.rstrip().endswith(";") and sqlite3.complete_statement(statement):
                yield statement
                statement = ""
            elif len(statement) >= _MAX_STATEMENT:
                raise LessonsError(
                    f"{path} has a statement over the limit of 16 MiB. "
                    "Give the database itself instead of a dump."
                )
    yield statement
