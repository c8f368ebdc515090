"""The payloads of Hermes' shell hooks, which our plugin sends too."""

import json

from lessonbook.hosts.fields import field, text
from lessonbook.hosts.hermes import SHELL_TOOL, shell_outcome
from lessonbook.hosts.moments import After, Moment, Start


def moment(payload: object) -> Moment | None:
    conversation, event = text(payload, "session_id"), text(payload, "hook_event_name")
    if event == "pre_llm_call" and field(payload, "extra", "is_first_turn"):
        return Start(conversation)
    if event != "post_tool_call" or text(payload, "tool_name") != SHELL_TOOL:
        return None
    outcome = shell_outcome(field(payload, "extra", "result"))
    command = text(payload, "tool_input", "command")
    return After(conversation, command, outcome, preflight=True) if outcome else None


def reply(payload: object, context: str) -> str:
    return json.dumps({"context": context})
