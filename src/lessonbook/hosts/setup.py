"""How a host's `install.py` describes what it needs: entries in its settings, and whole files."""

import json
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lessonbook.hosts.fields import items, text
from lessonbook.hosts.hook import HOST_TIMEOUT_SECONDS
from lessonbook.hosts.settings.spans import KeyPath, Syntax

NAME = "lessons"
ASSETS = Path(__file__).parent / "assets"
OURS = "Written by `lessons install`"  # in each file that we own


@dataclass(frozen=True)
class Entry:
    """A value of ours at `path`, or with `in_list` an item of ours in the list there."""

    path: KeyPath
    value: Any
    is_ours: Callable[[Any], bool]
    in_list: bool = False
    only_if_list_is_used: bool = False


@dataclass(frozen=True)
class Config:
    file: Path
    syntax: Syntax
    entries: Sequence[Entry]
    required: Mapping[str, Any] = field(default_factory=dict)  # what any such file must have


@dataclass(frozen=True)
class Setup:
    configs: Sequence[Config]
    plugin: Mapping[Path, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Commands:
    """How the host is to run lessons."""

    host: str
    program: Sequence[str]
    options: Sequence[str]
    hook_options: Sequence[str]
    environment: Mapping[str, str]

    @property
    def hook(self) -> list[str]:
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        prefix = ["env", *settings] if settings else []
        return [*prefix, *self.program, "hook", self.host, *self.options, *self.hook_options]

    def server(self, *table: str, **more: str) -> Entry:
        words = [*self.program, "mcp", *self.options]
        environment = {"env": dict(self.environment)} if self.environment else {}
        value = {**more, "command": words[0], "args": words[1:], **environment}
        return Entry((*table, NAME), value, _is_our_server)

    def shell_hook(self, timeout: int = HOST_TIMEOUT_SECONDS) -> dict[str, Any]:
        # Hosts block the agent's command on some exit codes, such as that of a missing program.
        return {"command": f"{shlex.join(self.hook)} || true", "timeout": timeout}

    def hook_group(self, event: str, tool: str = "", timeout: int = HOST_TIMEOUT_SECONDS) -> Entry:
        """A hook in Claude Code's layout, which Codex and Gemini share."""
        matcher = {"matcher": tool} if tool else {}
        group = {**matcher, "hooks": [{"type": "command", **self.shell_hook(timeout)}]}
        return Entry(("hooks", event), group, self.is_hook, in_list=True)

    def is_hook(self, item: Any) -> bool:
        if group := items(item, "hooks"):
            return all(map(self.is_hook, group))
        ours = rf"\b(lessons|lessonbook)(\.exe)?['\"]? hook {self.host}\b"
        return bool(re.search(ours, text(item, "command")))

    def plugin(self, folder: Path, assets: Mapping[str, str]) -> dict[Path, str]:
        """A plugin's files, from their names in `assets/`, and the command for it to run."""
        hook = {"origin": OURS, "command": self.hook, "seconds": HOST_TIMEOUT_SECONDS}
        files = {
            name: (ASSETS / self.host / source).read_text("utf-8")
            for name, source in assets.items()
        }
        files["hook.json"] = json.dumps(hook, indent=2) + "\n"
        return {folder / name: content for name, content in files.items()}


def listed(path: KeyPath, item: str, *, only_if_list_is_used: bool = False) -> Entry:
    return Entry(path, item, lambda other: other == item, True, only_if_list_is_used)


def _is_our_server(server: Any) -> bool:
    words = [text(word) for word in (text(server, "command"), *items(server, "args"))]
    return "mcp" in words and any(Path(word).stem in (NAME, "lessonbook") for word in words)
