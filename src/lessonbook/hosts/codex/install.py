"""Codex keeps its MCP servers in TOML and its hooks in JSON."""

from lessonbook.hosts.codex import home
from lessonbook.hosts.settings.json_syntax import JSON
from lessonbook.hosts.settings.toml_syntax import TOML
from lessonbook.hosts.setup import Commands, Config, Setup


def setup(commands: Commands) -> Setup:
    hooks = [commands.hook_group(event, "Bash") for event in ("PreToolUse", "PostToolUse")]
    return Setup(
        [
            Config(home() / "config.toml", TOML, [commands.server("mcp_servers")]),
            Config(home() / "hooks.json", JSON, [commands.hook_group("SessionStart"), *hooks]),
        ],
        notes=["Codex skips new and changed hooks until you trust them: open Codex, type /hooks."],
    )
