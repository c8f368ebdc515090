"""Hermes Agent."""

from typing import TYPE_CHECKING

from lessonbook.hosts.fields import Outcome, exited, host_folder, integer, leading_object, text

if TYPE_CHECKING:
    from pathlib import Path

SHELL_TOOL = "terminal"
_NOT_RUN = ("blocked", "approval_required", "pending_approval", "disabled")


def home() -> "Path":
    return host_folder("HERMES_HOME", ".hermes")


def shell_outcome(result: object) -> Outcome | None:
    """None when the command was not allowed to run."""
    fields = leading_object(result)
    if text(fields, "status") in _NOT_RUN:
        return None
    output = "\n".join(filter(None, (text(fields, "output"), text(fields, "error"))))
    in_background = "pid" in fields
    return exited(output, None if in_background else integer(fields, "exit_code"))
