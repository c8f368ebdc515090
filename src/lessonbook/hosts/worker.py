"""The process that `actions/recording.py` starts to send what was recorded, or to join."""

import os
import signal
import sys
import time
from pathlib import Path

from lessonbook.actions.recording import LIMIT_SECONDS, SENDING, WAITING_TO_SEND
from lessonbook.actions.setup import join_for_project
from lessonbook.actions.sync import sync
from lessonbook.corpus.local import LocalCorpus
from lessonbook.files import take_lock
from lessonbook.hosts.hook_log import log_error
from lessonbook.project import project_in
from lessonbook.state import join_lock


def send(root: str, delay: str) -> None:
    """At most one process sends and one waits, so a remote that stalls gathers no more."""
    corpus = LocalCorpus(root)
    waiting, due = corpus.state.background / WAITING_TO_SEND, time.monotonic() + float(delay)
    while not waiting.stat().st_size and time.monotonic() < due:
        time.sleep(0.05)
    with (corpus.state.background / SENDING).open("a") as sending:
        take_lock(sending, wait=True)
        is_last_chance = bool(waiting.stat().st_size) or not float(delay)
        waiting.write_text("")
        os.close(int(os.environ["_LESSONS_LOCK"]))  # what is recorded from now on needs another
        sync(corpus, background=not is_last_chance)


def join(url: str, folder: str) -> None:
    join_for_project(url, project_in(folder))
    os.utime(join_lock(url), (0, 0))  # only a join that failed holds back the next


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(LIMIT_SECONDS)
    job, first, second = sys.argv[1:]
    try:
        (send if job == "send" else join)(first, second)
    except Exception as error:
        if job == "join" or Path(first).is_dir():  # a deleted home is not made again
            log_error(f"{job} {first}", error)
