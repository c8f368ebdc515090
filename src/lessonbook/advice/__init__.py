"""What is put before a model unasked. hosts/ only translates payloads."""
