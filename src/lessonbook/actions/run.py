"""`lessons run`: advice before a command, and a lesson after it fails."""

import shlex
from collections.abc import Sequence

from lessonbook.actions.advice import Adviser
from lessonbook.corpus.local import LocalCorpus
from lessonbook.records.layout import random_id
from lessonbook.search.results import Hit


def explain_failure(
    corpus: LocalCorpus, agent: str, command: Sequence[str], output: str
) -> Hit | None:
    """Record a failure, and return the lesson or else the reported mistake that matches it."""
    adviser = Adviser(corpus, agent, random_id(), via="run")
    lesson, reports = adviser.diagnose(shlex.join(command), output)
    for hit, record in [lesson] if lesson else reports:
        adviser.note_served(record)
        return hit
    return None
