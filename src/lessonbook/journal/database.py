"""The node's journal on disk. SQLite makes an append durable and safe beside other processes."""

import sqlite3
from collections.abc import Iterator, Sized
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lessonbook.errors import LessonsError, require_format
from lessonbook.journal.events import StoredEvent

FORMAT = 1
# This also completes a journal that an earlier release has stored.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE, v INTEGER NOT NULL, at TEXT NOT NULL, agent TEXT NOT NULL,
    kind TEXT NOT NULL, subject TEXT NOT NULL, line TEXT NOT NULL,
    node TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('private', 'unsent', 'shared'))
);
CREATE INDEX IF NOT EXISTS by_kind ON events (kind);
CREATE INDEX IF NOT EXISTS by_subject ON events (kind, subject, agent, at);
CREATE INDEX IF NOT EXISTS unsent ON events (seq) WHERE state = 'unsent';
CREATE INDEX IF NOT EXISTS memories ON events (at, id, subject, agent) WHERE kind = 'memory';
CREATE TABLE IF NOT EXISTS purged (id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS nodes (
    name TEXT PRIMARY KEY, own INTEGER NOT NULL DEFAULT 0,
    tip TEXT, holds_purged INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS summary (
    name TEXT NOT NULL, origin TEXT NOT NULL, blob TEXT NOT NULL, content BLOB NOT NULL,
    PRIMARY KEY (name, origin)
);
CREATE TABLE IF NOT EXISTS kept (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS noted (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO nodes (name, own) SELECT lower(hex(randomblob(6))), 1
    WHERE NOT EXISTS (SELECT 1 FROM nodes WHERE own);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
OWN_NODE = "(SELECT name FROM nodes WHERE own)"
PROJECT = "iif(json_valid(line), coalesce(json_extract(line, '$.project'), ''), NULL)"
IS_TOLD = "json_valid(line) AND json_type(line, '$.harvested') IS NOT 'true'"  # and not guessed
NEWEST_FIRST = "ORDER BY at DESC, id DESC"  # the same on every node
KEPT_NODE = "kept"  # its ref holds the events that outlast their own node's ref


class JournalError(LessonsError):
    """The journal's file cannot be used. Work that does not need it goes on."""


class Database:
    def __init__(self, file: Path) -> None:
        self.file = file

    def rows(self, query: str, *values: Any) -> list[Any]:
        """No rows while nothing has been recorded: reading does not create the file."""
        if not self.file.is_file():
            return []
        with self.connected() as connection:
            return connection.execute(query, values).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: Any) -> Any:
        return next(iter(self.column(query, *values)), None)

    def own_node(self) -> str:
        with self.connected() as connection:
            return str(connection.execute(f"SELECT {OWN_NODE}").fetchone()[0])

    def noted(self, name: str) -> str:
        return self.value("SELECT value FROM noted WHERE name = ?", name) or ""

    def note(self, name: str, value: str) -> None:
        with self.writing() as connection:
            connection.execute("REPLACE INTO noted VALUES (?, ?)", (name, value))

    def shrink(self) -> None:
        """Give space back once most of the file is unused, as after a first fold."""
        with self.connected() as connection:
            (unused,) = connection.execute("PRAGMA freelist_count").fetchone()
            (pages,) = connection.execute("PRAGMA page_count").fetchone()
            if 2 * unused > pages:
                connection.execute("VACUUM")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with self.connected() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """A connection to the file, which then exists and has every table."""
        if not self.file.exists():
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.touch(0o600)
        try:
            with closing(sqlite3.connect(self.file, timeout=30, isolation_level=None)) as opened:
                (found,) = opened.execute("PRAGMA user_version").fetchone()
                require_format(found, FORMAT, f"The journal {self.file}")
                if not opened.execute("PRAGMA index_info(memories)").fetchall():
                    opened.executescript(_SCHEMA)
                yield opened
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.OperationalError as error:
            raise JournalError(
                f"The journal {self.file} cannot be used: {error}. "
                "Free some space, or set LESSONS_HOME to a folder that can be written."
            ) from None
        except sqlite3.DatabaseError as error:
            raise JournalError(
                f"The journal {self.file} is damaged: {error}. Move it aside; "
                "`lessons sync` then brings back every event that was shared."
            ) from None


def placeholders(values: Sized) -> str:
    return ", ".join("?" * len(values))


def insert(
    connection: sqlite3.Connection, event: StoredEvent, line: str, state: str, node: str = ""
) -> bool:
    """Add an event unless it is known or purged. Without `node` it is this node's own."""
    cursor = connection.execute(
        "INSERT OR IGNORE INTO events (id, v, at, agent, kind, subject, line, state, node) "
        f"SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, iif(?9 = '', {OWN_NODE}, ?9) "
        "WHERE NOT EXISTS (SELECT 1 FROM purged WHERE id = ?1)",
        (event.id, event.v, event.at, event.agent, event.kind, event.subject, line, state, node),
    )
    return cursor.rowcount > 0
