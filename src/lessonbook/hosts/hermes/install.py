"""Hermes needs a plugin: its shell hooks cannot add to a command's result."""

from lessonbook.hosts.hermes import home
from lessonbook.hosts.settings.yaml_syntax import YAML
from lessonbook.hosts.setup import NAME, Commands, Config, Setup, listed

_PLUGIN = {"plugin.yaml": "plugin.yaml", "__init__.py": "plugin.py"}


def setup(commands: Commands) -> Setup:
    server = commands.server("mcp_servers", defaults=commands.tokens_by_name("${NAME}"))
    entries = [server, listed(("plugins", "enabled"), NAME)]
    return Setup(
        [Config(home() / "config.yaml", YAML, entries)],
        commands.plugin(home() / "plugins" / NAME, _PLUGIN),
        notes=["Hermes starts MCP servers only if it was installed with its `mcp` extra."],
    )
