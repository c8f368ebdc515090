"""Warnings before a command runs, from lessons' triggers and from recorded mistakes."""

from collections.abc import Iterator
from typing import NamedTuple

from lessonbook.journal.memories import as_record, mistake_triggers
from lessonbook.journal.store import Journal
from lessonbook.records.model import Record
from lessonbook.records.shell import Command, parse_commands
from lessonbook.records.triggers import matches
from lessonbook.search.catalog import Catalog
from lessonbook.search.results import Standings

_MISTAKES_A_TRIGGER = 3
_MISTAKES_READ = 12


class Caution(NamedTuple):
    record: Record
    trigger: str
    reviewed: bool


def cautions(line: str, catalog: Catalog, journal: Journal, standings: Standings) -> list[Caution]:
    """Reviewed lessons come first. A mistake that is flagged more than confirmed is left out."""
    commands = parse_commands(line)
    programs = sorted({command.program for command in commands})
    entries = catalog.triggered(programs) if programs else []
    lessons = [
        Caution(entry.record, trigger, entry.lane == "reviewed")
        for entry in sorted(entries, key=lambda entry: entry.lane != "reviewed")
        if entry.lane != "pending"
        for trigger in entry.record.triggers
        if any(matches(trigger, command) for command in commands)
    ]
    mistakes = list(_mistakes(journal, programs, commands))
    trusted = [
        caution
        for caution, standing in zip(mistakes, standings([m.record for m in mistakes]), strict=True)
        if sum(standing.flags.values()) <= standing.confirmations
    ]
    first_of_each: dict[str, Caution] = {}
    for caution in [*lessons, *trusted]:
        first_of_each.setdefault(caution.record.id, caution)
    return list(first_of_each.values())


def _mistakes(journal: Journal, programs: list[str], commands: list[Command]) -> Iterator[Caution]:
    for trigger in (each for program in programs for each in mistake_triggers(journal, program)):
        if any(matches(trigger, command) for command in commands):
            events = journal.events("mistake", subject=trigger, last=_MISTAKES_READ)
            records = filter(None, map(as_record, reversed(events)))
            by_advice: dict[str, Record] = {}
            for record in records:
                by_advice.setdefault(record.check or record.solution, record)
            for record in list(by_advice.values())[:_MISTAKES_A_TRIGGER]:
                yield Caution(record, trigger, False)
