"""Failures that are expected. Each message names the cause and the next step."""

NEEDS_WSL = "This does not work on native Windows. Install and run lessons in WSL."


class LessonsError(Exception):
    """The base of every failure that is not a bug. `details` join the command's JSON."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class NotFoundError(LessonsError):
    """No record, proposal or event has the given id."""


class SecretError(LessonsError):
    """A text that was to be stored or sent holds a secret."""


class TooLargeError(LessonsError):
    """A text is over the limit for a record."""


class ConflictError(LessonsError):
    """A change cannot be merged with a newer one."""


class OfflineError(LessonsError):
    """The remote or the forge cannot be reached now; the same call may work later."""


class RefusedError(LessonsError):
    """The remote or the forge answered, and said no."""


def require_format(found: object, supported: int, what: str) -> None:
    """Refuse data that a later release wrote, rather than misread it."""
    if not str(found).isdecimal():
        raise LessonsError(f"{what} has no valid format number. Set format to {supported}.")
    if int(str(found)) > supported:
        cause = f"{what} is in format {found}, and this release reads up to format {supported}."
        raise LessonsError(f"{cause} Upgrade lessons; nothing was changed.")


def option(name: str) -> str:
    """How a message names an argument. The command line respells this as its flag."""
    return f"the option `{name}`"
