"""SQLite transcripts: the live database, opened read-only, or an SQL dump of it."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.hosts.transcripts.stream import Row, Rows

_PAGE = 200
_MAX_STATEMENT = 16 << 20
_FILLS_TABLES = (
    sqlite3.SQLITE_CREATE_TABLE,
    sqlite3.SQLITE_CREATE_INDEX,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_SELECT,
)


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return _is_dump(path) or file.read(16) == b"SQLite format 3\0"


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    # The empty name is a private database that spills to a temporary file.
    name = "" if _is_dump(path) else f"{path.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(name, uri=True, isolation_level=None)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        database.row_factory = lambda cursor, values: dict(sqlite3.Row(cursor, values))
        if not name:
            _load(path, database)
        yield database


class Table(Rows):
    """A row's position is its rowid. `identity` lists the columns that never change."""

    def __init__(
        self,
        database: sqlite3.Connection,
        name: str,
        identity: str,
        decode: Callable[[Row], Row] = dict,
    ) -> None:
        self._database, self._decode = database, decode
        self._select = f"SELECT rowid AS position, * FROM {name} WHERE rowid"
        self._identify = f"SELECT {identity} FROM {name} WHERE rowid = ?"

    def after(self, position: int) -> Iterator[tuple[int, Row]]:
        # A page at a time, so that the host can checkpoint its log while we read.
        query = f"{self._select} > ? ORDER BY rowid LIMIT {_PAGE}"
        while True:
            start = position
            for row in self._database.execute(query, (start,)):
                position = row["position"]
                yield position, self._decode(row)
            if position == start:
                return

    def at(self, position: int) -> Row:
        row = self._database.execute(f"{self._select} = ?", (position,)).fetchone()
        return self._decode(row) if row else {}

    def digest(self, position: int) -> str:
        row = self._database.execute(self._identify, (position,)).fetchone()
        return hashlib.sha256(repr(row).encode()).hexdigest()[:16]


def _is_dump(path: Path) -> bool:
    return path.suffix.lower() == ".sql"


def _load(path: Path, database: sqlite3.Connection) -> None:
    database.execute("BEGIN")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.set_authorizer(_only_fill_tables)
    for statement in _statements(path):
        # Refused or damaged. A real dump also has pragmas, triggers and full-text tables.
        with suppress(sqlite3.Error, ValueError):
            database.execute(statement)
    database.set_authorizer(None)


def _only_fill_tables(action: int, table: str | None, name: str | None, *_: str | None) -> int:
    allowed = (
        action in _FILLS_TABLES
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
