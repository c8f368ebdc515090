"""Adding events to the files of a summary: which of them are alike, and what is kept of them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.journal import summary
from lessonbook.journal.events import Event, FailureEvent, SearchEvent, UsageEvent, typed
from lessonbook.journal.incidents import is_miss, key_and_slip, wording_of
from lessonbook.journal.stored import VERSION

_AMOUNTS = tuple(name for name, kind in UsageEvent.__annotations__.items() if kind is float)
_ALIKE_IN = {
    "served": ("subject", "version", "via"),
    "usage": ("subject",),
    "sighting": ("subject", "conversation"),
    "request": ("subject", "conversation"),
    "notice": ("subject",),
    "heard": ("subject", "job"),
}
_SIGHTINGS_A_FAILURE = 10  # as many as a hook reads
_LINES_A_SUBJECT_FILE = 10_000  # the newest, so that a hook never reads much


@dataclass(slots=True)
class _Line:
    id: str  # of the first event
    first: str
    last: str
    times: int = 0
    amounts: dict[str, float] = field(default_factory=dict)
    tools: dict[str, int] = field(default_factory=dict)


_Key = tuple[str, str, tuple[tuple[str, Any], ...], str]  # kind, agent, fields, and a time or none


class Tallies:
    """`read_file` gives a file of the summary so far. Events should come day by day."""

    def __init__(self, read_file: Callable[[str], bytes]) -> None:
        self._read_file = read_file
        self._open: dict[str, dict[_Key, _Line]] = {}
        self._written: dict[str, bytes] = {}
        self._day = ""

    def add(self, event: Event) -> None:
        if event.kind == "job" or (event.kind == "notice" and not event.subject):
            return  # `heard` has the one, and the other only kept a hook from repeating itself
        if event.kind in summary.BY_DAY and event.at[:10] != self._day:
            self._day = event.at[:10]
            self._close([name for name in self._open if name.startswith(summary.BY_DAY)])
        name = summary.file_name(event.kind, event.at, event.subject)
        if name not in self._open:
            self._open[name] = {}
            content = self._written.get(name) or self._read_file(name)
            for row in summary.lines_of(content, event.kind):
                earlier = typed(row)
                earlier.times, earlier.first = summary.times_and_first(row)
                _count(self._open[name], earlier)
        _count(self._open[name], event)

    def files(self) -> dict[str, bytes]:
        """Those that have changed."""
        self._close(list(self._open))
        return {name: new for name, new in self._written.items() if new != self._read_file(name)}

    def _close(self, names: Iterable[str]) -> None:
        for name in names:
            lines = sorted(self._open.pop(name).items(), key=lambda each: each[1].last)
            if name.startswith(summary.BY_SUBJECT):
                lines = _newest(lines)
            text = "".join(_as_json(*each) for each in lines).encode()
            if len(text) > summary.MAX_FILE_BYTES:
                raise LessonsError(f"The summary's file {name} would be larger than a node reads.")
            self._written[name] = summary.packed(text)


def _count(lines: dict[_Key, _Line], event: Event) -> None:
    fields = tuple((name, value) for name, value in _lasting_fields(event).items() if value)
    key = (event.kind, event.agent, fields, event.at * (event.kind in ("request", "notice")))
    first = event.first or event.at
    line = lines.setdefault(key, _Line(event.id, first, event.at))
    line.first, line.id = min((line.first, line.id), (first, event.id))
    line.last, line.times = max(line.last, event.at), line.times + event.times
    if isinstance(event, UsageEvent):
        for name in _AMOUNTS:
            line.amounts[name] = round(line.amounts.get(name, 0) + getattr(event, name), 6)
        line.tools = dict(Counter(line.tools) + Counter(event.tools))


def _lasting_fields(event: Event) -> dict[str, Any]:
    """Hashes and names only: a summary holds no text that might have to be purged."""
    if isinstance(event, SearchEvent):
        return {"verdict": event.verdict, "signature": event.signature * is_miss(event)}
    if isinstance(event, FailureEvent):
        key, is_slip = key_and_slip(event)
        return {
            "subject": event.subject or event.id,
            "project": event.project,
            "key": key,
            "slip": is_slip,
            "lesson": event.lesson,
            "wording": wording_of(event),
            "signature": event.signature * is_miss(event),
        }
    return {name: getattr(event, name) for name in _ALIKE_IN[event.kind]}


def _newest(oldest_first: list[tuple[_Key, _Line]]) -> list[tuple[_Key, _Line]]:
    seen, kept = Counter[str](), []
    for key, line in reversed(oldest_first):
        subject = dict(key[2]).get("subject", "")
        seen[subject] += 1
        if key[0] != "sighting" or seen[subject] <= _SIGHTINGS_A_FAILURE:
            kept.append((key, line))
    return kept[:_LINES_A_SUBJECT_FILE][::-1]


def _as_json(key: _Key, line: _Line) -> str:
    kind, agent, fields, _ = key
    id = line.id if kind == "failure" else "-"  # curate lists failures as its evidence
    whole = {"v": VERSION, "id": id, "at": line.last, "agent": agent, "kind": kind, **dict(fields)}
    if line.times > 1 and kind in summary.BY_DAY:
        whole |= {"times": line.times, "first": line.first}
    whole |= {name: n for name, n in {**line.amounts, "tools": line.tools}.items() if n}
    return json.dumps(whole, separators=(",", ":")) + "\n"
