"""Codex's hook payloads. They do not say how a command ended, but its transcript does."""

from lessonbook.hosts.codex import END_SECONDS
from lessonbook.hosts.fields import exited, field, integer, rows_with, text
from lessonbook.hosts.moments import (
    After,
    Before,
    End,
    Moment,
    additional_context,
    place_of,
    start_of,
)

reply = additional_context


def moment(payload: object) -> Moment | None:
    place = place_of(payload)
    event, command = text(payload, "hook_event_name"), text(payload, "tool_input", "command")
    if event == "SessionEnd":
        return End(place, END_SECONDS)
    if start := start_of(payload):
        return start
    if text(payload, "tool_name") != "Bash":
        return None
    if event == "PreToolUse":
        return Before(place, command)
    if event == "PostToolUse":
        code = _exit_code(text(payload, "transcript_path"), text(payload, "tool_use_id"))
        return After(place, command, exited(text(payload, "tool_response"), code))
    return None


def _exit_code(transcript: str, call: str) -> int | None:
    for row in rows_with(transcript, call):
        item = field(row, "payload", "item")
        if text(item, "type") == "CommandExecution" and text(item, "id") == call:
            return integer(item, "exit_code")
    return None
