"""Cursor. Its transcripts hold neither results nor usage, so there is no reader for them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

PROJECT_FOLDER = ".cursor"


def home() -> "Path":
    from pathlib import Path

    return Path.home() / ".cursor"
