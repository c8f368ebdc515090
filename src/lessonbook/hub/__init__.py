"""The jobs: harvest, curate and verify. They read the journal, and only ever propose."""

from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.events import JobEvent
from lessonbook.records.writer import today


def note_run(corpus: LocalCorpus, agent: str, job: str) -> None:
    """Record, at most once a day, that the job ran, so that a report notices when it stops."""
    corpus.journal.capture(agent, [JobEvent(subject=job, project="", once=f"{job} {today()}")])
