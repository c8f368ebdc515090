"""Copilot CLI's hook payloads, and those of VS Code, which reads its hooks.

Keys are in snake case for an event that was installed as `PostToolUse`. They are in camel case, and
do not name the event, for one installed as `postToolUse` and for a sub-agent's start.
"""

import json
import re

from lessonbook.hosts.copilot import POLL_TOOLS, SHELL_TOOLS, home, shell_outcome, stored_output
from lessonbook.hosts.fields import field, leading_object, rows_with, text
from lessonbook.hosts.moments import END_SECONDS, After, Before, End, Moment, Place, Start
from lessonbook.hosts.senders import other_sender

_EVENT_BY_KEY = {
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "stopReason": "Stop",
    "agentName": "SubagentStart",
    "source": "SessionStart",
    "reason": "SessionEnd",
}


def moment(payload: object) -> Moment | None:
    if sender := other_sender(payload, "copilot"):
        found: Moment | None = sender.moment(payload)
        return found
    events = (event for key, event in _EVENT_BY_KEY.items() if field(payload, key) is not None)
    place, event = _place(payload), text(payload, "hook_event_name") or next(events, "")
    if event == "SessionStart" or (event == "SubagentStart" and place.subagent):
        return Start(place)
    if event == "SessionEnd":
        return End(place, END_SECONDS)
    tool = _either(payload, "tool_name", "toolName").lower()
    if tool not in SHELL_TOOLS + POLL_TOOLS:
        return None
    arguments = leading_object(field(payload, "tool_input") or field(payload, "toolArgs"))
    if event == "PreToolUse" and tool in SHELL_TOOLS:
        return Before(place, text(arguments, "command"))
    result = field(payload, "tool_result") or field(payload, "toolResult")
    if event != "PostToolUse" or _either(result, "result_type", "resultType") == "denied":
        return None
    outcome = shell_outcome(_either(result, "text_result_for_llm", "textResultForLlm"))
    if tool in SHELL_TOOLS:
        return After(place, text(arguments, "command"), outcome)
    is_news = outcome.failed and outcome.output.strip()  # a second read has no output
    command = _command_in(text(arguments, "shellId"), place) if is_news else ""
    return After(place, command, outcome) if command else None


def reply(payload: object, context: str) -> str:
    if sender := other_sender(payload, "copilot"):
        return str(sender.reply(payload, context))
    return json.dumps({"additionalContext": context})


def _command_in(shell: str, place: Place) -> str:
    """The command that was last left running in this shell, from the session's transcript."""
    events = str(home() / "session-state" / place.conversation / "events.jsonl")
    notice = rf"<command [^<>]*shellId: {re.escape(shell)}\b[^<>]*>\s*\Z"
    for row in rows_with(events, f"shellId: {shell}"):
        if re.search(notice, stored_output(field(row, "data", "result"))[-1000:]):
            calls = rows_with(events, id := text(row, "data", "toolCallId"))
            own = (each for each in calls if text(each, "data", "toolCallId") == id)
            return next(filter(None, (text(c, "data", "arguments", "command") for c in own)), "")
    return ""


def _place(payload: object) -> Place:
    """A sub-agent's tool calls come under a session id of its own."""
    parent = _either(payload, "parent_agent_id", "parentAgentId")
    conversation = parent or _either(payload, "session_id", "sessionId")
    return Place(conversation, text(payload, "cwd"), _either(payload, "agent_id", "agentId"))


def _either(value: object, snake_case: str, camel_case: str) -> str:
    return text(value, snake_case) or text(value, camel_case)
