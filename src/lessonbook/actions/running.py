"""`lessons run`: advice before a command, and a lesson after it fails."""

import shlex
from collections.abc import Sequence

from lessonbook.actions.assist import Assistant
from lessonbook.corpus import Corpus
from lessonbook.records.layout import random_id
from lessonbook.search.results import Hit


def explain_failure(corpus: Corpus, agent: str, command: Sequence[str], output: str) -> Hit | None:
    """Record a failure, and return the lesson or else the reported mistake that matches it."""
    assistant = Assistant(corpus, agent, random_id(), via="run")
    lesson, reports = assistant.diagnose(shlex.join(command), output)
    for hit, record in [lesson] if lesson else reports:
        assistant.note_served(record)
        return hit
    return None
