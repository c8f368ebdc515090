"""Cursor gets no hook before a command: those decide permissions, and its editor was not run."""

from lessonbook.hosts.moments import END_SECONDS
from lessonbook.hosts.settings.json_syntax import JSON_WITH_COMMENTS
from lessonbook.hosts.setup import Commands, Config, Setup

_SHELL = {"matcher": "Shell"}


def setup(commands: Commands) -> Setup:
    hooks = [
        commands.hook_entry("sessionStart", commands.shell_hook()),
        commands.hook_entry("postToolUse", commands.shell_hook() | _SHELL),
        commands.hook_entry("postToolUseFailure", commands.shell_hook() | _SHELL),
        commands.hook_entry("sessionEnd", commands.shell_hook(END_SECONDS)),
    ]
    server = commands.server("mcpServers", defaults=commands.tokens_by_name("${env:NAME}"))
    return Setup(
        [
            Config(commands.folder / "mcp.json", JSON_WITH_COMMENTS, [server]),
            Config(commands.folder / "hooks.json", JSON_WITH_COMMENTS, hooks, {"version": 1}),
        ]
    )
