"""A sync, and the hosts' skill links after it: once, or for as long as a process lives."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from lessonbook.actions.sync import SyncReport, sync
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.hosts.links import refresh_links


def sync_and_link(corpus: LocalCorpus) -> SyncReport:
    report = sync(corpus)
    warnings = [warning for links in refresh_links(corpus) for warning in links.warnings]
    return replace(report, warnings=(*report.warnings, *warnings))


def keep_syncing(
    corpus: LocalCorpus, interval: float, wake: threading.Event | None = None
) -> Iterator[SyncReport | LessonsError]:
    """Sync every `interval` seconds, and whenever `wake` is set, whatever goes wrong."""
    wake = wake or threading.Event()
    while True:
        due = time.monotonic() + interval
        wake.clear()
        try:
            yield sync_and_link(corpus)
        except LessonsError as error:
            yield error
        except OSError as error:
            yield LessonsError(str(error))
        wake.wait(due - time.monotonic())
