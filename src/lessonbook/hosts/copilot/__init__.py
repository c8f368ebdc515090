"""GitHub Copilot CLI."""

import re
from typing import TYPE_CHECKING

from lessonbook.hosts.fields import Outcome, exited, host_folder, text

if TYPE_CHECKING:
    from pathlib import Path

PROJECT_FOLDER = ".github"
SHELL_TOOLS = ("bash", "powershell")
POLL_TOOLS = ("read_bash", "read_powershell")  # for a command that goes on in the background
_TRAILER = r"\n?<(?:shellId: [^<>]* completed|exited) with exit code (-?\d{1,10})>\s*\Z"


def home() -> "Path":
    return host_folder("COPILOT_HOME", ".copilot")


def shell_outcome(result: str) -> Outcome:
    """Copilot calls every command that ran a success. The exit code ends the text, once known."""
    found = re.search(_TRAILER, result[-200:])
    return exited(result.removesuffix(found[0]), int(found[1])) if found else exited(result, None)


def stored_output(result: object) -> str:
    """In a transcript. Where hooks have added to `content`, `detailedContent` is without that."""
    return text(result, "detailedContent") or text(result, "content")
