"""The sign of life that lets a report notice a job that has stopped."""

from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.events import JobEvent
from lessonbook.records.compose import today


def note_run(corpus: LocalCorpus, agent: str, job: str) -> None:
    """At most once a day, however often the job runs."""
    corpus.journal.capture(agent, [JobEvent(subject=job, project="", once=f"{job} {today()}")])
