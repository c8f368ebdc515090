"""Claude Code keeps its MCP servers and its hooks in different files."""

from lessonbook.hosts.claude_code import SHELL_TOOL, home
from lessonbook.hosts.fields import host_folder
from lessonbook.hosts.settings.json_syntax import JSON
from lessonbook.hosts.setup import Commands, Config, Setup

_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


def setup(commands: Commands) -> Setup:
    servers = host_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    hooks = [commands.hook_group(event, SHELL_TOOL) for event in _TOOL_EVENTS]
    return Setup(
        [
            Config(servers, JSON, [commands.server("mcpServers", type="stdio")]),
            Config(home() / "settings.json", JSON, [commands.hook_group("SessionStart"), *hooks]),
        ]
    )
