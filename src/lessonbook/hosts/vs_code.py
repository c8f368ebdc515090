"""VS Code. It runs Claude Code's and Copilot's hooks, and has no installation of its own.

It ignores matchers, and has no event for a failure.
"""

import re

from lessonbook.hosts import VS_CODE_SHELL_TOOLS, moments
from lessonbook.hosts.fields import content_text, field, text
from lessonbook.hosts.moments import Moment, exited, place_of

_OTHER_SPELLINGS = {"hookEventName": "hook_event_name", "sessionId": "session_id"}

deny = moments.denial


def moment(payload: dict[str, object]) -> Moment | None:
    payload = _respelled(payload)
    place, event = place_of(payload), text(payload, "hook_event_name")
    if event == "PreCompact":
        return Moment("compact", place)
    if event == "Stop":
        return Moment("end", place, seconds=moments.TURN_END_SECONDS)
    if text(payload, "tool_name") not in VS_CODE_SHELL_TOOLS:
        return moments.start_of(payload)
    command = text(payload, "tool_input", "command")
    if event == "PreToolUse":
        return Moment("before", place, command)
    if event != "PostToolUse":
        return None
    # What a hook said before the command is put after the exit code.
    result = content_text(field(payload, "tool_response")).partition("<PreToolUse-context>")[0]
    # The terminal does not always learn an exit code, so a result without one is no success.
    if found := re.search(r"\n*Command exited with code (-?\d{1,10})\s*\Z", result[-100:]):
        return Moment("after", place, command, exited(result.removesuffix(found[0]), int(found[1])))
    return Moment("after", place, command, exited(result, None))


def reply(payload: dict[str, object], context: str) -> str:
    return moments.additional_context(_respelled(payload), context)


def _respelled(payload: dict[str, object]) -> dict[str, object]:
    respelled = {_OTHER_SPELLINGS.get(key, key): value for key, value in payload.items()}
    return respelled | {"transcript_path": ""}  # we have no reader for its transcripts
