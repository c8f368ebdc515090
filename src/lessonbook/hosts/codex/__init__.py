"""Codex CLI."""

from pathlib import Path

from lessonbook.hosts.fields import host_folder


def home() -> Path:
    return host_folder("CODEX_HOME", ".codex")
