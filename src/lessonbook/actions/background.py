"""Work that must not keep an agent waiting."""

import os
import sys
import time
from contextlib import ExitStack

from lessonbook.corpus.local import LocalCorpus

_LIMIT_SECONDS = 30 * 60  # `__main__` sets the alarm
_CLOCK_SLACK_SECONDS = 5  # a file server's clock may be a little ahead


def spawn(corpus: LocalCorpus, *arguments: str) -> None:
    """Start a `lessons` command that outlives its caller, unless one of its kind still runs."""
    import fcntl
    import subprocess

    with ExitStack() as held:
        try:
            corpus.state.background.mkdir(parents=True, exist_ok=True)
            lock = held.enter_context((corpus.state.background / f"{arguments[0]}.lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:  # one runs, or it could store nothing anyway
            return
        subprocess.Popen(
            [sys.executable, "-P", "-m", "lessonbook", *arguments, "--repo", str(corpus.root)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=[lock.fileno()],  # the child holds the lock from here on
            env={**os.environ, "_LESSONS_ALARM": str(_LIMIT_SECONDS)},
        )


def seconds_since_sync(corpus: LocalCorpus) -> int | None:
    """None if there was none, or if the clock has been set back since."""
    stamp = corpus.state.sync_stamp
    age = time.time() - stamp.stat().st_mtime if stamp.is_file() else None
    return None if age is None or age < -_CLOCK_SLACK_SECONDS else max(0, int(age))
