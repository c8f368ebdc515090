"""A corpus as this node has it."""
