"""VS Code's hook payloads. It ignores matchers, and has no event for a failure."""

import re

from lessonbook.hosts.fields import Outcome, content_text, exited, field, text
from lessonbook.hosts.moments import (
    END_SECONDS,
    After,
    Before,
    End,
    Moment,
    additional_context,
    place_of,
    start_of,
)
from lessonbook.hosts.senders import VS_CODE_SHELL_TOOLS

_OTHER_SPELLINGS = {"hookEventName": "hook_event_name", "sessionId": "session_id"}


def moment(payload: dict[str, object]) -> Moment | None:
    payload = _respelled(payload)
    place, event = place_of(payload), text(payload, "hook_event_name")
    if event == "Stop":
        return End(place, END_SECONDS)
    if text(payload, "tool_name") not in VS_CODE_SHELL_TOOLS:
        return start_of(payload)
    command = text(payload, "tool_input", "command")
    if event == "PreToolUse":
        return Before(place, command)
    if event == "PostToolUse":
        return After(place, command, _outcome(content_text(field(payload, "tool_response"))))
    return None


def reply(payload: dict[str, object], context: str) -> str:
    return additional_context(_respelled(payload), context)


def _respelled(payload: dict[str, object]) -> dict[str, object]:
    return {_OTHER_SPELLINGS.get(key, key): value for key, value in payload.items()}


def _outcome(result: str) -> Outcome:
    """The terminal does not always learn an exit code, so a result without one is no success."""
    found = re.search(r"\n*Command exited with code (-?\d{1,10})\s*\Z", result[-100:])
    return exited(result.removesuffix(found[0]), int(found[1])) if found else exited(result, None)
