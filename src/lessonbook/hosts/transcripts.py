"""What agents did, read from their hosts' transcripts as a stream that can be resumed.

A cursor names the last row read, a digest that shows whether it is still the same row, and the
earlier rows that the reader depends on: headers, and calls that have no result yet. Resuming reads
those again, so no state has to be serialised and no command ends up in a cursor.
"""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.hosts import host_folder, host_module, host_named
from lessonbook.hosts.fields import integer, items, leading_object, text, without_injected
from lessonbook.hosts.moments import Outcome
from lessonbook.hosts.rows import Lines, Row, RowTable, is_dump, open_database
from lessonbook.journal.events import timestamp
from lessonbook.text import shorten

ROWS_A_CHECKPOINT = 5000
_MAX_REMEMBERED = 1000
_MAX_TEXT = 8000
_EDITING_TOOL = r"(?i)edit|write|patch|replace|create"
_FILE_KEYS = ("file_path", "filePath", "notebook_path", "path")
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)"


class Step(NamedTuple):
    """A tool call that ran. A denied call is no step.

    `command` is empty for tools other than the shell. A command that has neither `failed` nor an
    `exit_code` of 0 was still running or was interrupted. `at` is in the journal's layout; it and
    `cwd` are empty where the host does not say.
    """

    key: str
    session: str
    cwd: str
    at: str
    tool: str
    command: str
    output: str
    exit_code: int | None
    failed: bool
    seconds: float | None
    conversation: str = ""  # as hooks name it: a sub-agent's session is part of its parent's
    is_cut: bool = False
    edited: tuple[str, ...] = ()  # the files that an editing tool was given


class Usage(NamedTuple):
    """The tokens of `calls` model calls, each token in exactly one of the four counts."""

    key: str
    session: str
    cwd: str
    at: str
    input: int
    cache_read: int
    cache_write: int
    output: int
    calls: int
    ancestor: str = ""  # a session that is part of `key`, where a fork's copy may name another

    def key_under(self, ancestor: str) -> str:
        return self.key.replace(f":{self.ancestor}:", f":{ancestor}:", 1)


class Checkpoint(NamedTuple):
    """Where to resume once all that came before is stored. It holds no transcript text."""

    cursor: str


class ToolCall(NamedTuple):
    tool: str
    command: str
    at: str
    edited: tuple[str, ...]
    seconds: float | None = None  # this and `cwd` are for a host that states them for each call
    cwd: str = ""


Items = Iterator[Step | Usage | Checkpoint]
RowReader = Callable[[Row, "Transcript"], None]


class Transcript:
    """One reading of one file. A host's module gets each row, and adds what it finds in it."""

    def __init__(self, host: str, path: Path, cursor: str | None, files: ExitStack) -> None:
        self.path, self._host, self._cursor, self._files = path, host, cursor, files
        # The host's module keeps these current. `time` starts as each row's `timestamp`.
        self.session = self.cwd = self.ancestor = self.parent = ""
        self.time: object = None
        self.headers: dict[str, int] = {}  # the position of each
        self.running: dict[str, str] = {}  # the id of the call that started each process
        self.first_row = lru_cache(256)(self._first_row)
        self._position = -1
        self._open_calls: dict[str, tuple[ToolCall, tuple[int, ...]]] = {}
        self._recent: dict[str, object] = {}
        self._found: list[Step | Usage] = []

    @property
    def at(self) -> str:
        return _journal_time(self.time)

    @cached_property
    def database(self) -> sqlite3.Connection:
        return self._files.enter_context(open_database(self.path))

    def is_database(self) -> bool:
        with self.path.open("rb") as file:
            return is_dump(self.path) or file.read(16) == b"SQLite format 3\0"

    def read_lines(self, title: str, is_own: Callable[[Row], bool], read: RowReader) -> Items:
        rows = Lines(self._files.enter_context(self.path.open("rb")))
        if not rows.is_just_begun() and not any(is_own(row) for _, row in rows.after(-1)):
            raise LessonsError(
                f"{self.path} is not a transcript of {title}, which is JSON Lines in UTF-8. "
                "Check the path and --host."
            )
        return self._stream(rows, read, is_rewritten=False)

    def read_table(
        self, name: str, identity: str, read: RowReader, is_rewritten: bool = False
    ) -> Items:
        """With `is_rewritten`, the host writes a call's result into the call's own row."""
        return self._stream(RowTable(self.database, name, identity), read, is_rewritten)

    def keep_header(self, name: str) -> None:
        """Have the current row read again on resuming, until another takes its name."""
        self.headers[name] = self._position

    def call(self, tool: str, arguments: object, started: object, command: str = "") -> ToolCall:
        """`command` is for a host that does not have it under that name in the arguments."""
        command = command or text(arguments, "command")
        edited = _files_named(arguments) if re.search(_EDITING_TOOL, tool) else ()
        return ToolCall(_storable(tool), _storable(command), _journal_time(started), edited)

    def open_call(self, id: str, tool: str, arguments: object, command: str = "") -> None:
        call = self.call(tool, arguments, self.time, command)
        _remember(self._open_calls, id, (call, (self._position,)))

    def leave_running(self, id: str, process: str) -> None:
        """Note that the call goes on as this process, which takes the current row to know."""
        _remember(self.running, process, id)
        if id in self._open_calls:
            call, positions = self._open_calls[id]
            self._open_calls[id] = call, (positions[0], self._position)

    def close_call(self, id: str) -> ToolCall | None:
        return self._open_calls.pop(id)[0] if id in self._open_calls else None

    def add_step(self, key: str, call: ToolCall | None, outcome: Outcome | None) -> None:
        """Add a step once. Nothing is added for an unknown call or one that did not run."""
        if not call or not outcome:
            return
        if (seconds := call.seconds) is None and call.at and self.at:
            elapsed = datetime.fromisoformat(self.at) - datetime.fromisoformat(call.at)
            seconds = max(elapsed.total_seconds(), 0)
        command = call.command if call.tool in host_module(self._host).SHELL_TOOLS else ""
        outcome = outcome._replace(output=_storable(without_injected(outcome.output)))
        step = Step(*self._origin(key, call.cwd), call.tool, command, *outcome[:3], seconds)
        within = _storable(self.parent or self.session)
        self._add(step._replace(conversation=within, is_cut=outcome.is_cut, edited=call.edited))

    def add_usage(self, key: str, tokens: list[int], calls: int = 1, ancestor: str = "") -> None:
        """Add the four counts of a `Usage`, and again whenever they change."""
        input, read, written, output = (max(number, 0) for number in tokens)
        if input or read or written or output:
            usage = Usage(*self._origin(key), input, read, written, output, calls)
            self._add(usage._replace(ancestor=_storable(ancestor)))

    def _origin(self, key: str, cwd: str = "") -> tuple[str, str, str, str]:
        key, session, cwd = map(_storable, (f"{self._host}:{key}", self.session, cwd or self.cwd))
        return key, session, cwd, self.at

    def _add(self, item: Step | Usage) -> None:
        key = f"{type(item).__name__}:{item.key}"
        version = item._replace(at="") if isinstance(item, Usage) else True
        if self._recent.get(key) != version:
            _remember(self._recent, key, version)
            self._found.append(item)

    def _first_row(self, rows: str, value: str) -> Row:
        return self.database.execute(f"SELECT * FROM {rows} LIMIT 1", (value,)).fetchone() or {}

    def _stream(self, rows: Lines | RowTable, read: RowReader, is_rewritten: bool) -> Items:
        def news(position: int, row: Row) -> list[Step | Usage]:
            self._position, self.time, self._found = position, row.get("timestamp"), []
            read(row, self)
            return self._found

        def checkpoint(last: int) -> Checkpoint:
            calls = (row for _, positions in self._open_calls.values() for row in positions)
            needed = sorted({*self.headers.values(), *calls})
            cursor = {"last": last, "digest": rows.digest(last), "needed": needed}
            return Checkpoint(json.dumps(cursor))

        yield from self._found  # what the host added before any row
        saved = leading_object(self._cursor)
        last = integer(saved, "last")
        if last is None or last < 0 or rows.digest(last) != text(saved, "digest"):
            last = -1
        for position in (n for n in items(saved, "needed") if type(n) is int and 0 <= n <= last):
            found = news(position, rows.at(position))
            if is_rewritten:
                yield from found
        for number, (position, row) in enumerate(rows.after(last), 1):
            yield from news(position, row)
            last = position
            if number % ROWS_A_CHECKPOINT == 0:
                yield checkpoint(last)
        yield checkpoint(last)


def read_transcript(host: str, path: Path, cursor: str | None = None) -> Items:
    """Everything after `cursor`, then a checkpoint. Text is not redacted yet.

    A file that was replaced or truncated is read from its start, and forks copy their parents, so
    a key can come again: a repeated Step is the same step, and a later Usage replaces the earlier.
    """
    try:
        with ExitStack() as files:
            yield from _reader(host).read(Transcript(host_named(host), path, cursor, files))
    except OSError as error:
        raise LessonsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except sqlite3.Error as error:
        raise LessonsError(
            f"Cannot read {path} as a transcript of {host}: {error}. Check the path and --host."
        ) from None


def find_transcripts(host: str, paths: Sequence[Path] = ()) -> list[Path]:
    """The files named, and the transcripts in the folders named or else in the host's own."""
    reader = _reader(host)
    folder = host_folder(*getattr(reader, "TRANSCRIPT_HOME", reader.HOME))
    found = [] if paths else _matching(folder, reader.TRANSCRIPT_PLACES)
    for path in (path.expanduser() for path in paths):
        if path.is_dir():
            names = getattr(reader, "TRANSCRIPT_NAMES", ["*.jsonl"])
            found += _matching(path, [f"**/{name}" for name in names])
        elif path.is_file():
            found.append(path)
        else:
            raise LessonsError(f"{path} is neither a file nor a folder. Check the path.")
    return list(dict.fromkeys(path.resolve() for path in found))


def find_forks(host: str, files: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Each forked session with its parent, for a host whose calls have no ids of their own."""
    if forks := getattr(_reader(host), "forks", None):
        for file in files:
            with suppress(OSError), file.open("rb") as opened:  # `read_transcript` reports that
                pairs = forks(row for _, row in Lines(opened).after(-1))
                yield from ((_storable(id), _storable(of)) for id, of in pairs if id and of)


def _reader(host: str) -> ModuleType:
    if host_named(host) == "cursor":
        raise LessonsError(
            "Cursor's transcripts hold no results and no usage, so there is nothing to harvest. "
            "`lessons install cursor` records its failures as they happen."
        )
    return host_module(host_named(host))


def _files_named(arguments: object) -> tuple[str, ...]:
    """The files in an editing tool's arguments, which name one or hold a patch."""
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    named = [path for key in _FILE_KEYS if (path := text(arguments, key))]
    patched = (path for value in values for path in re.findall(_PATCHED_FILE, text(value)))
    return tuple(map(_storable, named or patched))


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())


def _remember(recent: dict[str, Any], key: str, value: object) -> None:
    recent[key] = value
    if len(recent) > _MAX_REMEMBERED:
        del recent[next(iter(recent))]


def _storable(text: str) -> str:
    """The text, bounded and without the lone surrogates that JSON allows and UTF-8 does not."""
    return shorten(text, _MAX_TEXT).encode(errors="replace").decode()


def _journal_time(value: object) -> str:
    """An ISO time, or seconds since 1970, in the journal's layout. Anything else gives ""."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float):
            return timestamp(datetime.fromtimestamp(value, UTC))
        parsed = datetime.fromisoformat(str(value))
        return timestamp(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))
    return ""
