"""Cursor. Its transcripts hold neither results nor usage, so there is no reader for them."""

from pathlib import Path


def home() -> Path:
    return Path.home() / ".cursor"
