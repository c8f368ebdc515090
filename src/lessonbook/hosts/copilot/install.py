"""Copilot CLI reads every file in its folder of hooks, so ours have a file of their own."""

from lessonbook.hosts.copilot import POLL_TOOLS
from lessonbook.hosts.hook import HOST_TIMEOUT_SECONDS
from lessonbook.hosts.moments import END_SECONDS
from lessonbook.hosts.settings.json_syntax import JSON, JSON_WITH_COMMENTS
from lessonbook.hosts.setup import NAME, Commands, Config, Setup

_SHELLS = ("Bash", "powershell")
_END = {"timeoutSec": END_SECONDS}
# With these capitals, a payload names its event.
_EVENTS: dict[str, dict[str, str] | dict[str, int]] = {
    "SessionStart": {},
    "SubagentStart": {},
    "PreToolUse": {"matcher": "|".join(_SHELLS)},
    "PostToolUse": {"matcher": "|".join(_SHELLS + POLL_TOOLS)},
    "SessionEnd": _END,
    "Stop": _END,  # for VS Code, which has no SessionEnd
}


def setup(commands: Commands) -> Setup:
    hook = {"type": "command", "bash": commands.shell_line, "timeoutSec": HOST_TIMEOUT_SECONDS}
    entries = [commands.hook_entry(event, {**hook, **more}) for event, more in _EVENTS.items()]
    hooks = Config(commands.folder / "hooks" / f"{NAME}.json", JSON, entries, {"version": 1})
    if commands.project:
        server = commands.server("mcpServers", type="stdio")  # Claude Code reads the same entry
        return Setup(
            [Config(commands.project / ".mcp.json", JSON, [server]), hooks],
            notes=["Copilot CLI reads these files only in a folder that you trust."],
        )
    server = commands.server("mcpServers", type="local", defaults={"tools": ["*"]})
    return Setup([Config(commands.folder / "mcp-config.json", JSON_WITH_COMMENTS, [server]), hooks])
