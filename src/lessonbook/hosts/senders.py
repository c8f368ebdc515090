"""Which host sent a payload, where several run the hooks of one settings file.

Cursor, Copilot CLI and VS Code read Claude Code's settings, and VS Code reads Copilot's too. Their
payloads look alike, but say in different ways that a command failed.
"""

from typing import TYPE_CHECKING

from lessonbook.hosts.fields import text

if TYPE_CHECKING:
    from types import ModuleType

VS_CODE_SHELL_TOOLS = ("run_in_terminal", "runInTerminal", "runTerminalCommand")


def other_sender(payload: object, host: str) -> "ModuleType | None":
    """The sender's `hook.py`, unless the sender is `host`, which is named as its package is."""
    sender = _sender(payload) if isinstance(payload, dict) else None
    if sender in (None, host):
        return None
    return __import__(f"lessonbook.hosts.{sender}.hook", fromlist=["moment"])


def _sender(payload: dict[str, object]) -> str | None:
    keys = payload.keys()
    if "cursor_version" in keys:
        return "cursor"
    if "hookEventName" in keys or text(payload, "tool_name") in VS_CODE_SHELL_TOOLS:
        return "vs_code"
    if keys & {"tool_result", "sessionId", "stop_reason"}:
        return "copilot"
    if "timestamp" not in keys or keys & {"tool_use_id", "permission_mode"}:
        return None
    return "vs_code" if "transcript_path" in keys else "copilot"
