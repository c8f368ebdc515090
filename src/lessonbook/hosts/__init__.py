"""The programs that agents run in. Each has one module here, which translates and decides nothing.

A host's module has `moment(payload)`, `reply(payload, context)` and `deny(reason)` for its hooks,
`set_up(setup)` for its settings, `HOME` for `host_folder`, and `read(transcript)` if its
transcripts hold results.
A hook loads that module around every command, so it imports at the top only json, os, re, typing,
`fields` and `moments`. Everything slower is handed to it in `Setup` and `Transcript`.
"""

import os
from typing import TYPE_CHECKING

from lessonbook.errors import LessonsError

if TYPE_CHECKING:
    from pathlib import Path
    from types import ModuleType

_SET_IN_ITS_SHELL = {
    "claude-code": "CLAUDECODE",
    "codex": "CODEX_THREAD_ID",
    "hermes": "HERMES_SESSION_ID",
    "openclaw": "OPENCLAW_SHELL",
    "cursor": "CURSOR_AGENT",
    "gemini": "GEMINI_CLI",
    "copilot": "COPILOT_CLI",
    "opencode": "OPENCODE",
}
HOSTS = tuple(_SET_IN_ITS_SHELL)
IN_TRIAL = "_LESSONS_TRIAL"  # set for a hook or a server that `lessons status` tries
VS_CODE_SHELL_TOOLS = ("run_in_terminal", "runInTerminal", "runTerminalCommand")
_OTHER_NAMES = {
    "claude": "claude-code",
    "gemini-cli": "gemini",
    "copilot-cli": "copilot",
    "github-copilot": "copilot",
    "github-copilot-cli": "copilot",
}


def host_named(typed: str) -> str:
    name = "-".join(typed.lower().replace("_", " ").split())
    name = _OTHER_NAMES.get(name, name)
    if name not in HOSTS:
        raise LessonsError(
            f"{typed!r} is no host that lessons knows. Use {', '.join(HOSTS)}. "
            "For VS Code, use copilot."
        )
    return name


def host_module(host: str) -> "ModuleType":
    return __import__(f"{__name__}.{host.replace('-', '_')}", fromlist=["moment"])


def host_folder(variable: str, default: str, below: str = "") -> "Path":
    """The folder that the variable names, or else `default` in the user's home; then `below`."""
    from pathlib import Path

    return Path(os.environ.get(variable) or Path.home() / default, below).expanduser().absolute()


def users_agent(*hosts: str) -> str | None:
    """The one agent that the user installed these hosts as. Checked-in settings name none."""
    from lessonbook.hosts.fields import object_in, text
    from lessonbook.state import Home

    names = {text(object_in(Home().receipts / f"{host}.json"), "agent") for host in hosts} - {""}
    return names.pop() if len(names) == 1 else None


def shells_agent() -> str | None:
    """The agent of the host whose shell runs this command, so that it is the hooks' agent too."""
    hosts = [host for host, variable in _SET_IN_ITS_SHELL.items() if os.environ.get(variable)]
    return users_agent(*hosts) if hosts and not os.environ.get("LESSONS_AGENT") else None


def sender_of(payload: object, host: str) -> str:
    """The program that sent a payload to the hook that was installed for `host`.

    Cursor, Copilot CLI and VS Code run Claude Code's hooks, and VS Code runs Copilot's too. Their
    payloads look alike, but say in different ways that a command failed.
    """
    if host not in ("claude-code", "copilot") or not isinstance(payload, dict):
        return host
    keys = payload.keys()
    if "cursor_version" in keys:
        return "cursor"
    if "hookEventName" in keys or payload.get("tool_name") in VS_CODE_SHELL_TOOLS:
        return "vs-code"
    if keys & {"tool_result", "sessionId", "stop_reason"}:
        return "copilot"
    if "timestamp" not in keys or keys & {"tool_use_id", "permission_mode"}:
        return host
    return "vs-code" if "transcript_path" in keys else "copilot"
