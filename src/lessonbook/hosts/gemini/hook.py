"""Gemini CLI's hook payloads. It ignores context from `BeforeTool`."""

from lessonbook.hosts.fields import content_text, field, text
from lessonbook.hosts.gemini import SHELL_TOOL, shell_outcome
from lessonbook.hosts.moments import (
    END_SECONDS,
    After,
    End,
    Moment,
    Start,
    additional_context,
    place_of,
)

reply = additional_context


def moment(payload: object) -> Moment | None:
    place, event = place_of(payload), text(payload, "hook_event_name")
    if event == "SessionStart":
        return Start(place)
    if event == "SessionEnd":
        return End(place, END_SECONDS)
    if event == "AfterTool" and text(payload, "tool_name") == SHELL_TOOL:
        outcome = shell_outcome(content_text(field(payload, "tool_response", "llmContent")))
        return After(place, text(payload, "tool_input", "command"), outcome, preflight=True)
    return None
