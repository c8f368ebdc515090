"""The questions to ask before a command."""

from dataclasses import dataclass

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.records.text import one_line
from lessonbook.search.preflight import Caution, cautions

_MAX_WARNINGS = 8


@dataclass(frozen=True)
class PreflightWarning:
    id: str
    check: str
    reviewed: bool
    title: str
    trigger: str
    solution: str
    author: str


def cautions_for(corpus: Corpus, command: str) -> list[Caution]:
    return cautions(command, corpus.catalog, corpus.journal, corpus.standings)[:_MAX_WARNINGS]


def preflight(corpus: Corpus, command: str) -> list[PreflightWarning]:
    if not command.strip():
        raise LessonsError('The command is empty. Give it in quotes: lessons preflight "git push"')
    return [as_warning(caution) for caution in cautions_for(corpus, command)]


def as_warning(caution: Caution) -> PreflightWarning:
    record = caution.record
    check = one_line(record.check, 400)
    if "?" not in check and "？" not in check:
        check = f"Did you take this into account? {check or one_line(record.title)}"
    solution = one_line(record.solution, 400)
    return PreflightWarning(
        record.id, check, caution.reviewed, record.title, caution.trigger, solution, record.author
    )
