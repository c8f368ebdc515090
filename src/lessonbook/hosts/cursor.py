"""Cursor. Its transcripts hold neither results nor usage, so there is no reader for them."""

from typing import TYPE_CHECKING

from lessonbook.hosts import moments
from lessonbook.hosts.fields import field, integer, items, leading_object, text
from lessonbook.hosts.moments import Moment, Outcome, Place, exited

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup

HOME = ("HOME", "", ".cursor")
PROJECT_FOLDER = ".cursor"

reply = moments.reply_under("additional_context")
deny = moments.denial_under("user_message", permission="deny")  # the model gets this message


def set_up(setup: "Setup") -> None:
    hook = {"command": setup.shell_line, "timeout": moments.TIMEOUT_SECONDS}
    for_shell = hook | {"matcher": "Shell"}
    hooks = [
        *setup.hooks(hook, "sessionStart", "preCompact"),
        *setup.hooks(for_shell, "preToolUse", "postToolUse", "postToolUseFailure"),
        *setup.hooks(hook, "sessionEnd"),
    ]
    server = setup.server("mcpServers", defaults=setup.tokens_by_name("${env:NAME}"))
    setup.add(setup.folder / "mcp.json", "JSONC", [server])
    setup.add(setup.folder / "hooks.json", "JSONC", hooks, required={"version": 1})


def moment(payload: object) -> Moment | None:
    folder = text(payload, "cwd") or text(next(iter(items(payload, "workspace_roots")), ""))
    place, event = Place(text(payload, "conversation_id"), folder), text(payload, "hook_event_name")
    if event == "sessionStart":
        return Moment("start", place)
    if event == "preCompact":
        return Moment("compact", place)
    if event == "sessionEnd":
        return Moment("end", place)
    if text(payload, "tool_name") != "Shell" or field(payload, "is_interrupt"):
        return None
    command = text(payload, "tool_input", "command")
    if event == "preToolUse":
        return Moment("before", place, command, warns_late=True)
    if event == "postToolUse":
        result = leading_object(field(payload, "tool_output"))
        output = text(result, "output") or f"{text(result, 'stdout')}\n{text(result, 'stderr')}"
        outcome = exited(output, integer(result, "exitCode"))
    elif event == "postToolUseFailure" and text(payload, "failure_type") != "permission_denied":
        outcome = Outcome(text(payload, "error_message"), None, True)
    else:
        return None
    return Moment("after", place, command, outcome, warns_late=True)
