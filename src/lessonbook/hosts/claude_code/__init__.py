"""Claude Code."""

import re
from typing import TYPE_CHECKING

from lessonbook.hosts.fields import Outcome, exited, field, host_folder

if TYPE_CHECKING:
    from pathlib import Path

PROJECT_FOLDER = ".claude"
SHELL_TOOLS = ("Bash", "PowerShell")


def home() -> "Path":
    return host_folder("CLAUDE_CONFIG_DIR", ".claude")


def failure(error: str) -> Outcome | None:
    """An error without an exit code is a denial or an invalid call: no command ran."""
    found = re.match(r"Exit code (-?\d{1,10})\n?", error)
    return exited(error[found.end() :], int(found[1])) if found else None


def success(output: str, response: object) -> Outcome:
    unfinished = field(response, "interrupted") or field(response, "backgroundTaskId")
    return exited(output, None if unfinished else 0)
