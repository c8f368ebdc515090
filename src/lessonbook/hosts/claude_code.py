"""Claude Code. It writes a JSON Lines transcript for each session and each sub-agent."""

import os
import re
from typing import TYPE_CHECKING

from lessonbook.hosts import fields, host_folder, moments
from lessonbook.hosts.fields import content_text, count, field, items, text
from lessonbook.hosts.moments import Moment, Outcome, exited, place_of

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("CLAUDE_CONFIG_DIR", ".claude")
PROJECT_FOLDER = ".claude"
TRANSCRIPT_PLACES = ("projects/**/*.jsonl",)
SHELL_TOOLS = ("Bash", "PowerShell")
_TOKENS = ("input", "cache_read_input", "cache_creation_input", "output")
_PLUGIN_END_SECONDS = 1.5  # a time-out raises this in the settings, but not in a plugin
# Claude Code keeps an output's first 30,000 characters, and for a failure cuts those to 10,000.
_LARGEST_CUT = 20_000
_FAILED_TASK = (
    r"(?s)\s*<task-notification>\s*<task-id>(?P<task>\w+)</task-id>"
    r"\s*<tool-use-id>(?P<call>[^<]+)</tool-use-id>"
    r"\s*<output-file>(?P<file>[^<]+/tasks/(?P=task)\.output)</output-file>"
    r"\s*<status>failed</status>\s*<summary>Background command \"(?P<label>.*?)\" "
    r"failed with exit code (?P<code>-?\d{1,10})"
)

reply, deny = moments.additional_context, moments.denial


def set_up(setup: "Setup") -> None:
    servers = host_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    if setup.project:
        servers = setup.project / ".mcp.json"
        setup.notes.append("Claude Code asks each user once to approve the server.")
    hooks = [
        *setup.hook_groups("SessionStart", "SubagentStart"),
        *setup.hook_groups("PreToolUse", "PostToolUse", "PostToolUseFailure", tools=SHELL_TOOLS),
        *setup.hook_groups("UserPromptSubmit", "SessionEnd"),
    ]
    setup.add(servers, "JSON", [setup.server("mcpServers", type="stdio")])
    setup.add(setup.folder / "settings.json", "JSON", hooks)


def moment(payload: object) -> Moment | None:
    place, event = place_of(payload), text(payload, "hook_event_name")
    if event == "SessionEnd":
        limit = _PLUGIN_END_SECONDS if os.getenv("CLAUDE_PLUGIN_ROOT") else moments.TIMEOUT_SECONDS
        return Moment("end", place, seconds=limit)
    if event == "UserPromptSubmit":
        return _failure_in_background(payload)
    if text(payload, "tool_name") not in SHELL_TOOLS or field(payload, "is_interrupt"):
        return moments.start_of(payload)
    command, response = text(payload, "tool_input", "command"), field(payload, "tool_response")
    if event == "PreToolUse":
        return Moment("before", place, command)
    if event == "PostToolUse":
        if not isinstance(response, dict):  # from a sender that we do not know
            return Moment("after", place, command, exited(content_text(response), None))
        # Of a long output the payload holds only the start, and names a file with all of it.
        saved = fields.text_in(text(response, "persistedOutputPath"), fields.OUTPUT_BYTES)
        outcome = _success(saved or text(response, "stdout"), response)
        return Moment("after", place, command, outcome)
    if event == "PostToolUseFailure" and (failure := _failure(text(payload, "error"))):
        return Moment("after", place, command, failure)
    return moments.start_of(payload)


def read(transcript: "Transcript") -> "Items":
    return transcript.read_lines("Claude Code", _is_own, _read_row)


def _failure(error: str) -> Outcome | None:
    """None for an error without an exit code, which is a denial or an invalid call."""
    if not (found := re.match(r"Exit code (-?\d{1,10})\n?", error)):
        return None
    cuts = map(int, re.findall(r"\[(\d{1,9}) characters truncated\]", error))
    is_cut = any(cut >= _LARGEST_CUT for cut in cuts)
    return exited(error[found.end() :], int(found[1]))._replace(is_cut=is_cut)


def _success(output: str, response: object) -> Outcome:
    unfinished = field(response, "interrupted") or field(response, "backgroundTaskId")
    return exited(output, None if unfinished else 0)


def _failure_in_background(payload: object) -> Moment | None:
    """A command in the background fires no tool event when it ends. A prompt tells the model."""
    prompt = text(payload, "prompt")
    task = "<task-notification>" in prompt and re.match(_FAILED_TASK, prompt)
    if not task:
        return None
    rows = fields.rows_with(text(payload, "transcript_path"), task["call"])
    blocks = (block for row in rows for block in items(row, "message", "content"))
    call = next((block for block in blocks if text(block, "id") == task["call"]), None)
    # The label is the command's description, if it has one.
    command = text(call, "input", "command") or task["label"]
    output = fields.text_in(task["file"], fields.OUTPUT_BYTES)
    return Moment("after", place_of(payload), command, exited(output, int(task["code"])))


def _is_own(row: object) -> bool:
    kind = text(row, "type")
    return kind in ("summary", "file-history-snapshot") or bool(kind and text(row, "sessionId"))


def _read_row(row: object, transcript: "Transcript") -> None:
    if text(row, "type") not in ("assistant", "user"):
        return
    transcript.session, transcript.cwd = text(row, "sessionId"), text(row, "cwd")
    if id := text(row, "message", "id"):
        tokens = [count(row, "message", "usage", f"{name}_tokens") for name in _TOKENS]
        transcript.add_usage(id, tokens)
    for block in items(row, "message", "content"):
        kind, tool, id = text(block, "type"), text(block, "name"), text(block, "tool_use_id")
        if kind == "tool_use":
            transcript.open_call(text(block, "id"), tool, field(block, "input"))
        elif kind == "tool_result" and (call := transcript.close_call(id)):
            transcript.add_step(id, call, _stored_outcome(call.tool, block, row))


def _stored_outcome(tool: str, result: object, row: object) -> Outcome | None:
    output, is_error = content_text(field(result, "content")), field(result, "is_error") is True
    if field(row, "toolDenialKind"):
        return None
    if tool not in SHELL_TOOLS:
        return Outcome(output, None, is_error)
    return _failure(output) if is_error else _success(output, field(row, "toolUseResult"))
