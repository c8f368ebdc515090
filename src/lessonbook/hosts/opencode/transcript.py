"""OpenCode keeps all sessions in one SQLite database, with a row in `part` for each tool call.

A call's row is rewritten as it progresses, so one that is unfinished is read again next time.
"""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from lessonbook.hosts.fields import Outcome, count, field, host_folder, leading_object, text
from lessonbook.hosts.opencode import SHELL_TOOL, shell_outcome
from lessonbook.hosts.transcripts.databases import Table, open_database
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Place, Step, Usage, moment
from lessonbook.hosts.transcripts.stream import Reader, Row, stream

FILE_NAMES = ("opencode*.db", "*.sql")
USUAL_PLACES = ("opencode*.db",)


def folder() -> Path:
    return host_folder("XDG_DATA_HOME", ".local/share") / "opencode"


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    with open_database(path) as database:
        yield from stream(Table(database, "part", "id"), _Reader(database), cursor)


class _Reader(Reader):
    rereads_results = True

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__()
        self._database = database
        self._cwd = lru_cache(256)(self._find_cwd)

    def read(self, row: Row) -> Iterator[Step | Usage]:
        part, session = leading_object(row.get("data")), text(row, "session_id")
        if text(part, "type") == "step-finish":
            yield from self._usage(row, part)
        if text(part, "type") != "tool":
            return
        state, tool = field(part, "state"), text(part, "tool")
        command = text(state, "input", "command") if tool == SHELL_TOOL else ""
        started = count(state, "time", "start")
        call = Call(tool, command, _moment(started))
        if text(state, "status") in ("pending", "running"):
            self.open_call(text(row, "id"), call)
        elif outcome := _outcome(tool, state):
            place = Place(session, self._cwd(session), _moment(count(state, "time", "end")))
            # A fork copies its parent's rows under new ids, with the same times.
            yield place.step(f"opencode:{started}:{text(part, 'callID')}", call, outcome)

    def _usage(self, row: Row, part: Row) -> Iterator[Usage]:
        tokens, session = field(part, "tokens"), text(row, "session_id")
        input, output = count(tokens, "input"), count(tokens, "output") + count(tokens, "reasoning")
        read, written = count(tokens, "cache", "read"), count(tokens, "cache", "write")
        if input or read or written or output:
            message = leading_object(self._row("message", text(row, "message_id")).get("data"))
            created = count(message, "time", "created") or count(row, "time_created")
            place = Place(session, self._cwd(session), _moment(created))
            key = f"opencode:{created}:{input}:{read}:{written}:{output}"
            yield place.usage(key, input, read, written, output)

    def _find_cwd(self, session: str) -> str:
        return text(self._row("session", session), "directory")

    def _row(self, table: str, id: str) -> Row:
        return self._database.execute(f"SELECT * FROM {table} WHERE id = ?", (id,)).fetchone() or {}


def _moment(milliseconds: int) -> str:
    return moment(milliseconds / 1000) if milliseconds else ""


def _outcome(tool: str, state: object) -> Outcome | None:
    if text(state, "status") == "completed":
        is_shell = tool == SHELL_TOOL
        return shell_outcome(state) if is_shell else Outcome(text(state, "output"), None, False)
    error = text(state, "error")
    # A shell call ends in an error only where no command ran.
    was_denied = tool == SHELL_TOOL or error.startswith("The user ")
    return None if was_denied else Outcome(error, None, True)
