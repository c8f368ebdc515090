"""Work that must not keep an agent waiting."""

import sys
import time
from pathlib import Path

from lessonbook.corpus import Corpus


def spawn(corpus: Corpus, *arguments: str) -> None:
    """Start a `lessons` command on this corpus, which outlives its caller and prints nowhere."""
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", "lessonbook", *arguments, "--repo", str(corpus.root)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def sync_stamp(corpus: Corpus) -> Path:
    return corpus.state / "synced" / corpus.place


def seconds_since_sync(corpus: Corpus) -> int | None:
    stamp = sync_stamp(corpus)
    return max(0, int(time.time() - stamp.stat().st_mtime)) if stamp.is_file() else None
