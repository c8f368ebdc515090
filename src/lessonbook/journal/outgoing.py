"""What may leave a node. It is decided at sending, so it holds for all that still waits.

The node's own copy of an event has marks that are never sent. `place` says where it was recorded,
and `share` is the most that may leave of it, which only ever falls. `unpublished` lists the records
in it that the fleet does not have.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from lessonbook.config import SHARE_LEVELS
from lessonbook.errors import LessonsError
from lessonbook.journal import events
from lessonbook.records.secrets import Gate
from lessonbook.text import one_line, shorten

# A host follows WITH_REMOTE if it is not the corpus's. Any other place is the URL of another
# corpus, which the repository has checked in.
CHECKED_IN, WITH_REMOTE, NO_REMOTE, FOLDER = "checked in", "with remote", "no remote", "folder"
_NAMELESS = "nameless"  # the level outside the fleet's projects
_LEVELS = (SHARE_LEVELS[0], _NAMELESS, *SHARE_LEVELS[1:])
# For each kind, the fields that each level adds. Nothing else is ever sent.
FIELDS: Mapping[str, Mapping[str, str]] = {
    "feedback": {_NAMELESS: "subject version outcome note origin words node", "all": "error"},
    "mistake": {_NAMELESS: "subject signature command error lesson solution type severity tags"},
    "memory": {_NAMELESS: "subject text tags to task findings next"},
    "claim": {_NAMELESS: "subject value certainty gloss under inherited_from"},
    "done": {_NAMELESS: "subject why"},
    "ignore": {_NAMELESS: "subject why asked"},
    "verify": {_NAMELESS: "subject version passed ci"},
    "failure": {
        "counts": "subject via signature lesson key recurrences slip shown wording",
        "all": "command output error host",
    },
    "sighting": {"counts": "subject conversation secondary"},
    "request": {"counts": "subject conversation"},
    "answer": {"counts": "subject lesson"},
    "served": {"counts": "subject version via"},
    "conversation": {"counts": "subject lessons held_out hold_out commands tokens"},
    "failed_fix": {"counts": "subject version start end origin"},
    "job": {"counts": "subject"},
    "search": {"all": "verdict query signature shown"},
    "wording": {"all": "subject query fits origin node"},
    "notice": {"all": "subject"},
    "usage": {
        "all": "subject host input cache_read cache_write output calls commands successes "
        "failures seconds tools"
    },
    "harvested mistake": {"all": "subject harvested command error solution"},
    "harvested memory": {"all": "subject harvested session text tags task findings"},
}
PROJECT_WORK = ("mistake", "memory", "claim")
_NAMING_RECORDS = {
    "failure": ("lesson", "shown"),
    "search": ("shown",),
    "served": ("subject",),
    "feedback": ("subject",),
    "failed_fix": ("subject",),
    "wording": ("subject",),
    "answer": ("lesson",),
    "conversation": ("lessons",),
}
_RANDOM_ID = r"(?:(?:mistake|segment|summary|decision|handoff):)?[0-9a-f]*"
_LONGEST_ERROR = 500
_LONGEST_TEXT = 1000


class Sharing(NamedTuple):
    """What a node may send to one corpus at this moment."""

    level: str
    projects: Sequence[str]  # patterns
    host: str  # of the corpus's remote; empty for a path
    is_published: Callable[[str], bool]  # whether the fleet has the record with a subject

    def covers(self, project: str, place: str) -> bool:
        """Whether a project is one of the fleet's. A pattern with no host means the corpus's."""
        if not place.startswith(WITH_REMOTE):
            return place == CHECKED_IN
        host = place.removeprefix(WITH_REMOTE).strip() or self.host
        names = [f"{host}/{project}", *([project] if self.host in ("", host) else [])]
        return any(fnmatchcase(name, pattern) for name in names for pattern in self.projects)

    def level_of(self, event: events.StoredEvent) -> str:
        """How much of one of the node's own events may leave. With `off`, it stays."""
        level = lowest(self.level, event.fields.get("share", "all"))
        project = events.checked_text(event.fields.get("project"))
        place = event.fields.get("place") or place_by_name(project)
        if event.kind != "job" and not self.covers(project, place):
            is_its_work = event.kind in PROJECT_WORK and place != FOLDER
            is_of_its_lesson = f":{project}:" in event.subject
            level = lowest(level, "off" if is_its_work or is_of_its_lesson else _NAMELESS)
        return level if _allowed(event, level) else "off"

    def marks(self, event: events.StoredEvent) -> dict[str, Any]:
        """The marks that say how an event is sent. There are none if it stays."""
        if (level := self.level_of(event)) == "off":
            return {}
        named = (event.fields.get(name, []) for name in _NAMING_RECORDS.get(event.kind, ()))
        subjects = {each for value in named for each in _as_list(value)}
        unknown = {s for s in subjects if not (re.fullmatch(_RANDOM_ID, s) or self.is_published(s))}
        return {"share": level} | ({"unpublished": sorted(unknown)} if unknown else {})


def place_by_name(project: str) -> str:
    """For a project that is known by name only. Only a remote puts a slash into that."""
    return WITH_REMOTE if "/" in project else FOLDER


def with_marks(line: str, marks: Mapping[str, Any]) -> str:
    return json.dumps(json.loads(line) | dict(marks), ensure_ascii=False, separators=(",", ":"))


def lowest(*levels: str) -> str:
    return min(levels, key=_LEVELS.index)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _allowed(event: events.StoredEvent, level: str) -> list[str]:
    kind = f"harvested {event.kind}" if event.fields.get("harvested") else event.kind
    added = FIELDS.get(kind) or FIELDS.get(event.kind, {})
    return [name for at in added if lowest(at, level) == at for name in added[at].split()]


def as_sent(event: events.StoredEvent, gate: Gate) -> events.StoredEvent:
    """What the fleet gets of an event that has its marks."""
    from lessonbook.failures.identity import project_id, recurrence_id

    level, unpublished = event.fields.get("share", "all"), event.fields.get("unpublished", ())
    masked = events.admitted_fields(event.kind, event.fields, gate, redact=True)
    fields = dict(events.upgraded(event._replace(fields=masked)).fields)
    if level == "all":
        captured = _captured_text(event.kind, fields)
        fields |= {name: gate.without_personal_data(text) for name, text in captured.items()}
    elif event.kind == "failure":
        fields["wording"] = fields.get("signature", "")
    for name in fields.keys() & _NAMING_RECORDS.get(event.kind, ()):
        # The subject of a private draft or source is made of its title.
        sent = [recurrence_id("", s) if s in unpublished else s for s in _as_list(fields[name])]
        fields[name] = sent if isinstance(fields[name], list) else sent[0]
    if level == "counts" and not _allowed(event, "explicit"):
        fields["project"] = project_id(events.checked_text(fields.get("project")))
    allowed = _allowed(event, level) + ([] if level == _NAMELESS else ["project"])
    kept = {name: value for name, value in fields.items() if name in allowed and value != ""}
    return event._replace(agent=gate.redact(event.agent), fields=kept)


def line_to_send(line: str, gate: Gate) -> str:
    """The line as it may leave. Empty if it was damaged on disk, as no node could read it."""
    if not (event := events.parse_event(line)):
        return ""
    sent = as_sent(event, gate)
    with suppress(LessonsError):
        return sent.line()
    with suppress(LessonsError):  # the masks may have taken it over the limit
        cut = {n: shorten(v, _LONGEST_TEXT) for n, v in sent.fields.items() if isinstance(v, str)}
        return sent._replace(fields={**sent.fields, **cut}).line()
    return ""


def _captured_text(kind: str, fields: Mapping[str, Any]) -> dict[str, str]:
    """The fields whose text no author typed for the fleet. Output is cut to its error lines."""
    from lessonbook.failures.reading import error_lines, query_lines

    def text(name: str) -> str:
        return events.checked_text(fields.get(name))

    if kind in ("search", "wording"):
        return {"query": query_lines(text("query"))}
    if kind == "failure":
        error = error_lines(text("error"))
        output = error_lines(text("output"))
        # The node keeps only the ends of a long output, and the error may have stood between.
        is_missing = error and error[:100] not in " ".join(output.split())
        output = "\n".join(filter(None, [output, error])) if is_missing else output
        error = one_line(error, _LONGEST_ERROR)
        return {"command": text("command"), "output": output, "error": error}
    if fields.get("harvested"):
        told = {name: text(name) for name in ("command", "solution", "text", "task", "findings")}
        return told | {"error": error_lines(text("error"))}
    return {"error": text("error")} if kind == "feedback" else {}
