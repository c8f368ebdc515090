"""Gemini CLI. Its JSON Lines transcript has a message again each time that it progresses."""

import re
from typing import TYPE_CHECKING

from lessonbook.hosts import moments
from lessonbook.hosts.fields import content_text, count, field, items, text, without_injected
from lessonbook.hosts.moments import Moment, Outcome, exited, place_of

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("GEMINI_CLI_HOME", "", ".gemini")
PROJECT_FOLDER = ".gemini"
TRANSCRIPT_PLACES = ("tmp/*/chats/**/*.jsonl",)
SHELL_TOOLS = ("run_shell_command",)
_TOKENS = ("input", "tool", "cached", "output", "thoughts")
_TRAILER = (
    r"(?:\nExit Code: (?P<code>-?\d{1,10}))?(?P<signal>\nSignal: .*)?"
    r"(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: \d+)?\Z"
)

reply = moments.additional_context
deny = moments.denial_under("reason", decision="deny")


def set_up(setup: "Setup") -> None:
    milliseconds = moments.TIMEOUT_SECONDS * 1000
    entries = [
        setup.server("mcpServers", defaults=setup.tokens_by_name("$NAME")),
        *setup.hook_groups("SessionStart", timeout=milliseconds),
        *setup.hook_groups("BeforeTool", "AfterTool", tools=SHELL_TOOLS, timeout=milliseconds),
        *setup.hook_groups("SessionEnd", timeout=milliseconds),
    ]
    setup.add(setup.folder / "settings.json", "JSONC", entries)
    setup.notes.append("Gemini CLI starts MCP servers only in folders that you trust.")


def moment(payload: object) -> Moment | None:
    place, event = place_of(payload), text(payload, "hook_event_name")
    if event == "SessionEnd":
        return Moment("end", place)
    tool, command = text(payload, "tool_name"), text(payload, "tool_input", "command")
    if event == "BeforeTool" and tool in SHELL_TOOLS:
        return Moment("before", place, command, warns_late=True)
    if event == "AfterTool" and tool in SHELL_TOOLS:
        outcome = _shell_outcome(content_text(field(payload, "tool_response", "llmContent")))
        return Moment("after", place, command, outcome, warns_late=True)
    return moments.start_of(payload)


def read(transcript: "Transcript") -> "Items":
    markers = (folder / ".project_root" for folder in transcript.path.parents[:3])
    roots = (file.read_text("utf-8", "replace").strip() for file in markers if file.is_file())
    transcript.cwd = next(roots, "")
    return transcript.read_lines("Gemini CLI", _is_header, _read_row)


def _shell_outcome(result: str) -> Outcome:
    """The exit code is a line at the end of the text, and is left out when it is 0."""
    body = without_injected(result)
    body = body.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    trailer = re.compile(_TRAILER).search(body, max(len(body) - 1000, 0))
    if not body.startswith("Output:") or not trailer:
        return exited(body, None)
    output = body[len("Output:") : trailer.start()].strip()
    return exited(output, None if trailer["signal"] else int(trailer["code"] or 0))


def _is_header(row: dict[str, object]) -> bool:
    return "sessionId" in row and "projectHash" in row


def _read_row(row: dict[str, object], transcript: "Transcript") -> None:
    if _is_header(row):
        transcript.keep_header("session")
        transcript.session = text(row, "sessionId")
    if text(row, "type") != "gemini":
        return
    id, started = text(row, "id"), transcript.time
    input, tools, cached, output, thoughts = (count(row, "tokens", name) for name in _TOKENS)
    transcript.add_usage(id, [input + tools - cached, cached, 0, output + thoughts])
    for request in items(row, "toolCalls"):
        tool = text(request, "name")
        call = transcript.call(tool, field(request, "args"), started)
        transcript.time = field(request, "timestamp") or started
        transcript.add_step(f"{id}:{text(request, 'id')}", call, _stored_outcome(tool, request))


def _stored_outcome(tool: str, request: object) -> Outcome | None:
    status = text(request, "status")
    responses = [field(part, "functionResponse", "response") for part in items(request, "result")]
    output = "\n".join(text(part, "output") or text(part, "error") for part in responses)
    if tool in SHELL_TOOLS:
        return _shell_outcome(output) if status == "success" else None
    return Outcome(output, None, status == "error") if status in ("success", "error") else None
