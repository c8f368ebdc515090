"""Gemini CLI."""

import re
from typing import TYPE_CHECKING

from lessonbook.hosts.fields import Outcome, exited, host_folder, without_injected

if TYPE_CHECKING:
    from pathlib import Path

PROJECT_FOLDER = ".gemini"
SHELL_TOOL = "run_shell_command"
_TRAILER = re.compile(
    r"(?:\nExit Code: (?P<code>-?\d{1,10}))?(?P<signal>\nSignal: .*)?"
    r"(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: \d+)?\Z"
)


def home() -> "Path":
    return host_folder("GEMINI_CLI_HOME", "") / ".gemini"


def shell_outcome(result: str) -> Outcome:
    """The exit code is a line at the end of the text, and is left out when it is 0."""
    body = without_injected(result)
    body = body.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    trailer = _TRAILER.search(body, max(len(body) - 1000, 0))
    if not body.startswith("Output:") or not trailer:
        return exited(body, None)
    output = body[len("Output:") : trailer.start()].strip()
    return exited(output, None if trailer["signal"] else int(trailer["code"] or 0))
