"""OpenCode."""

from typing import TYPE_CHECKING

from lessonbook.hosts.fields import Outcome, exited, host_folder, integer, text, without_injected

if TYPE_CHECKING:
    from pathlib import Path

PROJECT_FOLDER = ".opencode"
SHELL_TOOL = "bash"


def home() -> "Path":
    return host_folder("XDG_CONFIG_HOME", ".config") / "opencode"


def shell_outcome(result: object) -> Outcome:
    # A second copy of our plugin gets the output that the first has added to.
    return exited(without_injected(text(result, "output")), integer(result, "metadata", "exit"))
