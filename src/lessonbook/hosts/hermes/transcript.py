"""Hermes keeps all sessions in one SQLite database, with tokens as a total for each session."""

import json
import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from lessonbook.hosts.fields import Outcome, count, field, items, leading_object, text
from lessonbook.hosts.hermes import SHELL_TOOL, shell_outcome
from lessonbook.hosts.transcripts.databases import Table, open_database
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Place, Step, Usage, moment
from lessonbook.hosts.transcripts.stream import Reader, Row, stream

FILE_NAMES = ("state.db", "*.sql")
USUAL_PLACES = ("state.db", "profiles/*/state.db")
_TOKENS = ("input", "cache_read", "cache_write", "output")
_MAX_ANCESTORS = 100


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    with open_database(path) as database:
        # Totals change in place, which no cursor can see, so every read restates them.
        for session in database.execute("SELECT * FROM sessions"):
            input, read, written, output = (count(session, f"{name}_tokens") for name in _TOKENS)
            if input or read or written or output:
                id = text(session, "id")
                place = Place(id, text(session, "cwd"), moment(session.get("started_at")))
                calls = count(session, "api_call_count")
                yield place.usage(f"hermes:{id}", input, read, written, output, calls)
        messages = Table(database, "messages", "session_id, role, timestamp")
        yield from stream(messages, _Reader(database), cursor)


class _Reader(Reader):
    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__()
        self._database = database
        self._origin = lru_cache(256)(self._find_origin)

    def read(self, row: Row) -> Iterator[Step | Usage]:
        session, at = text(row, "session_id"), moment(row.get("timestamp"))
        for request in _tool_calls(row):
            tool = text(request, "function", "name")
            arguments = leading_object(field(request, "function", "arguments"))
            command = text(arguments, "command") if tool == SHELL_TOOL else ""
            self.open_call(f"{session}:{text(request, 'id')}", Call(tool, command, at))
        if text(row, "role") != "tool":
            return
        id = text(row, "tool_call_id")
        call = self.close_call(f"{session}:{id}")
        if call and (outcome := _outcome(call, text(row, "content"))):
            # Compaction and branching copy messages, and some providers number calls from 0.
            first_session, cwd = self._origin(session)
            yield Place(session, cwd, at).step(f"hermes:{first_session}:{id}", call, outcome)

    def _find_origin(self, id: str) -> tuple[str, str]:
        """The session that this one descends from, and the nearest working folder."""
        cwd = ""
        for _ in range(_MAX_ANCESTORS):
            row = self._database.execute("SELECT * FROM sessions WHERE id = ?", (id,)).fetchone()
            cwd = cwd or text(row, "cwd")
            if not text(row, "parent_session_id"):
                break
            id = text(row, "parent_session_id")
        return id, cwd


def _tool_calls(row: Row) -> list[object]:
    try:
        return items(json.loads(text(row, "tool_calls") or "[]"))
    except (ValueError, RecursionError):
        return []


def _outcome(call: Call, result: str) -> Outcome | None:
    if call.tool == SHELL_TOOL:
        return shell_outcome(result)
    fields = leading_object(result)
    return Outcome(result, None, bool(fields.get("error")) or fields.get("success") is False)
