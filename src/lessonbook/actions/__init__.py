"""Use cases that span several parts of a corpus."""
