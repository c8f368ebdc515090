"""A sync, and the hosts' skill links after it: once, or for as long as a process lives."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from lessonbook.actions.sync import SyncReport, sync
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.hosts.links import refresh_links


def sync_and_link(corpus: LocalCorpus, *, background: bool = False) -> SyncReport:
    report = sync(corpus, background=background)
    warnings = [warning for links in refresh_links(corpus) for warning in links.warnings]
    return replace(report, warnings=(*report.warnings, *warnings))


def keep_syncing(
    corpus: LocalCorpus, interval: float, wake: threading.Event | None = None
) -> Iterator[SyncReport | LessonsError]:
    """Sync every `interval` seconds, and whenever `wake` is set, whatever goes wrong.

    A round in which another process synced is left out, so a node's sessions share one series.
    """
    wake = wake or threading.Event()
    while True:
        due = time.monotonic() + interval
        wake.clear()
        try:
            yield sync_and_link(corpus, background=True)
        except LessonsError as error:
            yield error
        except OSError as error:
            yield LessonsError(str(error))
        stamp = _last_sync(corpus)
        while not wake.wait(due - time.monotonic()) and stamp != (newer := _last_sync(corpus)):
            stamp, due = newer, time.monotonic() + interval


def _last_sync(corpus: LocalCorpus) -> int:
    try:
        return corpus.state.sync_stamp.stat().st_mtime_ns
    except OSError:
        return 0
