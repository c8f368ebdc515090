"""Reading the summary that old events were folded into. The node keeps its files in SQLite.

A line of it is an event without its texts, which stands for several that were alike.
"""

import hashlib
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from json import dumps

from lessonbook.journal.database import Database
from lessonbook.journal.events import VERSION, E, UsageEvent, days_ago, parse_event, parse_time
from lessonbook.records.secrets import Gate

FLEET, PRIVATE = "fleet", "private"  # the hub's summary, and the one of what stays on this node
BY_DAY = ("served", "search", "failure", "usage", "conversation")
BY_SUBJECT = ("sighting", "request", "notice", "heard")  # hooks look these up
FEWEST_DAYS_OF_DETAIL = 2
MAX_FILE_BYTES = 32 * 1024 * 1024
_MOST_PACKED = 100  # how many times its size a file may unpack to
_MOST_TIMES = 10**9
_SUBJECT_FILES = 64
_GZIP = 31
# Only what the tool saw is folded, so a forged summary cannot remove what an agent said.
COUNTED_KINDS = (*BY_DAY, "sighting", "request", "notice", "job")
IS_FOLDABLE = (
    f"(kind IN {COUNTED_KINDS} OR kind = 'memory' AND subject = 'summary' "
    "AND json_valid(line) AND json_type(line, '$.harvested') = 'true')"
)
FILE_CONTENT = "SELECT content FROM summary WHERE origin = ? AND name = ?"


def file_name(kind: str, at: str, subject: str) -> str:
    if kind in BY_DAY:
        return f"{kind}.{at[:10]}.jsonl.gz"
    number = hashlib.sha256(subject.encode(errors="replace")).digest()[0] % _SUBJECT_FILES
    return f"{kind}.{number:02}.jsonl.gz"


def packed(text: bytes) -> bytes:
    content = zlib.compress(text, wbits=_GZIP)
    return content if len(text) <= _MOST_PACKED * len(content) else zlib.compress(text, 0, _GZIP)


def _unpacked(content: bytes) -> bytes:
    """Empty for a file that is damaged or too large."""
    with suppress(zlib.error):
        reader = zlib.decompressobj(_GZIP)
        text = reader.decompress(content, min(MAX_FILE_BYTES, _MOST_PACKED * len(content)) + 1)
        if reader.eof:
            return text
    return b""


def stored_file(database: Database, origin: str, name: str) -> bytes:
    return database.value(FILE_CONTENT, origin, name) or b""


def events_in(content: bytes, kind: type[E], word: bytes = b"") -> Iterator[E]:
    """The events of one file, from the lines that hold `word`."""
    for line in io.BytesIO(_unpacked(content)):
        row = parse_event(line) if word in line else None
        if row and (row.kind, row.v) == (kind.kind, VERSION):
            event, times = kind.read(row), row.fields.get("times")
            event.times = times if type(times) is int and 0 < times < _MOST_TIMES else 1
            event.first = parse_time(row.fields.get("first")) or row.at
            yield event


class Summary:
    def __init__(self, database: Database, gate: Callable[[], Gate], origin: str | None) -> None:
        """Without `origin`, it reads both the fleet's summary and the private one."""
        self._database, self._gate, self._origin = database, gate, origin

    def events(
        self,
        kind: type[E],
        *,
        subject: str | None = None,
        since: str = "",
        until: str = "~",
        starting: str = "",
    ) -> Iterator[E]:
        """Folded events, in no order. To save time, `starting` skips lines with no such text."""
        if kind.kind not in (*BY_DAY, *BY_SUBJECT) or since > days_ago(FEWEST_DAYS_OF_DETAIL):
            return
        first, last = f"{kind.kind}.", f"{kind.kind}.~"
        if kind.kind in BY_DAY:
            first, last = first + since[:10], f"{first}{until[:10]}~"
        elif subject is not None:
            first = last = file_name(kind.kind, "", subject)
        where = "name BETWEEN ? AND ? AND origin = coalesce(?, origin)"
        query = f"SELECT origin, name FROM summary WHERE {where} ORDER BY name"
        files = self._database.rows(query, first, last, self._origin)
        if not files:
            return
        word, gate = dumps(subject or starting)[:-1].encode(), self._gate()
        masked = lru_cache(4096)(lambda text: gate.redact(text.encode(errors="replace").decode()))
        for file in files:
            for event in events_in(stored_file(self._database, *file), kind, word):
                if since <= event.at <= until and subject in (None, event.subject):
                    # Anyone who can push can write a summary, so the names in it pass the gate.
                    event.agent, event.project = masked(event.agent), masked(event.project)
                    if isinstance(event, UsageEvent):
                        event.tools = {masked(name): uses for name, uses in event.tools.items()}
                    yield event
