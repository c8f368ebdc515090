"""Work that must not keep an agent waiting."""

import sys
import time

from lessonbook.corpus.local import LocalCorpus


def spawn(corpus: LocalCorpus, *arguments: str) -> None:
    """Start a `lessons` command on this corpus, which outlives its caller and prints nowhere."""
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", "lessonbook", *arguments, "--repo", str(corpus.root)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def seconds_since_sync(corpus: LocalCorpus) -> int | None:
    stamp = corpus.state.sync_stamp
    return max(0, int(time.time() - stamp.stat().st_mtime)) if stamp.is_file() else None
