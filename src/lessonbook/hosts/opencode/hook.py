"""What our OpenCode plugin sends: a callback's name as `hook`, its arguments, and the session."""

import json
import os

from lessonbook.hosts.fields import field, text
from lessonbook.hosts.moments import END_SECONDS, After, End, Moment, Place, Start
from lessonbook.hosts.opencode import SHELL_TOOL, shell_outcome


def moment(payload: object) -> Moment | None:
    session, parent = text(payload, "input", "sessionID"), text(payload, "parentID")
    folder = text(payload, "directory")
    if workdir := text(payload, "input", "args", "workdir"):
        folder = os.path.join(folder, workdir)  # noqa: PTH118 (a hook does not load pathlib)
    place, hook = Place(parent or session, folder, session if parent else ""), text(payload, "hook")
    if hook == "experimental.chat.system.transform":
        return Start(place, compacted=field(payload, "compacted") is True)
    if hook == "dispose":
        return End(place, END_SECONDS)
    if hook != "tool.execute.after" or text(payload, "input", "tool") != SHELL_TOOL:
        return None
    command = text(payload, "input", "args", "command")
    return After(place, command, shell_outcome(field(payload, "output")), preflight=True)


def reply(payload: object, context: str) -> str:
    return json.dumps({"context": context})
