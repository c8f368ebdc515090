"""The jobs: harvest, curate and verify. They read the journal, and only ever propose."""
