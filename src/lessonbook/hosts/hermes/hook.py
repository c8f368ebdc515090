"""The payloads of Hermes' shell hooks, which our plugin sends too."""

import json

from lessonbook.hosts.fields import field, text
from lessonbook.hosts.hermes import SHELL_TOOL, shell_outcome
from lessonbook.hosts.moments import END_SECONDS, After, End, Moment, Start, place_of


def moment(payload: object) -> Moment | None:
    place, event = place_of(payload), text(payload, "hook_event_name")
    place = place._replace(folder=text(payload, "tool_input", "workdir") or place.folder)
    if event == "pre_llm_call" and field(payload, "extra", "is_first_turn"):
        return Start(place)
    if event == "on_session_finalize":  # `on_session_end` comes after every turn
        return End(place, END_SECONDS)
    if event != "post_tool_call" or text(payload, "tool_name") != SHELL_TOOL:
        return None
    outcome = shell_outcome(field(payload, "extra", "result"))
    command = text(payload, "tool_input", "command")
    return After(place, command, outcome, preflight=True) if outcome else None


def reply(payload: object, context: str) -> str:
    return json.dumps({"context": context})
