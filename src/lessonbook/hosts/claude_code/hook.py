"""Claude Code's hook payloads."""

from lessonbook.hosts.claude_code import SHELL_TOOL, failure, success
from lessonbook.hosts.fields import field, text
from lessonbook.hosts.moments import After, Before, Moment, Start, additional_context

reply = additional_context


def moment(payload: object) -> Moment | None:
    if field(payload, "cursor_version"):
        return None  # Cursor also runs Claude Code's hooks, and has its own
    # A subagent does not see what its parent was told.
    conversation = "/".join(filter(None, (text(payload, "session_id"), text(payload, "agent_id"))))
    event, command = text(payload, "hook_event_name"), text(payload, "tool_input", "command")
    if event == "SessionStart":
        return Start(conversation)
    if text(payload, "tool_name") != SHELL_TOOL or field(payload, "is_interrupt"):
        return None
    if event == "PreToolUse":
        return Before(conversation, command)
    if event == "PostToolUse":
        response = field(payload, "tool_response")
        return After(conversation, command, success(text(response, "stdout"), response))
    if event == "PostToolUseFailure" and (outcome := failure(text(payload, "error"))):
        return After(conversation, command, outcome)
    return None
