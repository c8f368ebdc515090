"""What harvest has read, on disk, so that its memory does not grow with a transcript.

It holds hashes and counts, and no command or output, so a purge has nothing to take from it.
A cursor is committed together with all that was read before it. The journal is written afterwards,
from what stands here, in a way that can be repeated.
"""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from lessonbook.errors import LessonsError, require_format
from lessonbook.journal.events import UsageEvent
from lessonbook.journal.store import Journal
from lessonbook.state import State

FORMAT = 2
# Format 1 kept commands. VACUUM takes what is deleted out of the file.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS notes
    (shelf TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (shelf, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS unpublished (shelf TEXT, key TEXT, PRIMARY KEY (shelf, key));
DELETE FROM notes WHERE shelf NOT IN ('step', 'usage', 'tally', 'fork', 'met', 'judged');
DROP TABLE IF EXISTS runs; DROP TABLE IF EXISTS recurring; VACUUM;
PRAGMA user_version = {FORMAT};
"""
TOKENS = ("input", "cache_read", "cache_write", "output")
USAGE = (*TOKENS, "calls", "commands", "successes", "failures", "seconds")


def short_key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


class Ledger(sqlite3.Connection):
    """JSON values by shelf and key. Nothing counts before a commit."""

    def get(self, shelf: str, key: str) -> Any:
        query = "SELECT value FROM notes WHERE shelf = ? AND key = ?"
        row = self.execute(query, (shelf, key)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, shelf: str, key: str, value: object) -> None:
        self.execute("REPLACE INTO notes VALUES (?, ?, ?)", (shelf, key, json.dumps(value)))
        if shelf == "tally":
            self.execute("INSERT OR IGNORE INTO unpublished VALUES (?, ?)", (shelf, key))

    def values(self, shelf: str) -> Iterator[Any]:
        rows = self.execute("SELECT value FROM notes WHERE shelf = ?", (shelf,))
        return (json.loads(value) for (value,) in rows)

    def publish(self, journal_in: Callable[[str], Journal]) -> Counter[str]:
        """Counts of what was new to the journal. That includes what a crashed harvest left."""
        new = Counter[str]()
        for (key,) in self.execute("SELECT key FROM unpublished WHERE shelf = 'tally'"):
            tally = Tally(**self.get("tally", key))
            for event in tally.publish(journal_in(tally.cwd)):
                new.update({name: int(getattr(event, name)) for name in USAGE})
        self.execute("DELETE FROM unpublished")
        self.commit()
        return new


@contextmanager
def open_ledger(state: State) -> Iterator[Ledger]:
    file = state.harvest_ledger
    file.touch(0o600)
    try:
        with closing(sqlite3.connect(file, timeout=30, factory=Ledger)) as ledger:
            (found,) = ledger.execute("PRAGMA user_version").fetchone()
            require_format(found, FORMAT, str(file))
            if found < FORMAT:
                ledger.executescript(_SCHEMA)
            yield ledger
    except sqlite3.DatabaseError as error:
        raise LessonsError(
            f"{file} cannot be used: {error}. Check the free space. If the file is damaged, "
            "delete it: the next harvest reads everything again and adds only what is new."
        ) from None


class Tally(NamedTuple):
    """The usage of one session on one day."""

    agent: str
    host: str
    session: str
    at: str
    counts: dict[str, float]
    tools: dict[str, int]
    cwd: str = ""  # its checkout decides whether this may leave the node

    def publish(self, journal: Journal) -> list[UsageEvent]:
        """The new event, if it has grown since the journal last got it."""
        day, counts, tools = self.at[:10], Counter(self.counts), Counter(self.tools)
        for known in journal.events(UsageEvent, subject=self.session, agent=self.agent, since=day):
            if known.at.startswith(day):
                counts.subtract({name: getattr(known, name) for name in USAGE})
                tools -= Counter(known.tools)
        growth: dict[str, Any] = {name: max(round(counts[name], 3), 0) for name in USAGE}
        event = UsageEvent(subject=self.session, host=self.host, tools=dict(tools), **growth)
        totals = json.dumps([self.counts, self.tools], sort_keys=True)
        event.at, event.once = self.at, f"{self.session} {day} {totals}"
        return journal.capture(self.agent, [event]) if tools or any(growth.values()) else []
