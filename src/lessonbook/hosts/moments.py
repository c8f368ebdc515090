"""The moments at which a hook has something to do, whichever host reports them."""

import json
from typing import NamedTuple

from lessonbook.hosts.fields import Outcome, text

END_SECONDS = 15  # the time-out that is installed for a session's end, where a host allows it


class Place(NamedTuple):
    conversation: str
    folder: str  # where the agent works; empty if the host does not say
    subagent: str = ""


class Start(NamedTuple):
    place: Place
    compacted: bool = False  # the conversation goes on, but the model has lost most of it


class Before(NamedTuple):
    place: Place
    command: str


class After(NamedTuple):
    place: Place
    command: str
    outcome: Outcome
    preflight: bool = False  # the host had no way to pass on a warning before the command


class End(NamedTuple):
    """The session, or a turn that may be its last, is over. Nothing is said; the rest is sent."""

    place: Place
    seconds: float  # how long the host waits for this hook


Moment = Start | Before | After | End


def additional_context(payload: object, context: str) -> str:
    """The reply of Claude Code, which Codex and Gemini share. It holds no permission decision."""
    output = {"hookEventName": text(payload, "hook_event_name"), "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output})


def start_of(payload: object) -> Start | None:
    """A session's or a sub-agent's start, as Claude Code and Codex report it."""
    event, place = text(payload, "hook_event_name"), place_of(payload)
    if event == "SessionStart":
        return Start(place, compacted=text(payload, "source") == "compact")
    return Start(place) if event == "SubagentStart" and place.subagent else None


def place_of(payload: object) -> Place:
    """In the keys of Claude Code, which Codex, Gemini and Hermes share."""
    return Place(text(payload, "session_id"), text(payload, "cwd"), text(payload, "agent_id"))
