"""How a host's `install.py` describes what it needs: entries in its settings, and whole files."""

import json
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lessonbook.forge.tokens import GH_LOGIN
from lessonbook.hosts import host_home, host_module
from lessonbook.hosts.fields import items, text
from lessonbook.hosts.hook import HOST_TIMEOUT_SECONDS
from lessonbook.hosts.settings.spans import KeyPath, Syntax

NAME = "lessons"
ASSETS = Path(__file__).parent / "assets"
OURS = "Written by `lessons install`"  # in each file that we own
# Hosts start servers with a filtered environment, and every process must find the same state.
SETTING_VARIABLES = ("LESSONS_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "LESSONS_SHARE", GH_LOGIN)


@dataclass(frozen=True)
class Entry:
    """A value of ours at `path`, or with `in_list` an item of ours in the list there."""

    path: KeyPath
    value: Any
    is_ours: Callable[[Any], bool]
    in_list: bool = False
    only_if_list_is_used: bool = False
    # More of the table at `path`. Here a value of the user's stays, and a list is added to.
    defaults: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    file: Path
    syntax: Syntax
    entries: Sequence[Entry]
    required: Mapping[str, Any] = field(default_factory=dict)  # what any such file must have
    if_new: Mapping[str, Any] = field(default_factory=dict)  # what a file of ours starts with


@dataclass(frozen=True)
class Setup:
    configs: Sequence[Config]
    plugin: Mapping[Path, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Commands:
    """How the host is to run lessons."""

    host: str
    program: Sequence[str] = (NAME,)
    options: Sequence[str] = ()
    hook_options: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    project: Path | None = None  # the top of the repository, for settings that are checked in
    tokens: Sequence[str] = ("LESSONS_TOKEN",)  # the variables to pass on by name

    @property
    def folder(self) -> Path:
        """The host's folder in the repository, or else the user's."""
        if self.project:
            return self.project / str(host_module(self.host).PROJECT_FOLDER)
        return host_home(self.host)

    @property
    def hook(self) -> list[str]:
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        prefix = ["env", *settings] if settings else []
        return [*prefix, *self.program, "hook", self.host, *self.options, *self.hook_options]

    @property
    def mcp(self) -> list[str]:
        return [*self.program, "mcp", *self.options]

    @property
    def shell_line(self) -> str:
        # Hosts block the agent's command on some exit codes, such as that of a missing program.
        # A program that is named without its path need not be installed at all.
        quiet = " 2>/dev/null" if list(self.program) == [NAME] else ""
        return f"{shlex.join(self.hook)}{quiet} || true"

    @property
    def plugin_hook(self) -> dict[str, Any]:
        return {"command": self.hook, "seconds": HOST_TIMEOUT_SECONDS}

    def setup(self) -> Setup:
        setup: Setup = host_module(self.host, "install").setup(self)
        return setup

    def server(self, *table: str, defaults: Mapping[str, Any] | None = None, **more: str) -> Entry:
        environment = {"env": dict(self.environment)} if self.environment else {}
        value = {**more, "command": self.mcp[0], "args": self.mcp[1:], **environment}
        return Entry((*table, NAME), value, is_our_server, defaults=defaults or {})

    def tokens_by_name(self, reference: str) -> dict[str, Any]:
        """`reference` is how the host's settings refer to the variable NAME."""
        return {"env": {name: reference.replace("NAME", name) for name in self.tokens}}

    def shell_hook(self, timeout: int = HOST_TIMEOUT_SECONDS) -> dict[str, Any]:
        return {"command": self.shell_line, "timeout": timeout}

    def hook_entry(self, event: str, value: Mapping[str, Any]) -> Entry:
        return Entry(("hooks", event), value, self.is_hook, in_list=True)

    def hook_group(self, event: str, tool: str = "", timeout: int = HOST_TIMEOUT_SECONDS) -> Entry:
        """A hook in Claude Code's layout, which Codex and Gemini share."""
        matcher = {"matcher": tool} if tool else {}
        hook = {"type": "command", **self.shell_hook(timeout)}
        return self.hook_entry(event, {**matcher, "hooks": [hook]})

    def is_hook(self, item: Any) -> bool:
        if group := items(item, "hooks"):
            return all(map(self.is_hook, group))
        ours = rf"\b(lessons|lessonbook)(\.exe)?['\"]? hook {self.host}\b"
        return bool(re.search(ours, hook_line(item)))

    def plugin(self, folder: Path, assets: Mapping[str, str]) -> dict[Path, str]:
        """A plugin's files, from their names in `assets/`, and the command for it to run."""
        files = {
            name: (ASSETS / self.host / source).read_text("utf-8")
            for name, source in assets.items()
        }
        files["hook.json"] = json.dumps({"origin": OURS, **self.plugin_hook}, indent=2) + "\n"
        return {folder / name: content for name, content in files.items()}


def listed(path: KeyPath, item: str, *, only_if_list_is_used: bool = False) -> Entry:
    return Entry(path, item, lambda other: other == item, True, only_if_list_is_used)


def hook_line(hook: Any) -> str:
    return text(hook, "command") or text(hook, "bash")


def server_words(server: Any) -> list[str]:
    command = items(server, "command") or [text(server, "command")]
    return [text(word) for word in (*command, *items(server, "args"))]


def is_our_server(server: Any) -> bool:
    words = server_words(server)
    return "mcp" in words and any(Path(word).stem in (NAME, "lessonbook") for word in words)
