"""GitHub Copilot CLI. It writes a JSON Lines transcript for each session, with its sub-agents.

A payload's keys are in snake case for an event that was installed as `PostToolUse`. They are in
camel case, and do not name the event, for one installed as `postToolUse` and for a sub-agent.
"""

import os
import re
import time
from typing import TYPE_CHECKING

from lessonbook.hosts import fields, moments
from lessonbook.hosts.fields import count, field, integer, leading_object, rows_with, text
from lessonbook.hosts.moments import Moment, Outcome, Place, exited

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("COPILOT_HOME", ".copilot")
PROJECT_FOLDER = ".github"
TRANSCRIPT_PLACES = ("session-state/*/events.jsonl",)
SHELL_TOOLS = ("bash", "powershell")
_POLL_TOOLS = ("read_bash", "read_powershell")  # for a command that goes on in the background
_TOKENS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_TRAILER = r"\n?<(?:shellId: [^<>]* completed|exited) with exit code (-?\d{1,10})>\s*\Z"
_SAVED = r"Output too large to read at once .*Saved to: (.*-copilot-tool-output-[\w-]+\.txt)"
_WRITTEN_WITHIN_SECONDS = 1
_EVENT_BY_KEY = {
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "stopReason": "Stop",
    "agentName": "SubagentStart",
    "source": "SessionStart",
    "reason": "SessionEnd",
}

reply = moments.reply_under("additionalContext")
deny = moments.denial_under("permissionDecisionReason", permissionDecision="deny")


def set_up(setup: "Setup") -> None:
    if setup.project:
        server = setup.server("mcpServers", type="stdio")  # Claude Code reads the same entry
        setup.add(setup.project / ".mcp.json", "JSON", [server])
        setup.notes.append("Copilot CLI reads these files only in a folder that you trust.")
    else:
        server = setup.server("mcpServers", type="local", defaults={"tools": ["*"]})
        setup.add(setup.folder / "mcp-config.json", "JSONC", [server])
    hook = {"type": "command", "bash": setup.shell_line, "timeoutSec": moments.TIMEOUT_SECONDS}
    hooks = [
        *setup.hooks(hook, "SessionStart", "SubagentStart", "PreCompact"),
        *setup.hooks(hook | {"matcher": "Bash|powershell"}, "PreToolUse"),
        *setup.hooks(hook | {"matcher": f"Bash|powershell|{'|'.join(_POLL_TOOLS)}"}, "PostToolUse"),
        *setup.hooks(hook | {"matcher": "shell_completed"}, "notification"),
        *setup.hooks(hook, "SessionEnd", "Stop"),  # a chat may stay open for days
    ]
    # Copilot reads every file in this folder, so our hooks have one of their own.
    setup.add(setup.folder / "hooks" / "lessons.json", "JSON", hooks, required={"version": 1})


def moment(payload: object) -> Moment | None:
    events = (event for key, event in _EVENT_BY_KEY.items() if field(payload, key) is not None)
    event = text(payload, "hook_event_name") or next(events, "")
    # A sub-agent's tool calls come under a session id of its own.
    session = _either(payload, "parent_agent_id", "parentAgentId", "session_id", "sessionId")
    home = os.environ.get(HOME[0]) or f"~/{HOME[1]}"  # `host_folder` would load pathlib
    transcript = os.path.expanduser(f"{home}/session-state/{session}/events.jsonl")  # noqa: PTH111
    subagent = _either(payload, "agent_id", "agentId")
    place = Place(session, text(payload, "cwd"), subagent, transcript)
    if event == "SessionStart" or (event == "SubagentStart" and place.subagent):
        return Moment("start", place)
    if event == "PreCompact":
        return Moment("compact", place)
    if event in ("SessionEnd", "Stop"):
        seconds = moments.TURN_END_SECONDS if event == "Stop" else moments.TIMEOUT_SECONDS
        return Moment("end", place, seconds=seconds)
    if event == "Notification":
        return _failure_in_background(place, text(payload, "message"))
    tool = _either(payload, "tool_name", "toolName").lower()
    arguments = leading_object(field(payload, "tool_input") or field(payload, "toolArgs"))
    if event == "PreToolUse" and tool in SHELL_TOOLS:
        return Moment("before", place, text(arguments, "command"))
    result = field(payload, "tool_result") or field(payload, "toolResult")
    if event != "PostToolUse" or _either(result, "result_type", "resultType") == "denied":
        return None
    outcome = _shell_outcome(_either(result, "text_result_for_llm", "textResultForLlm"))
    outcome = outcome._replace(output=_saved_output(outcome.output) or outcome.output)
    if tool in SHELL_TOOLS:
        return Moment("after", place, text(arguments, "command"), outcome)
    is_news = tool in _POLL_TOOLS and outcome.failed and outcome.output.strip()  # no second read
    command = _command_in(text(arguments, "shellId"), transcript) if is_news else ""
    return Moment("after", place, command, outcome) if command else None


def read(transcript: "Transcript") -> "Items":
    return transcript.read_lines("Copilot CLI", _is_own, _read_row)


def _either(value: object, *keys: str) -> str:
    return next(filter(None, (text(value, key) for key in keys)), "")


def _shell_outcome(result: str) -> Outcome:
    """Copilot calls every command that ran a success. The exit code ends the text, once known."""
    found = re.search(_TRAILER, result[-200:])
    return exited(result.removesuffix(found[0]), int(found[1])) if found else exited(result, None)


def _saved_output(result: str) -> str:
    """The end of the file that holds a long output. A command could print such a notice itself."""
    if not (notice := re.match(_SAVED, result)):
        return ""
    import tempfile  # slow to import, and rarely needed

    folder = os.path.dirname(os.path.realpath(notice[1]))  # noqa: PTH120
    is_copilots = folder == os.path.realpath(tempfile.gettempdir())
    return fields.text_in(notice[1], fields.OUTPUT_BYTES) if is_copilots else ""


def _stored_output(data: object) -> str:
    """A result in a transcript. Hooks add to `content`, but not to `detailedContent`."""
    return _either(field(data, "result"), "detailedContent", "content")


def _failure_in_background(place: Place, notice: str) -> Moment | None:
    """Copilot reads the output of a command that nobody polled, but fires no tool event for it."""
    ended = re.search(r"\((shellId: ([^()]+))\) has exited with exit code [1-9]", notice)
    if not ended or not (command := _command_in(ended[2], place.transcript)):
        return None
    time.sleep(_WRITTEN_WITHIN_SECONDS)  # nothing waits for this hook
    row = next(rows_with(place.transcript, ended[1] + " completed"), {})
    outcome = _shell_outcome(_stored_output(row.get("data")))
    return Moment("after", place, command, outcome) if outcome.failed else None


def _command_in(shell: str, events: str) -> str:
    """The command that was last left running in this shell, from the session's transcript."""
    notice = rf"<command [^<>]*shellId: {re.escape(shell)}\b[^<>]*>\s*\Z"
    for row in rows_with(events, f"shellId: {shell}"):
        if re.search(notice, _stored_output(row.get("data"))[-1000:]):
            id = text(row, "data", "toolCallId")
            own = (each for each in rows_with(events, id) if text(each, "data", "toolCallId") == id)
            return next(filter(None, (text(c, "data", "arguments", "command") for c in own)), "")
    return ""


def _is_own(row: dict[str, object]) -> bool:
    return text(row, "type").startswith(("session.", "tool.execution_")) and "data" in row


def _read_row(row: object, transcript: "Transcript") -> None:
    kind, data = text(row, "type"), field(row, "data")
    # Some providers number their calls from 0 in each session.
    key, id = text(row, "id") or transcript.session, text(data, "toolCallId")
    match kind:
        case "session.start" | "session.resume" | "session.context_changed":
            transcript.keep_header(kind)
            transcript.session = transcript.session or text(data, "sessionId")
            transcript.cwd = text(data, "context", "cwd") or text(data, "cwd") or transcript.cwd
        case "session.usage_record":
            transcript.keep_header("usage")
            transcript.add_usage(key, fields.split_tokens(field(data, "usage"), _TOKENS))
        case "session.shutdown" if "usage" not in transcript.headers:  # old releases have only this
            for model, totals in leading_object(field(data, "modelMetrics")).items():
                calls = count(totals, "requests", "count")
                tokens = fields.split_tokens(field(totals, "usage"), _TOKENS)
                transcript.add_usage(f"{transcript.session}:{model}", tokens, calls)
        case "tool.execution_start":
            transcript.open_call(id, text(data, "toolName"), field(data, "arguments"))
        case "tool.execution_complete" if call := transcript.close_call(id):
            transcript.add_step(f"{key}:{id}", call, _stored_outcome(call.tool, data))


def _stored_outcome(tool: str, data: object) -> Outcome | None:
    output, failed = _stored_output(data), field(data, "success") is False
    if text(data, "error", "code") in ("denied", "rejected"):
        return None
    if tool not in SHELL_TOOLS:
        return Outcome(output or text(data, "error", "message"), None, failed)
    outcome, code = _shell_outcome(output), integer(data, "shellExecution", "exitCode")
    if code is None:
        return None if failed else outcome
    return exited(outcome.output, code)
