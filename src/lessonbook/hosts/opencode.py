"""OpenCode. It keeps all sessions in one SQLite database, with a row in `part` for each tool call.

It has no command hooks. A plugin of ours sends a callback's name as `hook`, with its arguments.
"""

import json
import os
from typing import TYPE_CHECKING, Any

from lessonbook.hosts import fields, moments
from lessonbook.hosts.fields import count, field, integer, leading_object, text, without_injected
from lessonbook.hosts.moments import Moment, Outcome, Place, exited

if TYPE_CHECKING:
    from lessonbook.hosts.setup import Setup
    from lessonbook.hosts.transcripts import Items, Transcript

HOME = ("XDG_CONFIG_HOME", ".config", "opencode")
TRANSCRIPT_HOME = ("XDG_DATA_HOME", ".local/share", "opencode")
PROJECT_FOLDER = ".opencode"
TRANSCRIPT_NAMES = ("opencode*.db", "*.sql")
TRANSCRIPT_PLACES = ("opencode*.db",)
SHELL_TOOLS = ("bash",)
# OpenCode would add this to a file that lacks it, and leave a change in every clone.
_SCHEMA = {"$schema": "https://opencode.ai/config.json"}

reply = moments.reply_under("context")
deny = moments.denial_under("context")


def set_up(setup: "Setup") -> None:
    folder = setup.project or setup.folder
    commented, plain = folder / "opencode.jsonc", folder / "opencode.json"
    present = [file for file in (commented, plain) if file.is_file()]
    # Where there are both, the one that has our entry keeps it.
    ours = [file for file in present if '"lessons"' in fields.text_in(file)]
    environment: dict[str, Any] = {"environment": setup.environment} if setup.environment else {}
    server = setup.server("mcp", type="local", command=setup.mcp, **environment)
    setup.add([*ours, *present, plain][0], "JSON5", [server], if_new=_SCHEMA)
    hook = f"const hook = {json.dumps(setup.plugin_hook)};"
    plugin = setup.asset("opencode/plugin.js").replace("const hook = {};", hook)
    setup.plugin[setup.folder / "plugins" / "lessons.js"] = plugin


def moment(payload: object) -> Moment | None:
    session, parent = text(payload, "input", "sessionID"), text(payload, "parentID")
    folder = text(payload, "directory")
    if workdir := text(payload, "input", "args", "workdir"):
        folder = os.path.join(folder, workdir)  # noqa: PTH118 (a hook does not load pathlib)
    place, hook = Place(parent or session, folder, session if parent else ""), text(payload, "hook")
    if hook == "experimental.chat.system.transform":
        return Moment("start", place, compacted=field(payload, "compacted") is True)
    if hook == "dispose":
        return Moment("end", place)
    tool, command = text(payload, "input", "tool"), text(payload, "input", "args", "command")
    if hook == "tool.execute.before" and tool in SHELL_TOOLS:
        return Moment("before", place, command, warns_late=True)
    if hook != "tool.execute.after" or tool not in SHELL_TOOLS:
        return None
    outcome = _shell_outcome(field(payload, "output"))
    return Moment("after", place, command, outcome, warns_late=True)


def read(transcript: "Transcript") -> "Items":
    return transcript.read_table("part", "id", _read_row, is_rewritten=True)


def _shell_outcome(result: object) -> Outcome:
    # A second copy of our plugin gets the output that the first has added to.
    return exited(without_injected(text(result, "output")), integer(result, "metadata", "exit"))


def _read_row(row: object, transcript: "Transcript") -> None:
    part, session = leading_object(field(row, "data")), text(row, "session_id")
    about = transcript.first_row("session WHERE id = ?", session)
    transcript.session, transcript.parent = session, text(about, "parent_id")
    transcript.cwd = text(about, "directory")
    if text(part, "type") == "tool":
        _read_call(text(row, "id"), part, transcript)
    elif text(part, "type") == "step-finish":
        used = field(part, "tokens")
        tokens = [count(used, "input"), count(used, "cache", "read"), count(used, "cache", "write")]
        tokens.append(count(used, "output") + count(used, "reasoning"))
        message = transcript.first_row("message WHERE id = ?", text(row, "message_id")).get("data")
        created = count(leading_object(message), "time", "created") or count(row, "time_created")
        transcript.time = created / 1000 or None
        transcript.add_usage(":".join(map(str, [created, *tokens])), tokens)


def _read_call(id: str, part: object, transcript: "Transcript") -> None:
    state, tool = field(part, "state"), text(part, "tool")
    if text(state, "status") in ("pending", "running"):
        transcript.open_call(id, tool, field(state, "input"))
        return
    started, ended = count(state, "time", "start"), count(state, "time", "end")
    transcript.time = ended / 1000 or None
    call = transcript.call(tool, field(state, "input"), started / 1000 or None)
    # A fork copies its parent's rows under new ids, with the same times.
    transcript.add_step(f"{started}:{text(part, 'callID')}", call, _stored_outcome(tool, state))


def _stored_outcome(tool: str, state: object) -> Outcome | None:
    if text(state, "status") == "completed":
        is_shell = tool in SHELL_TOOLS
        return _shell_outcome(state) if is_shell else Outcome(text(state, "output"), None, False)
    error = text(state, "error")
    # A shell call ends in an error only where no command ran.
    was_denied = tool in SHELL_TOOLS or error.startswith("The user ")
    return None if was_denied else Outcome(error, None, True)
