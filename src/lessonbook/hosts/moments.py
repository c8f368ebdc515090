"""The three moments at which a hook has something to say, whichever host reports them."""

import json
from typing import NamedTuple

from lessonbook.hosts.fields import Outcome, text


class Start(NamedTuple):
    conversation: str


class Before(NamedTuple):
    conversation: str
    command: str


class After(NamedTuple):
    conversation: str
    command: str
    outcome: Outcome
    preflight: bool = False  # the host had no way to pass on a warning before the command


Moment = Start | Before | After


def additional_context(payload: object, context: str) -> str:
    """The reply of Claude Code, which Codex and Gemini share. It holds no permission decision."""
    output = {"hookEventName": text(payload, "hook_event_name"), "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output})
