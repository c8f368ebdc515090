"""Where a search gets its candidates: the index on disk, a plain scan, or embeddings."""
