"""OpenClaw has no command hooks, so it needs a plugin."""

import os
from pathlib import Path

from lessonbook.hosts.openclaw import home
from lessonbook.hosts.settings.json_syntax import JSON5
from lessonbook.hosts.setup import NAME, Commands, Config, Entry, Setup, listed

_PLUGIN = {name: name for name in ("package.json", "openclaw.plugin.json", "index.js")}


def setup(commands: Commands) -> Setup:
    file = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or home() / "openclaw.json").expanduser()
    folder = home() / "lessons-plugin"
    # Without this access a plugin cannot put the brief before the first prompt.
    enabled = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    entries = [
        commands.server("mcp", "servers"),
        listed(("plugins", "load", "paths"), str(folder)),
        listed(("plugins", "allow"), NAME, only_if_list_is_used=True),
        Entry(("plugins", "entries", NAME), enabled, lambda entry: isinstance(entry, dict)),
    ]
    return Setup(
        [Config(file, JSON5, entries)],
        commands.plugin(folder, _PLUGIN),
        notes=[
            "Restart OpenClaw's gateway, if it is running, to load the plugin.",
            "OpenClaw gives a server no token. If agents have one, add "
            f'"LESSONS_TOKEN": "${{LESSONS_TOKEN}}" to mcp.servers.lessons.env in {file}.',
        ],
    )
