"""A shared memory of failures for fleets of AI agents, kept in Git."""
