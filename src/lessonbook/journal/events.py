"""Events: as lines of JSON with any keys, and as the typed values that are read from those.

A new kind is a class here, and a row in docs/formats.md.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

from lessonbook.errors import LessonsError
from lessonbook.records.markdown import without_unrendered
from lessonbook.records.secrets import Gate
from lessonbook.text import composed, one_line, visible

VERSION = 1
MAX_EVENT_BYTES = 64 * 1024
CONFIRMED = "confirmed"
UNRELATED = "unrelated"  # for one failure only, so it is no flag against the record
FLAG_REASONS = ("wrong", "stale", "duplicate")
_EVENT_ID = r"[\w-]{1,64}"
_NOT_FIELDS = ("id", "at", "agent", "once", "times", "first")
_NAMES = ("project", "inherited_from")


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
    kind: str, fields: Mapping[str, Any], gate: Gate, redact: bool
) -> dict[str, Any]:
    """An event's fields once they have passed the gate. A claim's key labels its values."""
    admitted: dict[str, Any] = gate.admit_all(dict(fields), f"this {kind}", redact=redact)
    for name in ("value", "under") if kind == "claim" else ():
        if isinstance(value := admitted.get(name), str):
            key = checked_text(admitted.get("subject"))
            admitted[name] = gate.admit_named(key, value, "this claim", redact=redact)
    return admitted


def checked_text(value: object) -> str:
    """The text that a person would see. Empty for a value of another type."""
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
        if at and type(v) is int and 0 < v < 1000 and re.fullmatch(_EVENT_ID, id, re.ASCII):
            return StoredEvent(id, at, " ".join(visible(agent).split()), visible(kind), fields, v)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        pass
    return None


def upgraded(event: StoredEvent) -> StoredEvent:
    """The event with the fields that it would be recorded with today.

    A journal keeps events for good, and no other function knows of their earlier forms.
    """
    old, new = event.fields, dict[str, Any]()
    is_bare_failure = event.kind == "failure" and "slip" not in old and not old.get("error")
    is_uncut_guess = event.kind == "mistake" and old.get("harvested") and event.subject[:1] != "#"
    if is_bare_failure and old.keys() & {"command", "output"}:  # a folded one has neither
        from lessonbook.failures.reading import error_lines, read_failure

        output = checked_text(old.get("output"))
        failure, error = read_failure(output), read_failure(error_lines(output)).line
        new = {"error": one_line(error, 500), "key": failure.key, "slip": failure.is_slip}
        new["shown"] = [old["lesson"]] if "lesson" in old else []
    elif is_uncut_guess:
        from lessonbook.failures.reading import error_lines

        # It holds a whole output, and is named after the last line even if that is no error.
        error = error_lines(checked_text(old.get("error")))
        lesson = old.get("lesson", "") if error else ""
        new = {"subject": f"#{event.id}", "error": error, "lesson": lesson}
    key = checked_text(new.get("key", old.get("key"))) if event.kind == "failure" else ""
    if key and "recurrences" not in old:
        from lessonbook.failures.identity import recurrence_id

        new["recurrences"] = [recurrence_id(checked_text(old.get("project")), key)]
    return event._replace(fields={**old, **new}) if new else event


def _amount(value: Any) -> float:
    return value if type(value) in (int, float) and 0 < value < 1e15 else 0


def _texts(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else []
    return tuple(visible(item) for item in items if isinstance(item, str))


def _counts(value: Any) -> dict[str, int]:
    return {name: int(_amount(n)) for name, n in value.items()} if isinstance(value, dict) else {}


# Anyone who can push can write an event, so a value of the wrong type reads as empty.
_READERS: dict[object, Callable[[Any], object]] = {
    str: checked_text,
    bool: lambda value: value is True,
    float: _amount,
    Sequence[str]: _texts,
    Mapping[str, int]: _counts,
}


@dataclass_transform(kw_only_default=True)
class _Fields:
    """Typed like a dataclass without being one: building a dozen would slow every hook down."""

    def __init__(self, **values: object) -> None:
        vars(self).update(values)


class Event(_Fields):
    kind: ClassVar[str]
    id: str = ""  # the journal sets this, `agent`, and `at` unless it is given
    agent: str = ""
    at: str = ""
    once: str = ""  # events of one kind and agent with the same text here are recorded once
    subject: str = ""  # what it is about, and is looked up by
    project: str = ""  # the journal sets this too, unless it is given
    times: int = 1  # a line of the summary stands for several events, from `first` to `at`
    first: str = ""

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind = kind

    def stored_fields(self) -> dict[str, Any]:
        """The fields that were given, in that order."""
        return {name: value for name, value in vars(self).items() if name not in _NOT_FIELDS}

    @classmethod
    def read(cls, stored: StoredEvent) -> Self:
        types = {"subject": str, "project": str, **cls.__annotations__}
        known = [(name, v) for name, v in upgraded(stored).fields.items() if name in types]
        values: dict[str, Any] = {name: _READERS[types[name]](value) for name, value in known}
        values |= {name: composed(values[name]) for name in _NAMES if name in values}
        return cls(id=stored.id, agent=composed(stored.agent), at=stored.at, **values)


class FeedbackEvent(Event, kind="feedback"):
    """A confirmation or a flag of the record `subject`."""

    version: str = ""  # of the solution
    outcome: str = ""
    note: str = ""
    origin: str = ""  # the id of the search or failure that showed the record
    error: str = ""  # its error line or query, where the fleet shares those
    words: str = ""  # like `version`, but the same after a change of punctuation
    node: str = ""  # that recorded it, as a fold moves it off that node's ref


class FailedFixEvent(Event, kind="failed_fix"):
    """An agent ran a command from the solution of the lesson `subject`, and it failed."""

    version: str = ""  # of the solution; or the `fixed_in` commit, if the failure is back
    start: float = 0  # where the command stands in the solution, so that no text has to leave
    end: float = 0
    origin: str = ""  # the id of the failure


class WordingEvent(Event, kind="wording"):
    """A query for which the record `subject` was right, or was not. Search learns from it."""

    query: str = ""  # only its telling lines
    fits: bool = False
    node: str = ""  # that recorded it
    origin: str = ""  # the id of the search or failure that showed the record


class MistakeEvent(Event, kind="mistake"):
    """A failure and what helped. `subject` is the trigger to warn before."""

    signature: str = ""
    command: str = ""
    error: str = ""
    lesson: str = ""
    solution: str = ""
    type: str = ""
    severity: str = ""
    tags: Sequence[str] = ()
    harvested: bool = False  # an earlier release guessed the fix, so it is only kept


class MemoryEvent(Event, kind="memory"):
    """A memory of the kind `subject`."""

    text: str = ""
    tags: Sequence[str] = ()
    to: str = ""
    task: str = ""
    findings: str = ""
    next: str = ""
    harvested: bool = False  # an earlier release made it from a transcript


class DoneEvent(Event, kind="done"):
    """The handoff `subject` is closed, or the mistake `subject` is taken back."""

    why: str = ""


class ClaimEvent(Event, kind="claim"):
    """An agent's value for the key `subject`."""

    value: str = ""
    certainty: float = 0
    gloss: str = ""
    under: str = ""  # the decided value at the time
    inherited_from: str = ""


class SearchEvent(Event, kind="search"):
    verdict: str = ""
    query: str = ""
    signature: str = ""
    shown: Sequence[str] = ()  # the subjects of its hits


class ServedEvent(Event, kind="served"):
    """The record `subject` was shown to the agent."""

    version: str = ""
    via: str = ""


class FailureEvent(Event, kind="failure"):
    """A command failed in the conversation `subject`."""

    via: str = ""
    command: str = ""
    output: str = ""
    signature: str = ""
    lesson: str = ""  # the subject of the one that matched
    error: str = ""  # the line that names it
    lines: Sequence[str] = ()  # the lines that may name it, which stay on the node
    key: str = ""  # as `Failure.key` has it
    recurrences: Sequence[str] = ()  # the `recurrence_id` of each of its signs
    slip: bool = False
    shown: Sequence[str] = ()  # the subject of the record that the agent was given
    wording: str = ""  # in the summary, a hash in place of `output`
    host: str = ""
    transcript: str = ""  # the path of the host's file on this node, which is never sent


class ConversationEvent(Event, kind="conversation"):
    """The conversation `subject` has started, in a project with lessons for the start.

    A later event of the same conversation gives its totals so far, where the host tells them.
    """

    lessons: Sequence[str] = ()  # the subjects of those that it was given, or was denied
    held_out: bool = False
    hold_out: float = 0  # the setting at the time, which was its chance of being held out
    commands: float = 0
    tokens: float = 0


class SightingEvent(Event, kind="sighting"):
    """A conversation has met the failure whose `recurrence_id` is `subject`."""

    conversation: str = ""
    secondary: bool = False  # another line of the output named the cause better


class RequestEvent(Event, kind="request"):
    """A conversation was asked for a lesson on the failure whose `recurrence_id` is `subject`."""

    conversation: str = ""


class AnswerEvent(Event, kind="answer"):
    """A lesson was written from the failure whose `recurrence_id` is `subject`."""

    lesson: str = ""  # its uid


class IgnoreEvent(Event, kind="ignore"):
    """The failure whose `recurrence_id` is `subject` is not worth a lesson, or is again."""

    why: str = ""  # empty where it undoes an earlier one
    asked: str = ""  # the `recurrence_id` that was named, if `subject` only came with it


class NoticeEvent(Event, kind="notice"):
    """A hook has said something, and its id keeps the hook from saying that again.

    One with a `subject` notes that the host has compacted that conversation.
    """


class UsageEvent(Event, kind="usage"):
    """What the totals of the session `subject` have grown by."""

    host: str = ""
    input: float = 0
    cache_read: float = 0
    cache_write: float = 0
    output: float = 0
    calls: float = 0
    commands: float = 0
    successes: float = 0
    failures: float = 0
    seconds: float = 0
    tools: Mapping[str, int] = {}


class JobEvent(Event, kind="job"):
    """The job `subject`, harvest or curate, has run. So a report notices when it stops."""

    @classmethod
    def once_a_day(cls, job: str) -> Self:
        return cls(subject=job, project="", once=f"{job} {timestamp()[:10]}")


class HeardEvent(Event, kind="heard"):
    """Only in the summary: the last event of the node `subject`, or its last run of `job`."""

    job: str = ""


class VerifyEvent(Event, kind="verify"):
    """The verification of the lesson `subject` was run."""

    version: str = ""
    passed: bool = False
    ci: bool = False


E = TypeVar("E", bound=Event)
_TYPES = {each.kind: each for each in Event.__subclasses__()}


def typed(stored: StoredEvent) -> Event:
    """The event as the class of its kind. An unknown kind gives a plain Event."""
    return _TYPES.get(stored.kind, Event).read(stored)
