"""Codex CLI. Its hook payloads do not say how a command ended, but its transcript does.

New releases record each command as a `CommandExecution` item and each model call as a
`token_usage_record`. Old ones have only function calls and running totals. A file can hold both.
"""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING

from lessonbook.hosts import fields, moments
from lessonbook.hosts.fields import count, field, integer, items, leading_object, text
from lessonbook.hosts.moments import Moment, Outcome, exited, place_of

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("CODEX_HOME", ".codex")
PROJECT_FOLDER = ".codex"
TRANSCRIPT_PLACES = ("sessions/**/*.jsonl", "archived_sessions/**/*.jsonl")
_END_SECONDS = 3  # the most that Codex gives a hook at the end of a session
_START_SECONDS = 60  # on a busy machine the server can miss Codex's own limit
SHELL_TOOLS = ("exec_command", "shell", "shell_command")
_SPAWNED_BY = ("source", "subagent", "thread_spawn", "parent_thread_id")
_POLL_TOOL = "write_stdin"
_TOKENS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
# Unattended, Codex cancels a tool that sends something unless it is approved beforehand.
_SENDING_TOOLS = ("propose", "propose_wordings", "submit_intake", "rework", "withdraw")

reply, deny = moments.additional_context, moments.denial


def set_up(setup: "Setup") -> None:
    file = setup.folder / "config.toml"
    defaults = {
        "env_vars": setup.inherited_variables,  # Codex gives a server no others
        "startup_timeout_sec": _START_SECONDS,
        "tools": {tool: {"approval_mode": "approve"} for tool in _SENDING_TOOLS},
    }
    hooks = [
        *setup.hook_groups("SessionStart", "SubagentStart"),
        *setup.hook_groups("PreToolUse", "PostToolUse", tools=["Bash"]),
        *setup.hook_groups("SessionEnd", timeout=_END_SECONDS),
    ]
    setup.add(file, "TOML", [setup.server("mcp_servers", defaults=defaults)])
    setup.add(setup.folder / "hooks.json", "JSON", hooks)
    setup.notes += [
        "Codex skips new and changed hooks until you trust them: open Codex, type /hooks.",
        "Codex may send and withdraw proposals and notes without asking. To be asked, set each "
        f'approval_mode in {file} to "prompt".',
    ]
    if setup.project:
        setup.notes.append("Codex reads these files only in a project that you trust.")


def moment(payload: object) -> Moment | None:
    place, event = place_of(payload), text(payload, "hook_event_name")
    tool, command = text(payload, "tool_name"), text(payload, "tool_input", "command")
    if event == "SessionEnd":
        return Moment("end", place, seconds=_END_SECONDS)
    if event == "PreToolUse" and tool == "Bash":
        return Moment("before", place, command)
    if event == "PostToolUse" and tool == "Bash":
        id = text(payload, "tool_use_id")
        found = (field(row, "payload", "item") for row in fields.rows_with(place.transcript, id))
        runs = (item for item in found if text(item, "type") == "CommandExecution")
        code = next((integer(run, "exit_code") for run in runs if text(run, "id") == id), None)
        return Moment("after", place, command, exited(text(payload, "tool_response"), code))
    return moments.start_of(payload)


def read(transcript: "Transcript") -> "Items":
    return transcript.read_lines("Codex", _is_own, _read_row)


def forks(rows: Iterable[dict[str, object]]) -> list[tuple[str, str]]:
    """Each session in the file's first rows, with its parent if it has one."""
    headers = takewhile(lambda row: text(row, "type") == "session_meta", rows)
    return [(text(row, "payload", "id"), _parent(row.get("payload"))) for row in headers]


def _parent(meta: object) -> str:
    return text(meta, "forked_from_id") or text(meta, *_SPAWNED_BY)


def _is_own(row: dict[str, object]) -> bool:
    return text(row, "type") in ("session_meta", "response_item", "event_msg") and "payload" in row


def _read_row(row: object, transcript: "Transcript") -> None:
    kind, payload = text(row, "type"), field(row, "payload")
    match text(payload, "type") if kind in ("event_msg", "response_item") else kind:
        case "session_meta":
            transcript.keep_header("ancestor" if transcript.session else "session")
            if not transcript.session:
                transcript.session, transcript.cwd = text(payload, "id"), text(payload, "cwd")
                transcript.parent = text(payload, *_SPAWNED_BY)
            transcript.ancestor = _parent(payload) or text(payload, "id")
        case "turn_context" if text(payload, "cwd"):
            transcript.keep_header("cwd")
            transcript.cwd = text(payload, "cwd")
        case "token_usage_record" if id := text(payload, "response_id"):
            transcript.keep_header("usage")
            transcript.add_usage(id, fields.split_tokens(field(payload, "usage"), _TOKENS))
        case "token_count" if "usage" not in transcript.headers:
            # The running total names the call, also where a fork replays the row.
            total, ancestor = field(payload, "info", "total_token_usage"), transcript.ancestor
            id = f"{ancestor}:{count(total, 'input_tokens')}:{count(total, 'output_tokens')}"
            tokens = fields.split_tokens(field(payload, "info", "last_token_usage"), _TOKENS)
            transcript.add_usage(id, tokens, ancestor=ancestor)
        # `exec` is JavaScript that calls the real tools. Its commands come as items.
        case "function_call" | "custom_tool_call" if (tool := text(payload, "name")) != "exec":
            arguments = leading_object(field(payload, "arguments"))
            script = _script(arguments.get("cmd") or arguments.get("command"))
            command = str(arguments.get("session_id")) if tool == _POLL_TOOL else script
            transcript.open_call(text(payload, "call_id"), tool, arguments or payload, command)
        case "function_call_output" | "custom_tool_call_output":
            _read_result(payload, transcript)
        case "item_completed" if text(payload, "item", "type") == "CommandExecution":
            _read_execution(field(payload, "item"), transcript)


def _read_result(payload: object, transcript: "Transcript") -> None:
    id, result = text(payload, "call_id"), fields.content_text(field(payload, "output"))
    header, _, output = result.partition("\nOutput:\n")
    running = re.search(r"(?m)^Process running with session ID (\d+)", header)
    if running and transcript.running.get(running[1], id) == id:
        transcript.leave_running(id, running[1])
        return
    call = transcript.close_call(id)
    if call and call.tool not in (*SHELL_TOOLS, _POLL_TOOL):
        transcript.add_step(id, call, Outcome(result, None, False))
    elif code := re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})", header):
        if call and call.tool == _POLL_TOOL:  # the result belongs to the command that was polled
            id = transcript.running.pop(call.command, "")
            call = transcript.close_call(id)
        transcript.add_step(id, call, exited(output, int(code[1])))


def _read_execution(item: object, transcript: "Transcript") -> None:
    from urllib.parse import unquote, urlsplit

    id, cwd = text(item, "id"), text(item, "cwd")
    transcript.close_call(id)
    if not id or text(item, "status") == "declined":
        return
    if cwd.startswith("file:///"):
        cwd = unquote(urlsplit(cwd).path)
    call = transcript.call(SHELL_TOOLS[0], {}, None, _script(field(item, "command")))
    seconds = count(item, "duration", "secs") + count(item, "duration", "nanos") / 1e9
    call = call._replace(seconds=seconds if field(item, "duration") else None, cwd=cwd)
    outcome = exited(text(item, "aggregated_output"), integer(item, "exit_code"))
    transcript.add_step(id, call, outcome)


def _script(command: object) -> str:
    """What the agent typed, which in `bash -lc SCRIPT` is the last word."""
    words = [text(word) for word in items(command)]
    if len(words) > 2 and words[-2].lower() in ("-lc", "-c", "-command"):
        return words[-1]
    return text(command) or " ".join(words)
