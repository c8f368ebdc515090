"""Hermes Agent. It keeps all sessions in one SQLite database, with a total of tokens for each.

Its shell hooks cannot add to a command's result, so a plugin of ours sends their payloads.
"""

from typing import TYPE_CHECKING

from lessonbook.hosts import moments
from lessonbook.hosts.fields import count, field, integer, items, leading_json, leading_object, text
from lessonbook.hosts.moments import Moment, Outcome, exited, place_of

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("HERMES_HOME", ".hermes")
TRANSCRIPT_NAMES = ("state.db", "*.sql")
TRANSCRIPT_PLACES = ("state.db", "profiles/*/state.db")
SHELL_TOOLS = ("terminal",)
_NOT_RUN = ("blocked", "approval_required", "pending_approval", "disabled")
_TOKENS = ("input", "cache_read", "cache_write", "output")
_MAX_ANCESTORS = 100

reply = moments.reply_under("context")
deny = moments.denial_under("context")


def set_up(setup: "Setup") -> None:
    server = setup.server("mcp_servers", defaults=setup.tokens_by_name("${NAME}"))
    entries = [server, setup.listed(("plugins", "enabled"), "lessons")]
    setup.add(setup.folder / "config.yaml", "YAML", entries)
    folder = setup.folder / "plugins" / "lessons"
    setup.plugin[folder / "__init__.py"] = setup.asset("hermes/plugin.py")
    setup.add_plugin(folder, "plugin.yaml")
    setup.notes.append("Hermes starts MCP servers only if it was installed with its `mcp` extra.")


def moment(payload: object) -> Moment | None:
    place, event = place_of(payload), text(payload, "hook_event_name")
    place = place._replace(folder=text(payload, "tool_input", "workdir") or place.folder)
    if event == "pre_llm_call" and field(payload, "extra", "is_first_turn"):
        return Moment("start", place)
    if event == "on_session_finalize":  # `on_session_end` comes after every turn
        return Moment("end", place)
    tool, command = text(payload, "tool_name"), text(payload, "tool_input", "command")
    if event == "pre_tool_call" and tool in SHELL_TOOLS:
        return Moment("before", place, command, warns_late=True)
    if event != "post_tool_call" or tool not in SHELL_TOOLS:
        return None
    outcome = _outcome(tool, field(payload, "extra", "result"))
    return Moment("after", place, command, outcome, warns_late=True) if outcome else None


def read(transcript: "Transcript") -> "Items":
    # Totals change in place, which no cursor can see, so every read restates them.
    for session in transcript.database.execute("SELECT * FROM sessions"):
        transcript.session, transcript.cwd = text(session, "id"), text(session, "cwd")
        transcript.time = session.get("started_at")
        tokens = [count(session, f"{name}_tokens") for name in _TOKENS]
        transcript.add_usage(transcript.session, tokens, count(session, "api_call_count"))
    return transcript.read_table("messages", "session_id, role, timestamp", _read_row)


def _outcome(tool: str, result: object) -> Outcome | None:
    """None when a command was not allowed to run."""
    fields = leading_object(result)
    if tool not in SHELL_TOOLS:
        failed = bool(fields.get("error")) or fields.get("success") is False
        return Outcome(text(result), None, failed)
    if text(fields, "status") in _NOT_RUN:
        return None
    output = "\n".join(filter(None, (text(fields, "output"), text(fields, "error"))))
    in_background = "pid" in fields
    return exited(output, None if in_background else integer(fields, "exit_code"))


def _read_row(row: object, transcript: "Transcript") -> None:
    session, id = text(row, "session_id"), text(row, "tool_call_id")
    for request in items(leading_json(text(row, "tool_calls"))):
        tool = text(request, "function", "name")
        arguments = leading_object(field(request, "function", "arguments"))
        transcript.open_call(f"{session}:{text(request, 'id')}", tool, arguments)
    if text(row, "role") == "tool" and (call := transcript.close_call(f"{session}:{id}")):
        # Compaction and branching copy messages, and some providers number their calls from 0.
        first_session, cwd = _origin(session, transcript)
        transcript.session, transcript.cwd = session, cwd
        outcome = _outcome(call.tool, text(row, "content"))
        transcript.add_step(f"{first_session}:{id}", call, outcome)


def _origin(id: str, transcript: "Transcript") -> tuple[str, str]:
    """The session that this one descends from, and the nearest working folder."""
    cwd = ""
    for _ in range(_MAX_ANCESTORS):
        session = transcript.first_row("sessions WHERE id = ?", id)
        cwd = cwd or text(session, "cwd")
        if not text(session, "parent_session_id"):
            break
        id = text(session, "parent_session_id")
    return id, cwd
