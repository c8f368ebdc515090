"""Claude Code's hook payloads."""

from lessonbook.hosts.claude_code import SHELL_TOOL, failure, success
from lessonbook.hosts.fields import field, text
from lessonbook.hosts.moments import After, Before, Moment, Start, additional_context, place_of

reply = additional_context


def moment(payload: object) -> Moment | None:
    if field(payload, "cursor_version"):
        return None  # Cursor also runs Claude Code's hooks, and has its own
    place = place_of(payload)
    event, command = text(payload, "hook_event_name"), text(payload, "tool_input", "command")
    if event == "SessionStart":
        return Start(place, compacted=text(payload, "source") == "compact")
    if text(payload, "tool_name") != SHELL_TOOL or field(payload, "is_interrupt"):
        return None
    if event == "PreToolUse":
        return Before(place, command)
    if event == "PostToolUse":
        response = field(payload, "tool_response")
        return After(place, command, success(text(response, "stdout"), response))
    if event == "PostToolUseFailure" and (outcome := failure(text(payload, "error"))):
        return After(place, command, outcome)
    return None
