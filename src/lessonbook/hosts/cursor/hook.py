"""Cursor's hook payloads. A warning comes with the result, so `preToolUse` gets no answer."""

import json

from lessonbook.hosts.fields import Outcome, exited, field, integer, items, leading_object, text
from lessonbook.hosts.moments import END_SECONDS, After, End, Moment, Place, Start


def moment(payload: object) -> Moment | None:
    folder = text(payload, "cwd") or text(next(iter(items(payload, "workspace_roots")), ""))
    place, event = Place(text(payload, "conversation_id"), folder), text(payload, "hook_event_name")
    if event == "sessionStart":
        return Start(place)
    if event == "sessionEnd":
        return End(place, END_SECONDS)
    if text(payload, "tool_name") != "Shell" or field(payload, "is_interrupt"):
        return None
    if event == "postToolUse":
        result = leading_object(field(payload, "tool_output"))
        output = text(result, "output") or f"{text(result, 'stdout')}\n{text(result, 'stderr')}"
        outcome = exited(output, integer(result, "exitCode"))
    elif event == "postToolUseFailure" and text(payload, "failure_type") != "permission_denied":
        outcome = Outcome(text(payload, "error_message"), None, True)
    else:
        return None
    return After(place, text(payload, "tool_input", "command"), outcome, preflight=True)


def reply(payload: object, context: str) -> str:
    return json.dumps({"additional_context": context})
