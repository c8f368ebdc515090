"""OpenClaw."""

import re
from typing import TYPE_CHECKING

from lessonbook.hosts.fields import Outcome, content_text, exited, field, host_folder, integer, text

if TYPE_CHECKING:
    from pathlib import Path

SHELL_TOOL = "exec"


def home() -> "Path":
    return host_folder("OPENCLAW_STATE_DIR", ".openclaw")


def shell_outcome(result: object) -> Outcome:
    # `aggregated` is the command's own output, without the blocks that plugins add.
    output = text(result, "details", "aggregated") or content_text(field(result, "content"))
    output = re.sub(r"\(Command exited with code -?\d+\)", "", output)
    return exited(output, integer(result, "details", "exitCode"))
