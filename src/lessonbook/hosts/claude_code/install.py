"""Claude Code keeps its MCP servers and its hooks in different files."""

from lessonbook.hosts.claude_code import SHELL_TOOLS
from lessonbook.hosts.fields import host_folder
from lessonbook.hosts.moments import END_SECONDS
from lessonbook.hosts.settings.json_syntax import JSON
from lessonbook.hosts.setup import Commands, Config, Setup

_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


def setup(commands: Commands) -> Setup:
    own = host_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    servers = commands.project / ".mcp.json" if commands.project else own
    hooks = [
        commands.hook_group("SessionStart"),
        commands.hook_group("SubagentStart"),
        *(commands.hook_group(event, "|".join(SHELL_TOOLS)) for event in _TOOL_EVENTS),
        commands.hook_group("UserPromptSubmit"),  # reports a failure in the background
        commands.hook_group("SessionEnd", timeout=END_SECONDS),
    ]
    return Setup(
        [
            Config(servers, JSON, [commands.server("mcpServers", type="stdio")]),
            Config(commands.folder / "settings.json", JSON, hooks),
        ],
        notes=["Claude Code asks each user once to approve the server."] * bool(commands.project),
    )
