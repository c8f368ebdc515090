"""The questions to ask before a command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import MistakeEvent
from lessonbook.journal.memories import mistake_record
from lessonbook.journal.queries import mistake_triggers, mistakes_with, subjects
from lessonbook.records.model import Record
from lessonbook.search.index.reader import LANES
from lessonbook.search.results import TRUSTED, Lane, applies
from lessonbook.shell.parse import Command, parse_commands
from lessonbook.shell.triggers import matches
from lessonbook.text import one_line

_MAX_WARNINGS = 8
_MISTAKES_A_TRIGGER = 3
_MISTAKES_READ = 12


class Caution(NamedTuple):
    record: Record
    trigger: str
    reviewed: bool


@dataclass(frozen=True)
class PreflightWarning:
    id: str
    check: str
    reviewed: bool
    title: str
    trigger: str
    solution: str
    author: str


def preflight(corpus: LocalCorpus, command: str, routine: bool = False) -> list[PreflightWarning]:
    """A `routine` check is for a model, which gets others' unreviewed text only with `trust`."""
    if not command.strip():
        raise LessonsError('The command is empty. Give it in quotes: lessons preflight "git push"')
    is_guarded = routine and not corpus.settings.trust
    lanes = ("reviewed", "draft", TRUSTED) if is_guarded else LANES
    return list(map(as_warning, cautions_for(corpus, command, lanes, own_mistakes=is_guarded)))


def as_warning(caution: Caution) -> PreflightWarning:
    record, trigger, reviewed = caution
    check, solution = one_line(record.check, 400), one_line(record.solution, 400)
    if "?" not in check and "？" not in check:
        check = f"Did you take this into account? {check or one_line(record.title)}"
    return PreflightWarning(
        record.id, check, reviewed, record.title, trigger, solution, record.author
    )


def cautions_for(
    corpus: LocalCorpus, line: str, lanes: Sequence[Lane], *, own_mistakes: bool = False
) -> list[Caution]:
    """Reviewed lessons come first. A mistake that flags have silenced is left out."""
    commands = parse_commands(line)
    programs = sorted({command.program for command in commands})
    entries = corpus.searcher.triggered(programs, lanes) if programs else []
    lessons = [
        Caution(entry.record, trigger, entry.lane == "reviewed")
        for entry in sorted(entries, key=lambda entry: entry.lane != "reviewed")
        if entry.lane != "pending" and applies(entry.record, corpus.project).answer != "no"
        for trigger in entry.record.triggers
        if any(matches(trigger, command) for command in commands)
    ]
    mistakes = list(_mistakes(corpus, programs, commands, own_mistakes))
    standings = corpus.standings([each.record for each in mistakes]) if mistakes else []
    trusted = [each for each, said in zip(mistakes, standings, strict=True) if not said.is_silenced]
    first_of_each: dict[str, Caution] = {}
    for caution in [*lessons, *trusted]:
        first_of_each.setdefault(caution.record.id, caution)
    return list(first_of_each.values())[:_MAX_WARNINGS]


def triggers_by_program(corpus: LocalCorpus, lanes: Sequence[Lane]) -> dict[str, list[str]]:
    """Every trigger that `cautions_for` could match."""
    entries = corpus.searcher.triggered(None, lanes)
    triggers = {trigger for entry in entries for trigger in entry.record.triggers}
    found: dict[str, list[str]] = {}
    for trigger in filter(str.strip, triggers | subjects(corpus.journal, MistakeEvent)):
        found.setdefault(trigger.split()[0], []).append(trigger)
    return found


def _mistakes(
    corpus: LocalCorpus, programs: list[str], commands: list[Command], own: bool
) -> Iterator[Caution]:
    journal, project = corpus.journal, corpus.project.name
    for trigger in (each for program in programs for each in mistake_triggers(journal, program)):
        if any(matches(trigger, command) for command in commands):
            events = mistakes_with(journal, trigger, project, _MISTAKES_READ, own=own)
            by_advice: dict[str, Record] = {}
            for record in map(mistake_record, events):
                by_advice.setdefault(record.check or record.solution, record)
            for record in list(by_advice.values())[:_MISTAKES_A_TRIGGER]:
                yield Caution(record, trigger, False)
