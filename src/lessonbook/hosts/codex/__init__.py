"""Codex CLI."""

from typing import TYPE_CHECKING

from lessonbook.hosts.fields import host_folder

if TYPE_CHECKING:
    from pathlib import Path

PROJECT_FOLDER = ".codex"
END_SECONDS = 3  # the most that Codex gives a hook at the end of a session


def home() -> "Path":
    return host_folder("CODEX_HOME", ".codex")
