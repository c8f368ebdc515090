"""Work that must not keep an agent waiting."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from lessonbook.corpus.checked_in import await_join, choose, joined_root
from lessonbook.corpus.local import LocalCorpus
from lessonbook.files import is_held
from lessonbook.journal.database import JournalError
from lessonbook.project import Project
from lessonbook.state import join_lock

LIMIT_SECONDS = 30 * 60  # the child sets an alarm
_CLOCK_SLACK_SECONDS = 5  # a file server's clock may be a little ahead
_SOON_SECONDS = 2  # what an agent records in one go leaves in one push
_JOIN_AGAIN_SECONDS = 60
WAITING_TO_SEND, SENDING = "waiting-to-send.lock", "sending.lock"


def spawn(corpus: LocalCorpus, *arguments: str) -> None:
    """Start a `lessons` command that outlives its caller, unless one of its kind still runs."""
    lock = corpus.state.background / f"{arguments[0]}.lock"
    _detach(lock, "lessonbook", *arguments, "--repo", str(corpus.root))


def send_soon(corpus: LocalCorpus) -> None:
    for each in filter(None, (corpus, corpus.fleet)):  # feedback goes to the lesson's own corpus
        with suppress(JournalError):
            if each.is_shared and each.share != "off" and each.journal.unsent():
                _start_sender(each, _SOON_SECONDS)


def send_now(corpus: LocalCorpus, seconds: float) -> None:
    """Wait for at most `seconds`. The sender goes on after that, if the machine does."""
    from lessonbook.review.outbox import Outbox

    def has_unsent() -> bool:
        items = Outbox(corpus.state.outbox).items()
        has_events = corpus.share != "off" and corpus.journal.unsent()
        return bool(has_events) or any(item.state == "queued" for item in items)

    deadline = time.monotonic() + seconds
    if not (corpus.is_shared and corpus.has_consent and has_unsent()):
        return
    _start_sender(corpus, 0)
    locks = [corpus.state.background / name for name in (WAITING_TO_SEND, SENDING)]
    while time.monotonic() < deadline and any(map(is_held, locks)) and has_unsent():
        time.sleep(0.05)


def _start_sender(corpus: LocalCorpus, delay: float) -> None:
    lock = corpus.state.background / WAITING_TO_SEND
    if not delay:  # one that already waits goes at once
        with suppress(OSError):
            lock.write_text("now")
    _detach(lock, "lessonbook.hosts.worker", "send", str(corpus.root), str(delay))


def join_in_background(project: Project, url: str, seconds: float) -> Path | None:
    """The project's corpus, if it is joined or can be within `seconds`."""
    if root := joined_root(project, url):
        return root
    choose(project, url)
    lock = join_lock(url)
    age = time.time() - lock.stat().st_mtime if lock.exists() else _JOIN_AGAIN_SECONDS
    if not is_held(lock) and not 0 <= age < _JOIN_AGAIN_SECONDS:
        lock.touch()
        _detach(lock, "lessonbook.hosts.worker", "join", url, str(project.folders[0]))
    return await_join(project, url, seconds)


def _detach(lock: Path, module: str, *arguments: str) -> None:
    import fcntl
    import subprocess

    with ExitStack() as held:
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            file = held.enter_context(lock.open("a+"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:  # one runs, or it could store nothing anyway
            return
        subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=[file.fileno()],  # the child holds the lock from here on
            env={
                **os.environ,
                "_LESSONS_ALARM": str(LIMIT_SECONDS),
                "_LESSONS_LOCK": str(file.fileno()),
            },
        )


def seconds_since_sync(corpus: LocalCorpus) -> int | None:
    """None if there was none, or if the clock has been set back since."""
    stamp = corpus.state.sync_stamp
    age = time.time() - stamp.stat().st_mtime if stamp.is_file() else None
    return None if age is None or age < -_CLOCK_SLACK_SECONDS else max(0, int(age))
