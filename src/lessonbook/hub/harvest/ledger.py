"""What harvest has read, on disk, so that its memory does not grow with a transcript.

A cursor is committed together with all that was read before it. The journal is written afterwards,
from what stands here, in a way that can be repeated.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from lessonbook.errors import LessonsError, require_format
from lessonbook.files import locked
from lessonbook.state import State

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE notes (shelf TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (shelf, key))
    WITHOUT ROWID;
CREATE TABLE unpublished (shelf TEXT, key TEXT, PRIMARY KEY (shelf, key));
CREATE TABLE runs (
    jobs TEXT, session TEXT, position INTEGER NOT NULL, commands TEXT NOT NULL,
    PRIMARY KEY (jobs, session)
);
CREATE INDEX by_position ON runs (session, position);
CREATE TABLE recurring (jobs TEXT PRIMARY KEY, drafted INTEGER NOT NULL DEFAULT 0);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_BATCH = 200


def short_key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


class Ledger:
    """JSON values by section (the column `shelf`) and key. Nothing counts before a commit."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def get(self, section: str, key: str) -> Any:
        query = "SELECT value FROM notes WHERE shelf = ? AND key = ?"
        row = self.database.execute(query, (section, key)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, section: str, key: str, value: object, *, publish: bool = False) -> None:
        self.database.execute(
            "REPLACE INTO notes VALUES (?, ?, ?)", (section, key, json.dumps(value))
        )
        if publish:
            self.database.execute("INSERT OR IGNORE INTO unpublished VALUES (?, ?)", (section, key))

    def to_publish(self, section: str, *, keep: bool = True) -> Iterator[list[Any]]:
        """Batches of values. A batch counts as published once the next is asked for."""
        query = f"SELECT shelf, key FROM unpublished WHERE shelf = ? ORDER BY key LIMIT {_BATCH}"
        while rows := self.database.execute(query, (section,)).fetchall():
            yield [self.get(*row) for row in rows]
            for table in ("unpublished",) if keep else ("unpublished", "notes"):
                self.database.executemany(f"DELETE FROM {table} WHERE shelf = ? AND key = ?", rows)
            self.database.commit()


@contextmanager
def open_ledger(state: State) -> Iterator[Ledger]:
    """A second harvest waits here, and then finds that nothing is new."""
    file = state.harvest_ledger
    with locked(state.harvest_lock):
        file.touch(0o600)
        try:
            with closing(sqlite3.connect(file)) as database:
                (found,) = database.execute("PRAGMA user_version").fetchone()
                require_format(found, FORMAT, str(file))
                if not found:
                    database.executescript(_SCHEMA)
                yield Ledger(database)
        except sqlite3.DatabaseError as error:
            raise LessonsError(
                f"{file} cannot be used: {error}. Check the free space. If the file is damaged, "
                "delete it: the next harvest reads everything again and adds only what is new."
            ) from None
