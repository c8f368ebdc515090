"""Gemini CLI has one settings file, and counts time-outs in milliseconds."""

from lessonbook.hosts.gemini import SHELL_TOOL
from lessonbook.hosts.hook import HOST_TIMEOUT_SECONDS
from lessonbook.hosts.moments import END_SECONDS
from lessonbook.hosts.settings.json_syntax import JSON_WITH_COMMENTS
from lessonbook.hosts.setup import Commands, Config, Setup


def setup(commands: Commands) -> Setup:
    timeout = HOST_TIMEOUT_SECONDS * 1000
    entries = [
        commands.server("mcpServers", defaults=commands.tokens_by_name("$NAME")),
        commands.hook_group("SessionStart", timeout=timeout),
        commands.hook_group("AfterTool", SHELL_TOOL, timeout),
        commands.hook_group("SessionEnd", timeout=END_SECONDS * 1000),
    ]
    return Setup(
        [Config(commands.folder / "settings.json", JSON_WITH_COMMENTS, entries)],
        notes=["Gemini CLI starts MCP servers only in folders that you trust."],
    )
