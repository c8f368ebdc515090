"""What our OpenClaw plugin sends: `{hook, event, ctx}`, a callback's name and its arguments."""

import json

from lessonbook.hosts.fields import field, items, text
from lessonbook.hosts.moments import After, End, Moment, Place, Start
from lessonbook.hosts.openclaw import SHELL_TOOL, shell_outcome

_END_SECONDS = 2  # when the gateway shuts down


def moment(payload: object) -> Moment | None:
    session = text(payload, "ctx", "sessionId") or text(payload, "ctx", "sessionKey")
    hook, event = text(payload, "hook"), field(payload, "event")
    folder = text(event, "result", "details", "cwd") or text(payload, "ctx", "workspaceDir")
    place = Place(session, folder)
    if hook == "before_prompt_build":
        return Start(place)
    if hook == "session_end":
        return End(place, _END_SECONDS)
    if hook not in ("middleware", "after_tool_call") or text(event, "toolName") != SHELL_TOOL:
        return None
    command = text(event, "args", "command") or text(event, "params", "command")
    return After(place, command, shell_outcome(field(event, "result")), preflight=True)


def reply(payload: object, context: str) -> str:
    """What the callback returns to OpenClaw."""
    if text(payload, "hook") == "before_prompt_build":
        return json.dumps({"prependContext": context})
    result = field(payload, "event", "result")
    result = result if isinstance(result, dict) else {}
    content = [*items(result, "content"), {"type": "text", "text": context}]
    return json.dumps({"result": {**result, "content": content}})
