"""Automation that reads the journal and only ever proposes."""
