"""Feeds rows to a host's reader, and stops and resumes anywhere.

A cursor names the last row read, a digest that shows whether it is still the same row, and the
earlier rows that the reader depends on: headers, and calls that have no result yet. Resuming feeds
those again, so no state has to be serialised and no command ends up in a cursor.
"""

import json
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from lessonbook.hosts.fields import integer, items, leading_object, text
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Step, Usage, storable

ROWS_A_CHECKPOINT = 5000
_MAX_REMEMBERED = 1000
Row = dict[str, Any]
Value = TypeVar("Value")


class Rows(Protocol):
    def after(self, position: int) -> Iterator[tuple[int, Row]]:
        """The rows that follow, each with its position; all of them for -1."""

    def at(self, position: int) -> Row: ...

    def digest(self, position: int) -> str: ...


class Reader(ABC):
    """Turns one host's rows into steps and usage."""

    rereads_results = False  # the host writes a result into its call's row

    def __init__(self) -> None:
        self.position = -1
        self._headers: dict[str, int] = {}
        self._open_calls: OrderedDict[str, tuple[Call, tuple[int, ...]]] = OrderedDict()

    @abstractmethod
    def read(self, row: Row) -> Iterator[Step | Usage]: ...

    def keep_header(self, name: str) -> None:
        self._headers[name] = self.position

    def open_call(self, id: str, call: Call) -> None:
        bounded = replace(call, command=storable(call.command))
        remember(self._open_calls, id, (bounded, (self.position,)))

    def extend_call(self, id: str) -> None:
        """This row, too, is needed to understand the call's result."""
        if id in self._open_calls:
            call, positions = self._open_calls[id]
            self._open_calls[id] = call, (positions[0], self.position)

    def close_call(self, id: str) -> Call | None:
        return self._open_calls.pop(id)[0] if id in self._open_calls else None

    def needed_rows(self) -> list[int]:
        calls = (row for _, rows in self._open_calls.values() for row in rows)
        return sorted({*self._headers.values(), *calls})


def remember(recent: OrderedDict[str, Value], key: str, value: Value) -> None:
    recent[key] = value
    if len(recent) > _MAX_REMEMBERED:
        recent.popitem(last=False)


def stream(rows: Rows, reader: Reader, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    recent: OrderedDict[str, object] = OrderedDict()

    def news(position: int, row: Row) -> list[Step | Usage]:
        reader.position = position
        found = []
        for item in reader.read(row):
            key = f"{type(item).__name__}:{item.key}"
            # A step is yielded once, and a usage again whenever its counts change.
            version = replace(item, at="") if isinstance(item, Usage) else True
            if recent.get(key) != version:
                remember(recent, key, version)
                found.append(item)
        return found

    def checkpoint() -> Checkpoint:
        saved = {"last": last, "digest": rows.digest(last), "needed": reader.needed_rows()}
        return Checkpoint(json.dumps(saved))

    last, needed = _resume(rows, cursor)
    for position in needed:
        found = news(position, rows.at(position))
        yield from found if reader.rereads_results else ()
    for number, (position, row) in enumerate(rows.after(last), 1):
        yield from news(position, row)
        last = position
        if number % ROWS_A_CHECKPOINT == 0:
            yield checkpoint()
    yield checkpoint()


def _resume(rows: Rows, cursor: str | None) -> tuple[int, list[int]]:
    saved = leading_object(cursor)
    last = integer(saved, "last")
    if last is None or last < 0 or rows.digest(last) != text(saved, "digest"):
        return -1, []
    return last, [row for row in items(saved, "needed") if type(row) is int and 0 <= row <= last]
