"""Codex's hook payloads. They do not say how a command ended, but its transcript does."""

import json
from pathlib import Path

from lessonbook.hosts.fields import exited, field, integer, leading_object, text
from lessonbook.hosts.moments import After, Before, Moment, Start, additional_context, place_of

reply = additional_context
_TAIL_BYTES = 4 << 20


def moment(payload: object) -> Moment | None:
    place = place_of(payload)
    event, command = text(payload, "hook_event_name"), text(payload, "tool_input", "command")
    if event == "SessionStart":
        return Start(place, compacted=text(payload, "source") == "compact")
    if text(payload, "tool_name") != "Bash":
        return None
    if event == "PreToolUse":
        return Before(place, command)
    if event == "PostToolUse":
        code = _exit_code(Path(text(payload, "transcript_path")), text(payload, "tool_use_id"))
        return After(place, command, exited(text(payload, "tool_response"), code))
    return None


def _exit_code(transcript: Path, call: str) -> int | None:
    try:
        if not transcript.is_file():
            return None
        with transcript.open("rb") as file:
            file.seek(max(transcript.stat().st_size - _TAIL_BYTES, 0))
            tail = file.read(_TAIL_BYTES)
    except OSError:
        return None
    end = len(tail)
    while (found := tail.rfind(json.dumps(call).encode(), 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, found) + 1
        item = field(leading_object(tail[end:].decode(errors="replace")), "payload", "item")
        if text(item, "type") == "CommandExecution" and text(item, "id") == call:
            return integer(item, "exit_code")
    return None
