"""An event as it is stored and exchanged: a line of JSON, of any kind and with any keys."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.records.markdown import without_unrendered
from lessonbook.records.secrets import Gate
from lessonbook.text import visible

VERSION = 1
MAX_EVENT_BYTES = 64 * 1024
EVENT_ID = r"[\w-]{1,64}"


class StoredEvent(NamedTuple):
    id: str
    at: str  # UTC, in one layout, so that text order is time order
    agent: str
    kind: str
    fields: Mapping[str, Any]
    v: int = VERSION

    @property
    def subject(self) -> str:
        return checked_text(self.fields.get("subject"))

    def line(self) -> str:
        head = {"v": self.v, "id": self.id, "at": self.at, "agent": self.agent, "kind": self.kind}
        whole = head | dict(self.fields)
        try:
            text = json.dumps(whole, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        except ValueError:  # SQLite could not query such a line
            raise LessonsError("An event cannot hold NaN or infinity. Give a number.") from None
        encoded = text.encode(errors="replace")
        if len(encoded) > MAX_EVENT_BYTES:
            raise LessonsError(
                "That is over the limit of 64 KiB an event, so nothing was recorded. "
                "Shorten it, or write it as a lesson."
            )
        return encoded.decode()


def admitted_fields(
    kind: str, fields: Mapping[str, Any], gate: Gate, *, redact: bool
) -> dict[str, Any]:
    """An event's fields once they have passed the gate. A claim's key labels its values."""
    admitted: dict[str, Any] = gate.admit_all(dict(fields), f"this {kind}", redact=redact)
    for name in ("value", "under") if kind == "claim" else ():
        if isinstance(value := admitted.get(name), str):
            key = checked_text(admitted.get("subject"))
            admitted[name] = gate.admit_named(key, value, "this claim", redact=redact)
    return admitted


def checked_text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    is_plain = value.isascii() and value.isalnum()  # most are hashes
    return value if is_plain else without_unrendered(visible(value))


def timestamp(moment: datetime | None = None) -> str:
    utc = (moment or datetime.now(UTC)).astimezone(UTC)
    return utc.isoformat(timespec="microseconds").replace("+00:00", "Z")


def days_ago(days: float) -> str:
    return timestamp(datetime.now(UTC) - timedelta(days=min(days, 100_000)))


def parse_time(value: Any) -> str | None:
    try:
        moment = datetime.fromisoformat(value)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, TypeError, OverflowError):
        return None


def parse_event(line: bytes | str) -> StoredEvent | None:
    """The event on a line, or None if the line is damaged."""
    try:
        fields = json.loads(line)
        v, id, at, agent, kind = (fields.pop(key) for key in ("v", "id", "at", "agent", "kind"))
        at = parse_time(at)
        if at and type(v) is int and 0 < v < 1000 and re.fullmatch(EVENT_ID, id, re.ASCII):
            return StoredEvent(id, at, " ".join(visible(agent).split()), visible(kind), fields, v)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        pass
    return None
