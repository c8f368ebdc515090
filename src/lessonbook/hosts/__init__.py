"""The programs that agents run in.

Each host has a package with `hook.py`, `install.py` and `transcript.py`. They are imported one
at a time, so that a hook, which runs around every command, loads nothing else.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from lessonbook.errors import LessonsError

HOSTS = ("claude-code", "codex", "hermes", "openclaw", "cursor", "gemini")
_OTHER_NAMES = {"claude": "claude-code", "gemini-cli": "gemini"}


def host_named(typed: str) -> str:
    name = "-".join(typed.lower().replace("_", " ").split())
    name = _OTHER_NAMES.get(name, name)
    if name not in HOSTS:
        raise LessonsError(f"{typed!r} is no host that lessons knows. Use {', '.join(HOSTS)}.")
    return name


def host_module(host: str, part: str = "") -> ModuleType:
    package = f"{__name__}.{host_named(host).replace('-', '_')}"
    return import_module(f"{package}.{part}" if part else package)


def host_home(host: str) -> Path:
    """The folder with the host's settings, its transcripts and its own `skills/`."""
    return Path(host_module(host).home())
