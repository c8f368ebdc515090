"""What of ours stands in a host's files now."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.hosts.changes import content_of
from lessonbook.hosts.entries import installed_values, missing_defaults
from lessonbook.hosts.fields import items, leading_object, text
from lessonbook.hosts.settings.document import Document, dotted
from lessonbook.hosts.setup import OURS, Commands, Config, hook_line, is_our_server
from lessonbook.state import install_receipt, install_receipts

_MAX_BYTES = 64 << 20


@dataclass
class Installation:
    hooks: list[list[str]] = field(default_factory=list)  # the words of each different command
    server: Any = None
    missing: list[str] = field(default_factory=list)  # parts that this release would write
    unreadable: list[str] = field(default_factory=list)
    switched_off: list[str] = field(default_factory=list)


def receipt_file(commands: Commands) -> Path:
    if commands.project:
        return install_receipts() / "projects" / f"{commands.host}.json"
    return install_receipt(commands.host)


def installation(commands: Commands) -> Installation:
    found, setup = Installation(), commands.setup()
    for config in setup.configs:
        try:
            _read_settings(config, found)
        except LessonsError as error:
            cause = str(error).partition(", so nothing was changed")[0]
            found.unreadable.append(cause.partition(". Correct that")[0])
    for file in setup.plugin:
        content = b""
        with suppress(LessonsError):
            content = _content(file)
        if OURS.encode() not in content:
            found.missing.append(str(file))
        elif words := _plugin_command(content.decode(errors="replace")):
            found.hooks.append(words)
    return found


def _content(file: Path) -> bytes:
    """In a cloned repository, the name may be a link to a device."""
    with suppress(OSError):
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return b""
    return content_of(file) or b""


def _read_settings(config: Config, found: Installation) -> None:
    document = Document(config.file, _content(config.file), config.syntax)
    if document.data.get("disableAllHooks") is True:
        found.switched_off.append(f"`disableAllHooks` in {config.file}")
    for entry in config.entries:
        values = installed_values(document, entry)
        absent = [path for path, _ in missing_defaults(document, entry)] if values else [entry.path]
        if not entry.only_if_list_is_used:
            found.missing += [f"`{dotted(path)}` in {config.file}" for path in absent]
        for value in values:
            if is_our_server(value):
                found.server = value
                if value.get("enabled") is False:
                    found.switched_off.append(f"`{dotted(entry.path)}.enabled` in {config.file}")
            elif entry.path[0] == "hooks":
                lines = (_words(hook_line(hook)) for hook in items(value, "hooks") or [value])
                found.hooks += [words for words in lines if words not in found.hooks]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line.removesuffix(" || true").removesuffix(" 2>/dev/null"))
    except ValueError:
        return [line]


def _plugin_command(content: str) -> list[str]:
    """From `hook.json`, or from the line that holds the same in a plugin of one file."""
    hook = leading_object(re.sub(r"(?s)\A.*?\nconst hook = ", "", content))
    return [text(word) for word in items(hook, "command")]
