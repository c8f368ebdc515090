"""Claude Code's hook payloads, and those of the hosts that read its settings."""

import os
import re

from lessonbook.hosts.claude_code import SHELL_TOOLS, failure, success
from lessonbook.hosts.fields import content_text, end_of_file, exited, field, items, rows_with, text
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
from lessonbook.hosts.senders import other_sender

_PLUGIN_END_SECONDS = 1.5  # a time-out raises this in the settings, but not in a plugin
_OUTPUT_BYTES = 100_000
_FAILED_TASK = (
    r"(?s)\s*<task-notification>\s*<task-id>(?P<task>\w+)</task-id>"
    r"\s*<tool-use-id>(?P<call>[^<]+)</tool-use-id>"
    r"\s*<output-file>(?P<file>[^<]+/tasks/(?P=task)\.output)</output-file>"
    r"\s*<status>failed</status>\s*<summary>Background command \"(?P<label>.*?)\" "
    r"failed with exit code (?P<code>-?\d{1,10})"
)


def moment(payload: object) -> Moment | None:
    if sender := other_sender(payload, "claude_code"):
        found: Moment | None = sender.moment(payload)
        return found
    place, event = place_of(payload), text(payload, "hook_event_name")
    if event == "SessionEnd":
        return End(place, _PLUGIN_END_SECONDS if os.getenv("CLAUDE_PLUGIN_ROOT") else END_SECONDS)
    if event == "UserPromptSubmit":
        return _failure_in_background(payload)
    if start := start_of(payload):
        return start
    if text(payload, "tool_name") not in SHELL_TOOLS or field(payload, "is_interrupt"):
        return None
    command = text(payload, "tool_input", "command")
    if event == "PreToolUse":
        return Before(place, command)
    if event == "PostToolUse":
        response = field(payload, "tool_response")
        if not isinstance(response, dict):  # from a sender that we do not know
            return After(place, command, exited(content_text(response), None))
        return After(place, command, success(text(response, "stdout"), response))
    if event == "PostToolUseFailure" and (outcome := failure(text(payload, "error"))):
        return After(place, command, outcome)
    return None


def reply(payload: object, context: str) -> str:
    sender = other_sender(payload, "claude_code")
    return str((sender.reply if sender else additional_context)(payload, context))


def _failure_in_background(payload: object) -> After | None:
    """Such a command fires no tool event when it ends. The model is told in a prompt."""
    prompt = text(payload, "prompt")
    task = "<task-notification>" in prompt and re.match(_FAILED_TASK, prompt)
    if not task:
        return None
    rows = rows_with(text(payload, "transcript_path"), task["call"])
    blocks = (block for row in rows for block in items(row, "message", "content"))
    call = next((block for block in blocks if text(block, "id") == task["call"]), None)
    # The label is the command's description, if it has one.
    command = text(call, "input", "command") or task["label"]
    output = end_of_file(task["file"], _OUTPUT_BYTES).decode(errors="replace")
    return After(place_of(payload), command, exited(output, int(task["code"])))
