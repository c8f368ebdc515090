"""Notices that an agent ran a lesson's fix, and that this command failed.

Only the node that ran a command is sure to have it, so each node looks at its own when it syncs.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.database import JournalError
from lessonbook.journal.events import FailedFixEvent, FailureEvent, ServedEvent
from lessonbook.journal.queries import own_servings_before, unseen_failures
from lessonbook.journal.standing import solution_version
from lessonbook.shell.parse import Command, parse_commands
from lessonbook.shell.triggers import job_of, matches

_CODE = r"(?m)(?<=`)[^`\n]+(?=`)|^[^`\n]+$"


def note_failed_fixes(corpus: LocalCorpus) -> None:
    """Compare the failures since the last call with the lessons that were given before each."""
    journal = corpus.journal
    with suppress(JournalError):  # the caller says so when it reads the journal
        for failure in unseen_failures(journal):
            if found := list(_failed_fixes(corpus, failure)):
                journal.capture(failure.agent, found, private=journal.is_private(failure.id))


def _failed_fixes(corpus: LocalCorpus, failure: FailureEvent) -> Iterator[FailedFixEvent]:
    given = own_servings_before(corpus.journal, failure)
    entries = corpus.searcher.of_subjects(sorted(given), ("reviewed",)) if given else []
    conversation = corpus.journal.events(FailureEvent, subject=failure.subject) if entries else []
    for lesson in (each.record for each in entries):
        version = solution_version(lesson)
        if given.get(lesson.subject, ServedEvent()).version != version:
            continue
        answered = [e for e in conversation if lesson.subject in e.shown and e.at < failure.at]
        # A fix often ends with the command that had failed, and a mere retry says nothing of it.
        retried = [command for each in answered for command in parse_commands(each.command)]
        for command in parse_commands(failure.command):
            span = _place_in(lesson.solution or lesson.body, command, retried)
            if span and _is_at_fault(command, failure, answered):
                event = FailedFixEvent(subject=lesson.subject, version=version, at=failure.at)
                event.start, event.end = span
                event.origin, event.project = failure.id, failure.project
                event.once = f"{failure.subject} {lesson.subject} {version}"
                yield event


def _place_in(fix: str, command: Command, retried: Sequence[Command]) -> tuple[int, int] | None:
    """Where the fix gives this command: as code, perhaps with fewer options, or in a sentence."""
    words = [command.program, *command.args]
    if command in retried or not job_of(shlex.join(words)):
        return None
    for code in re.finditer(_CODE, fix):
        for given in parse_commands(code[0].strip().removeprefix("$ ")):
            trigger = shlex.join([given.program, *given.args])
            fits = matches(trigger, command) and (given.args or not command.args)
            if fits and not any(matches(trigger, each) for each in retried):
                return code.span()
    spelled = r"\s+".join(map(re.escape, words))
    found = re.search(rf"(?<![\w-]){spelled}(?![\w-])", fix) if command.args else None
    return found.span() if found else None


def _is_at_fault(command: Command, failure: FailureEvent, answered: Sequence[FailureEvent]) -> bool:
    """Whether the failure is the fix's, and not that of the agent's work or another command."""
    named = {word.strip("'\"`‘’:.,") for word in failure.error.split()}
    if named.intersection(command.args) or (not command.args and command.program in failure.error):
        return True
    is_back = any(failure.key and each.key == failure.key for each in answered)
    is_alone = job_of(failure.command) == job_of(shlex.join([command.program, *command.args]))
    return is_back or (bool(answered) and is_alone and not failure.slip)
