"""The sign of life that lets a report notice a job that has stopped."""

from lessonbook.corpus import Corpus
from lessonbook.journal.store import Observation
from lessonbook.records.compose import today


def note_run(corpus: Corpus, agent: str, job: str) -> None:
    """At most once a day, however often the job runs."""
    corpus.journal.capture(agent, [Observation("job", {"subject": job}, once=f"{job} {today()}")])
