"""OpenCode has no command hooks, so it needs a plugin."""

import json

from lessonbook.hosts.settings.json_syntax import JSON5
from lessonbook.hosts.setup import ASSETS, NAME, Commands, Config, Entry, Setup, is_our_server

# OpenCode would add this to a file that lacks it, and leave a change in every clone.
_SCHEMA = {"$schema": "https://opencode.ai/config.json"}


def setup(commands: Commands) -> Setup:
    folder = commands.project or commands.folder
    files = [folder / "opencode.jsonc", folder / "opencode.json"]
    present = [file for file in files if file.is_file()] or files[1:]
    # Where there are both, the one that has our entry keeps it.
    ours = (f for f in present if f.is_file() and f'"{NAME}"'.encode() in f.read_bytes())
    environment = {"environment": dict(commands.environment)} if commands.environment else {}
    server = {"type": "local", "command": commands.mcp, **environment}
    entry = Entry(("mcp", NAME), server, is_our_server)
    source = (ASSETS / "opencode" / "plugin.js").read_text("utf-8")
    plugin = source.replace("const hook = {};", f"const hook = {json.dumps(commands.plugin_hook)};")
    return Setup(
        [Config(next(ours, present[0]), JSON5, [entry], if_new=_SCHEMA)],
        {commands.folder / "plugins" / f"{NAME}.js": plugin},
    )
