"""Cursor. Its transcripts hold neither results nor usage, so there is no reader for them."""
