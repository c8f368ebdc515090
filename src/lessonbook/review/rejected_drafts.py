"""The drafts whose proposal was rejected. Every search reads this, so it imports little."""

import json
from pathlib import Path

from lessonbook.text import read_bounded

REJECTED_FILE = ".rejected.json"


def rejected_drafts(folder: Path) -> dict[str, str]:
    """The reason for each file. One that its author has changed since is a draft again."""
    try:
        noted = json.loads((folder / REJECTED_FILE).read_bytes())
        from lessonbook.review.outbox import digest  # most nodes have no such file

        return {
            str(file): str(reason)
            for path, (typed, reason) in noted.items()
            if (file := folder / path).is_file() and digest(read_bounded(file)) == typed
        }
    except (OSError, ValueError, TypeError, AttributeError):  # the next sync writes it again
        return {}
