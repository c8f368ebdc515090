"""`gaps`, with what only this node's transcripts can add. None of that is stored or sent."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from lessonbook.actions import gaps as counted
from lessonbook.actions.gaps import Gap, Gaps, NextStep, Procedure, Sequel
from lessonbook.actions.recording import excerpt, masked, only_runs_lessons
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures.outcome import has_failed, looks_failed
from lessonbook.failures.reading import read_failure
from lessonbook.hosts.transcripts import Step, read_transcript
from lessonbook.hub.ledger import open_ledger, short_key
from lessonbook.journal.events import FailureEvent
from lessonbook.journal.incidents import failures_with
from lessonbook.search.results import Filters
from lessonbook.shell.triggers import has_effect, job_of
from lessonbook.state import short_hash
from lessonbook.text import one_line

_MOST_PROCEDURES = 5
_CONVERSATIONS = 3
_MOST_TRANSCRIPTS_READ = 8
_COMMANDS = 5
_MOST_STEPS = 12


def gaps(corpus: LocalCorpus) -> Gaps:
    commonest = tuple(islice(_procedures(corpus), _MOST_PROCEDURES))
    return replace(counted.gaps(corpus), procedures=commonest)


def _procedures(corpus: LocalCorpus) -> Iterator[Procedure]:
    """The commonest first, without those whose jobs a skill or a commoner one mostly has."""
    if not corpus.state.harvest_ledger.is_file():
        return
    with open_ledger(corpus.state) as ledger:
        common = [each for each in ledger.values("procedure") if each[0] >= _CONVERSATIONS]
    skills = [each.record.body for each in corpus.searcher.records(Filters(kinds=("skill",)))]
    listed: list[set[str]] = []
    for conversations, hashes, project, place in sorted(common, reverse=True):
        is_new = all(2 * len(other.intersection(hashes)) <= len(set(hashes)) for other in listed)
        if is_new and (example := _commands(corpus, *place)):
            listed.append(set(hashes))
            steps = tuple(map(job_of, example))
            jobs = " && ".join(steps).split(" && ")
            if not any(all(job in skill for job in jobs) for skill in skills):
                yield Procedure(project, steps, conversations, example)


def _commands(corpus: LocalCorpus, host: str, transcript: str, keys: list[str]) -> tuple[str, ...]:
    """The commands of the steps that the ledger names, if the transcript still has them all."""
    found = {}
    with suppress(LessonsError):
        for step in read_transcript(host, Path(transcript)):
            if isinstance(step, Step) and short_key(step.key) in keys:
                found[step.key] = excerpt(corpus, step.command.strip(), 500)
            if len(found) == len(keys):
                return tuple(found.values())
    return ()


def gap(corpus: LocalCorpus, name: str) -> Gap:
    """Conversations that went on are preferred, and among those the latest."""
    found, sequels = counted.gap(corpus, name), list[Sequel]()
    last: dict[str, FailureEvent] = {}  # by conversation
    for event in failures_with(corpus.journal, f"#{found.id}", own=True):
        last.setdefault(event.subject, event)
    events = sorted(last.values(), key=lambda event: not Path(event.transcript).is_file())
    for event in events[:_MOST_TRANSCRIPTS_READ]:
        if sum(bool(each.steps) for each in sequels) >= _CONVERSATIONS:
            break
        try:
            steps = _steps_after(corpus, event)
            note = "" if steps else "The agent ran and edited nothing after it."
        except LessonsError as error:
            steps, note = [], str(error)
        sequels.append(Sequel(event.at, event.agent, event.command, tuple(steps), note))
    sequels.sort(key=lambda each: not each.steps)
    return replace(found, sequels=tuple(sequels[:_CONVERSATIONS]))


def _steps_after(corpus: LocalCorpus, event: FailureEvent) -> list[NextStep]:
    """What followed the last time that the command failed so."""
    if not (file := event.transcript):
        raise LessonsError("No transcript of it is known.")
    if not Path(file).is_file():
        raise LessonsError(f"Its transcript has gone: {file}")
    following: list[Step] | None = None
    for step in read_transcript(event.host, Path(file)):
        if not isinstance(step, Step) or short_hash(step.conversation or file) != event.subject:
            continue
        if _is_the_failure(corpus, step, event):
            following = []
        elif following is not None and _is_wanted(step, following):
            following.append(step)
    if following is None:
        raise LessonsError("Its transcript no longer holds the command.")
    return [each for step in following for each in _described(corpus, step)][:_MOST_STEPS]


def _is_the_failure(corpus: LocalCorpus, step: Step, event: FailureEvent) -> bool:
    if not step.command or excerpt(corpus, step.command, 500) != event.command:
        return False
    lines = read_failure(masked(corpus, step.output), step.command).lines
    return any(one_line(line, 500) in event.lines for line in lines)


def _is_wanted(step: Step, earlier: list[Step]) -> bool:
    """Commands that only look are passed over, and so is another edit of the same files."""
    if len(earlier) >= _MOST_STEPS or sum(bool(each.command) for each in earlier) >= _COMMANDS:
        return False
    if step.command:
        return has_effect(step.command) and not only_runs_lessons(step.command)
    is_repeated = bool(earlier) and earlier[-1].edited == step.edited
    return bool(step.edited) and not step.failed and not is_repeated


def _described(corpus: LocalCorpus, step: Step) -> Iterator[NextStep]:
    for file in step.edited:
        yield NextStep("edited", excerpt(corpus, file.removeprefix(f"{step.cwd}/"), 200))
    if step.command:
        command = excerpt(corpus, step.command, 500)
        failed = has_failed(step.exit_code, step.failed)
        if looks_failed(step.command, step.output, failed, lambda words: False):
            error = read_failure(masked(corpus, step.output), step.command).line
            yield NextStep("failed", command, one_line(error, 200))
        else:
            yield NextStep("unknown" if failed is None else "worked", command)
