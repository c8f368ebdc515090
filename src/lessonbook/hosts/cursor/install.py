"""Cursor gets no hook before a command: those are permission gates, and a bad reply blocks."""

from lessonbook.hosts.cursor import home
from lessonbook.hosts.settings.json_syntax import JSON_WITH_COMMENTS
from lessonbook.hosts.setup import Commands, Config, Entry, Setup

_SHELL = {"matcher": "Shell"}
_EVENTS = {"sessionStart": {}, "postToolUse": _SHELL, "postToolUseFailure": _SHELL}


def setup(commands: Commands) -> Setup:
    hooks = [
        Entry(("hooks", event), commands.shell_hook() | matcher, commands.is_hook, in_list=True)
        for event, matcher in _EVENTS.items()
    ]
    return Setup(
        [
            Config(home() / "mcp.json", JSON_WITH_COMMENTS, [commands.server("mcpServers")]),
            Config(home() / "hooks.json", JSON_WITH_COMMENTS, hooks, required={"version": 1}),
        ]
    )
