"""OpenClaw keeps events in one SQLite database for each agent; old releases used JSON Lines."""

import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import zstandard

from lessonbook.hosts.fields import (
    Outcome,
    content_text,
    count,
    field,
    integer,
    items,
    leading_object,
    text,
)
from lessonbook.hosts.openclaw import SHELL_TOOL, shell_outcome
from lessonbook.hosts.transcripts.databases import Table, is_database, open_database
from lessonbook.hosts.transcripts.lines import CHUNK, parse_row, read_lines
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Place, Step, Usage, moment
from lessonbook.hosts.transcripts.stream import Reader, Row, stream

FILE_NAMES = ("openclaw-agent.sqlite", "*.sql", "*.jsonl")
USUAL_PLACES = ("agents/*/agent/openclaw-agent.sqlite", "agents/*/sessions/*.jsonl")
_TOKENS = ("input", "cacheRead", "cacheWrite", "output")


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    if not is_database(path):
        yield from read_lines(path, cursor, _Reader(), "OpenClaw", _is_own)
        return
    with open_database(path) as database:
        yield from stream(_events(database), _Reader(), cursor)


def _is_own(row: Row) -> bool:
    return text(row, "type") == "session" or (text(row, "type") == "message" and "parentId" in row)


def _events(database: sqlite3.Connection) -> Table:
    """Sessions interleave here, so each event gets its own. Other tables hold credentials."""

    @lru_cache(256)
    def folder(session: str) -> str:
        query = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq LIMIT 1"
        return text(_event(database.execute(query, (session,)).fetchone()), "cwd")

    def decode(row: Row) -> Row:
        session = text(row, "session_id")
        return {**_event(row), "session": {"id": session, "cwd": folder(session)}}

    return Table(database, "transcript_events", "session_id, seq, created_at", decode)


def _event(row: Row | None) -> Row:
    packed = field(row, "event_zstd")
    if text(row, "event_json") or not isinstance(packed, bytes):
        return leading_object(text(row, "event_json"))
    try:
        return parse_row(zstandard.ZstdDecompressor().read_to_iter(packed, write_size=CHUNK))
    except zstandard.ZstdError:
        return {}


class _Reader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._header: Row = {}

    def read(self, row: Row) -> Iterator[Step | Usage]:
        if text(row, "type") == "session":
            self.keep_header("session")
            self._header = row
        if text(row, "type") != "message":
            return
        session, message = row.get("session", self._header), row.get("message")
        place = Place(text(session, "id"), text(session, "cwd"), moment(row.get("timestamp")))
        key = f"openclaw:{text(row, 'id')}:{place.at}"  # old ids are only eight digits
        tokens = [count(message, "usage", name) for name in _TOKENS]
        if any(tokens):
            yield place.usage(key, *tokens)
        for block in items(message, "content"):
            if text(block, "type") == "toolCall":
                tool = text(block, "name")
                command = text(block, "arguments", "command") if tool == SHELL_TOOL else ""
                self.open_call(
                    f"{place.session}:{text(block, 'id')}", Call(tool, command, place.at)
                )
        if text(message, "role") == "toolResult":
            call = self.close_call(f"{place.session}:{text(message, 'toolCallId')}")
            if call and (outcome := _outcome(call, message)):
                took = integer(message, "details", "durationMs")
                place = replace(place, cwd=text(message, "details", "cwd") or place.cwd)
                yield place.step(key, call, outcome, None if took is None else took / 1000)


def _outcome(call: Call, result: object) -> Outcome | None:
    status = text(result, "details", "status")
    is_error = field(result, "isError") is True or status == "error"
    if status == "blocked" or status.startswith("approval"):
        return None
    if call.tool != SHELL_TOOL:
        return Outcome(content_text(field(result, "content")), None, is_error)
    outcome = shell_outcome(result)
    return None if is_error and outcome.exit_code is None else outcome
