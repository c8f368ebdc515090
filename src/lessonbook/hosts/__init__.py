"""The programs that agents run in.

Each host has a package with `hook.py`, `install.py` and `transcript.py`. They are imported one
at a time, so that a hook, which runs around every command, loads nothing else. For the same reason
a host's `__init__.py` and `hook.py` import only json, os, re and typing at the top.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path
    from types import ModuleType

HOSTS = ("claude-code", "codex", "hermes", "openclaw", "cursor", "gemini", "copilot", "opencode")
IN_TRIAL = "_LESSONS_TRIAL"  # set for a hook or a server that `lessons status` tries
_OTHER_NAMES = {
    "claude": "claude-code",
    "gemini-cli": "gemini",
    "copilot-cli": "copilot",
    "github-copilot": "copilot",
    "github-copilot-cli": "copilot",
}


def host_named(typed: str) -> str:
    name = "-".join(typed.lower().replace("_", " ").split())
    name = _OTHER_NAMES.get(name, name)
    if name not in HOSTS:
        from lessonbook.errors import LessonsError

        raise LessonsError(f"{typed!r} is no host that lessons knows. Use {', '.join(HOSTS)}.")
    return name


def host_module(host: str, part: str = "") -> "ModuleType":
    package = f"{__name__}.{host_named(host).replace('-', '_')}"
    return __import__(f"{package}.{part}" if part else package, fromlist=["__name__"])


def host_home(host: str) -> "Path":
    """The folder with the host's settings and its own `skills/`."""
    home: Path = host_module(host).home()
    return home
