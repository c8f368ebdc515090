"""Changes single values in a host's settings, and leaves every other byte as its user wrote it."""
