"""Codex keeps its MCP servers in TOML and its hooks in JSON."""

from lessonbook.forge.tokens import AGENT_VARIABLES
from lessonbook.hosts.codex import END_SECONDS
from lessonbook.hosts.settings.json_syntax import JSON
from lessonbook.hosts.settings.toml_syntax import TOML
from lessonbook.hosts.setup import SETTING_VARIABLES, Commands, Config, Setup

# Unattended, Codex cancels a tool that sends something unless it is approved beforehand.
_SENDING_TOOLS = ("propose", "propose_wordings", "submit_intake", "rework", "withdraw")


def setup(commands: Commands) -> Setup:
    file = commands.folder / "config.toml"
    settings = ("LESSONS_AGENT", *SETTING_VARIABLES) if commands.project else ()
    defaults = {
        "env_vars": [*AGENT_VARIABLES, "SSH_AUTH_SOCK", *settings],  # a server gets no others
        "tools": {tool: {"approval_mode": "approve"} for tool in _SENDING_TOOLS},
    }
    hooks = [
        commands.hook_group("SessionStart"),
        commands.hook_group("SubagentStart"),
        *(commands.hook_group(event, "Bash") for event in ("PreToolUse", "PostToolUse")),
        commands.hook_group("SessionEnd", timeout=END_SECONDS),
    ]
    notes = [
        "Codex skips new and changed hooks until you trust them: open Codex, type /hooks.",
        "Codex may send and withdraw proposals and notes without asking. To be asked, set each "
        f'approval_mode in {file} to "prompt".',
        *["Codex reads these files only in a project that you trust."] * bool(commands.project),
    ]
    return Setup(
        [
            Config(file, TOML, [commands.server("mcp_servers", defaults=defaults)]),
            Config(commands.folder / "hooks.json", JSON, hooks),
        ],
        notes=notes,
    )
