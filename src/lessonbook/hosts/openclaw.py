"""OpenClaw. It keeps events in one SQLite database for each agent; old releases used JSON Lines.

It has no command hooks. A plugin of ours sends `{hook, event, ctx}`: a callback and its arguments.
"""

import json
import re
from typing import TYPE_CHECKING

from lessonbook.hosts import host_folder, moments
from lessonbook.hosts.fields import content_text, count, field, integer, items, leading_object, text
from lessonbook.hosts.moments import Moment, Outcome, Place, exited

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("OPENCLAW_STATE_DIR", ".openclaw")
TRANSCRIPT_NAMES = ("openclaw-agent.sqlite", "*.sql", "*.jsonl")
TRANSCRIPT_PLACES = ("agents/*/agent/openclaw-agent.sqlite", "agents/*/sessions/*.jsonl")
SHELL_TOOLS = ("exec",)
_TOKENS = ("input", "cacheRead", "cacheWrite", "output")
_END_SECONDS = 2  # when the gateway shuts down

deny = moments.denial_under("blockReason", block=True)


def set_up(setup: "Setup") -> None:
    file = host_folder("OPENCLAW_CONFIG_PATH", str(setup.folder / "openclaw.json"))
    folder = setup.folder / "lessons-plugin"
    # Without this access a plugin cannot put the brief before the first prompt.
    enabled = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    entries = [
        setup.server("mcp", "servers"),
        setup.listed(("plugins", "load", "paths"), str(folder)),
        setup.listed(("plugins", "allow"), "lessons", only_if_list_is_used=True),
        setup.table(("plugins", "entries", "lessons"), enabled),
    ]
    setup.add(file, "JSON5", entries)
    setup.add_plugin(folder, "package.json", "openclaw.plugin.json", "index.js")
    setup.notes += [
        "Restart OpenClaw's gateway, if it is running, to load the plugin.",
        "OpenClaw gives a server no token. If agents have one, add "
        f'"LESSONS_TOKEN": "${{LESSONS_TOKEN}}" to mcp.servers.lessons.env in {file}.',
    ]


def moment(payload: object) -> Moment | None:
    session = text(payload, "ctx", "sessionId") or text(payload, "ctx", "sessionKey")
    hook, event = text(payload, "hook"), field(payload, "event")
    folder = text(event, "result", "details", "cwd") or text(event, "params", "workdir")
    place = Place(session, folder or text(payload, "ctx", "workspaceDir"))
    if hook == "before_prompt_build":
        return Moment("start", place)
    if hook == "session_end":
        return Moment("end", place, seconds=_END_SECONDS)
    tool = text(event, "toolName")
    command = text(event, "args", "command") or text(event, "params", "command")
    if hook == "before_tool_call" and tool in SHELL_TOOLS:
        return Moment("before", place, command, warns_late=True)
    if hook not in ("middleware", "after_tool_call") or tool not in SHELL_TOOLS:
        return None
    return Moment("after", place, command, _shell_outcome(field(event, "result")), warns_late=True)


def reply(payload: object, context: str) -> str:
    """What the callback returns to OpenClaw."""
    if text(payload, "hook") == "before_prompt_build":
        return json.dumps({"prependContext": context})
    result = leading_object(field(payload, "event", "result"))
    content = [*items(result, "content"), {"type": "text", "text": context}]
    return json.dumps({"result": {**result, "content": content}})


def read(transcript: "Transcript") -> "Items":
    if transcript.is_database():  # its other tables hold credentials, and are never read
        return transcript.read_table("transcript_events", "session_id, seq, created_at", _read_row)
    return transcript.read_lines("OpenClaw", _is_own, _read_line)


def _shell_outcome(result: object) -> Outcome:
    # `aggregated` is the command's own output, without the blocks that plugins add.
    output = text(result, "details", "aggregated") or content_text(field(result, "content"))
    output = re.sub(r"\(Command exited with code -?\d+\)", "", output)
    return exited(output, integer(result, "details", "exitCode"))


def _is_own(row: dict[str, object]) -> bool:
    return text(row, "type") == "session" or (text(row, "type") == "message" and "parentId" in row)


def _read_line(event: object, transcript: "Transcript") -> None:
    if text(event, "type") == "session":
        transcript.keep_header("session")
        transcript.session, transcript.cwd = text(event, "id"), text(event, "cwd")
    _read_event(event, transcript)


def _read_row(row: object, transcript: "Transcript") -> None:
    if (session := text(row, "session_id")) != transcript.session:  # sessions interleave here
        first = transcript.first_row("transcript_events WHERE session_id = ? ORDER BY seq", session)
        transcript.session, transcript.cwd = session, text(_event_in(first), "cwd")
    _read_event(_event_in(row), transcript)


def _event_in(row: object) -> object:
    from lessonbook.hosts.rows import decompressed_row

    plain = text(row, "event_json")
    return leading_object(plain) if plain else decompressed_row(field(row, "event_zstd"))


def _read_event(event: object, transcript: "Transcript") -> None:
    if text(event, "type") != "message":
        return
    transcript.time, message = field(event, "timestamp"), field(event, "message")
    key = f"{text(event, 'id')}:{transcript.at}"  # old ids are only eight digits
    transcript.add_usage(key, [count(message, "usage", name) for name in _TOKENS])
    for block in items(message, "content"):
        if text(block, "type") == "toolCall":
            id = f"{transcript.session}:{text(block, 'id')}"
            transcript.open_call(id, text(block, "name"), field(block, "arguments"))
    id = f"{transcript.session}:{text(message, 'toolCallId')}"
    if text(message, "role") == "toolResult" and (call := transcript.close_call(id)):
        took, cwd = integer(message, "details", "durationMs"), text(message, "details", "cwd")
        call = call._replace(seconds=None if took is None else took / 1000, cwd=cwd)
        transcript.add_step(key, call, _stored_outcome(call.tool, message))


def _stored_outcome(tool: str, result: object) -> Outcome | None:
    status = text(result, "details", "status")
    is_error = field(result, "isError") is True or status == "error"
    if status == "blocked" or status.startswith("approval"):
        return None
    if tool not in SHELL_TOOLS:
        return Outcome(content_text(field(result, "content")), None, is_error)
    outcome = _shell_outcome(result)
    return None if is_error and outcome.exit_code is None else outcome
