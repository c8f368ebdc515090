"""Harvest: usage, failures and procedures from agents' transcripts."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from lessonbook.actions.recording import excerpt, masked, only_runs_lessons, record_failure
from lessonbook.advice.answers import SERVED_LANES, answers_for
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures.outcome import has_failed, looks_failed
from lessonbook.failures.reading import Failure, read_failure
from lessonbook.files import locked
from lessonbook.hosts import host_named, transcripts
from lessonbook.hosts.transcripts import Checkpoint, Step, Usage, read_transcript
from lessonbook.hub.ledger import TOKENS, Ledger, Tally, open_ledger, short_key
from lessonbook.journal.database import JournalError
from lessonbook.journal.events import FailureEvent, JobEvent, timestamp
from lessonbook.project import Project, project_in
from lessonbook.shell.triggers import has_effect, job_of
from lessonbook.state import short_hash
from lessonbook.text import one_line, shorten

_VIA = "harvest"
_MAX_COMMAND = 500
_MAX_TOOLS = 200
_PROCEDURE_LENGTH = 3
# What the ledger notes of a step. Release 1.0 only tallied, so its transcripts are read once more.
_TALLIED, _JUDGED = 1, 2


@dataclass(frozen=True)
class Harvested:
    """Apart from `transcripts`, each figure counts only what was new."""

    transcripts: int
    commands: int
    failures: int
    calls: int
    tokens: dict[str, int]
    mistakes: int  # the failures that were added for `gaps`, as no hook had seen them
    warnings: tuple[str, ...]


def harvest(
    corpus: LocalCorpus, agent: str, host: str, paths: Sequence[Path], projects: Sequence[Path]
) -> Harvested:
    """Without `paths`, read the host's own folder. With `projects`, take only what ran in them."""
    host, files = host_named(host), transcripts.find_transcripts(host, paths)
    if not paths and not projects:
        raise LessonsError(
            "Name the transcripts to read, or allow a project folder with --project DIR. "
            "A host's folder holds all of your work, so it is never read whole unasked."
        )
    unread = {}
    # A second harvest waits, and then finds that nothing is new.
    with locked(corpus.state.harvest_lock), open_ledger(corpus.state) as ledger:
        reader = _Reader(corpus, ledger, agent, host, projects)
        reader.note_forks(files)
        for file in files:
            try:
                reader.read(file)
            except JournalError:
                raise
            except (LessonsError, FileNotFoundError) as error:
                ledger.rollback()
                unread[file] = str(error)
        new = ledger.publish(lambda cwd: reader.corpus_in(cwd).journal)
    read, named = len(files) - len(unread), {path.expanduser().resolve() for path in paths}
    for file, cause in unread.items():
        if file in named or (paths and not read):
            raise LessonsError(f"{cause} The others were harvested." if read else cause)
    warnings = tuple(unread.values()) if files else (f"No transcript of {host} was found.",)
    corpus.journal.capture(agent, [JobEvent.once_a_day("harvest")])
    counts, tokens = (new["commands"], new["failures"], new["calls"]), {n: new[n] for n in TOKENS}
    return Harvested(read, *counts, tokens, reader.added_failures, warnings)


class _Reader:
    """Reads each transcript from where the last harvest left it, each step and each token once."""

    def __init__(
        self, corpus: LocalCorpus, ledger: Ledger, agent: str, host: str, projects: Sequence[Path]
    ) -> None:
        self._corpus, self._ledger, self._agent, self._host = corpus, ledger, agent, host
        self._projects = sorted(str(project.expanduser().resolve()) for project in projects)
        anchors = set(corpus.searcher.error_anchors(SERVED_LANES))
        self._may_quote_a_lesson = lambda words: not anchors.isdisjoint(words)
        self.corpus_in = lru_cache(64)(self._corpus_in)
        self._seen_from = lru_cache(8)(corpus.seen_from)
        self._is_allowed = lru_cache(256)(self._lies_in_a_project)
        self._family = lru_cache(16)(self._joined_by_forks)
        self._recorded = lru_cache(16)(self._failures_in_the_journal)
        self.added_failures = 0

    def note_forks(self, files: Sequence[Path]) -> None:
        """Keep each pair of a session and its parent, as a fork names no earlier ancestor."""
        for pair in transcripts.find_forks(self._host, files):
            for one, other in (pair, pair[::-1]):
                known = self._ledger.get("fork", short_key(one)) or ()
                self._ledger.put("fork", short_key(one), sorted({*known, other}))
        self._ledger.commit()

    def read(self, path: Path) -> None:
        # With other projects, what was passed over before may be wanted now.
        cursor_key = short_key(self._host, str(path), *self._projects)
        cursor = self._ledger.get("judged", cursor_key)
        written = timestamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
        for item in read_transcript(self._host, path, cursor):
            if isinstance(item, Checkpoint):
                if item.cursor != cursor:
                    self._ledger.put("judged", cursor_key, item.cursor)
                self._ledger.commit()
            elif self._is_allowed(item.cwd):
                session = f"{self._host}:{short_key(item.session or str(path))}"
                item = item._replace(session=session, at=item.at or written)
                if isinstance(item, Usage):
                    self._take_usage(item)
                else:
                    self._take_step(item, path)

    def _lies_in_a_project(self, cwd: str) -> bool:
        is_folder = Path(cwd).is_absolute() and "\0" not in cwd
        folder = Path(os.path.realpath(cwd) if is_folder else "")
        return not self._projects or any(map(folder.is_relative_to, self._projects))

    def _corpus_in(self, cwd: str) -> LocalCorpus:
        return self._seen_from(project_in(cwd) if Path(cwd).is_absolute() else Project())

    def _joined_by_forks(self, session: str) -> list[str]:
        family = [session]
        for member in family:  # it grows by each one's parent and forks
            family += set(self._ledger.get("fork", short_key(member)) or ()).difference(family)
        return sorted(family)

    def _take_usage(self, usage: Usage) -> None:
        names = (*TOKENS, "calls")
        copies = map(usage.key_under, self._family(usage.ancestor) if usage.ancestor else ())
        known = (self._ledger.get("usage", short_key(key)) for key in (usage.key, *copies))
        before = dict(zip(names, next(filter(None, known), [0] * len(names)), strict=True))
        # A fork may hold an early copy of a message whose counts went on growing.
        now = {name: max(getattr(usage, name), before[name]) for name in names}
        if now != before:
            self._ledger.put("usage", short_key(usage.key), list(now.values()))
            self._count(usage, {name: now[name] - before[name] for name in names})

    def _take_step(self, step: Step, path: Path) -> None:
        progress = self._ledger.get("step", short_key(step.key))
        if progress == _JUDGED:
            return
        self._ledger.put("step", short_key(step.key), _JUDGED)
        command = shorten(self._corpus.gate.redact(step.command.strip()), _MAX_COMMAND)
        is_own = only_runs_lessons(command)
        if progress != _TALLIED:
            counts = {"seconds": step.seconds or 0, "commands": int(bool(command))}
            if command and step.failed and not (is_own and step.exit_code == 1):
                counts["failures"] = 1  # our own exit 1 is an answer
            elif command and (is_own or step.exit_code == 0):
                counts["successes"] = 1
            self._count(step, counts, one_line(self._corpus.gate.redact(step.tool), 80) or "other")
        if not command or is_own:
            return
        if self._take_failure(step, path) or step.failed:
            if has_effect(command):
                self._ledger.put("run", step.session, [])
        elif step.exit_code == 0 and (job := job_of(command)):
            self._extend_run(step, job, path)

    def _count(self, item: Step | Usage, counts: dict[str, float], tool: str = "") -> None:
        """Add to the session's tally of that day."""
        key = f"{item.session} {item.at[:10]} {self._agent}"
        tally = Tally(self._agent, self._host, item.session, item.at, {}, {}, item.cwd)
        tally = tally._replace(**self._ledger.get("tally", key) or {})
        tally.counts.update({name: tally.counts.get(name, 0) + n for name, n in counts.items()})
        if tool:
            tool = tool if tool in tally.tools or len(tally.tools) < _MAX_TOOLS else "other"
            tally.tools[tool] = tally.tools.get(tool, 0) + 1
        self._ledger.put("tally", key, tally._asdict() | {"at": max(tally.at, item.at)})

    def _extend_run(self, step: Step, job: str, path: Path) -> None:
        """Note a command that worked. The same jobs in another order are the same procedure."""
        ledger, project = self._ledger, self.corpus_in(step.cwd).project.name
        own = [short_key(project, part) for part in job.split(" && ")]
        others = [each for each in ledger.get("run", step.session) or () if each[0] != own]
        run = [*others, (own, short_key(step.key))][-_PROCEDURE_LENGTH:]
        ledger.put("run", step.session, run)
        jobs, steps = sorted(job for parts, _ in run for job in parts), [key for _, key in run]
        if len(run) == _PROCEDURE_LENGTH and not ledger.get("ran", short_key(step.session, *jobs)):
            ledger.put("ran", short_key(step.session, *jobs), 1)
            times, *_ = ledger.get("procedure", short_key(*jobs)) or [0]
            example = self._host, str(path), steps
            ledger.put("procedure", short_key(*jobs), [times + 1, jobs, project, example])

    def _take_failure(self, step: Step, path: Path) -> bool:
        """Whether the command failed, by the rule of `Adviser.after`. If so, it is counted."""
        failed = has_failed(step.exit_code, step.failed)
        if not looks_failed(step.command, step.output, failed, self._may_quote_a_lesson):
            return False
        there, output = self.corpus_in(step.cwd), masked(self._corpus, step.output)
        failure = read_failure(output, step.command)
        lesson = answers_for(there, output, failure, with_reports=True).lesson
        is_evident = lesson or (failed is not None and failure.is_certain)
        if not is_evident and (step.is_cut or not failed):
            return False
        event = FailureEvent(
            subject=short_hash(step.conversation or str(path)),
            via=_VIA,
            command=step.command,
            output=output,
            lesson=lesson.subject if lesson else "",
            project=there.project.name,
            host=self._host,
            transcript=str(path),
        )
        event.at, event.once = step.at, step.key
        if self._is_missing(event, failure):
            if record_failure(there, self._agent, event, failure):
                self.added_failures += 1
            else:  # a hook passes over a journal that cannot be written, but this must say so
                there.journal.capture(self._agent, [event])
        return True

    def _is_missing(self, event: FailureEvent, failure: Failure) -> bool:
        """Whether the conversation has now met the failure more often than the journal says.

        A hook may have read more of an output than the transcript keeps, and named another cause.
        Its event is then known by the command.
        """
        place = short_key(event.subject, failure.key)
        times = (self._ledger.get("met", place) or 0) + 1
        self._ledger.put("met", place, times)
        command = excerpt(self._corpus, event.command, _MAX_COMMAND)
        recorded = self._recorded(event.subject)
        same = (n for (key, ran), n in recorded.items() if key == failure.key or ran == command)
        if times <= sum(same):
            return False
        recorded[failure.key, ""] += 1
        return True

    def _failures_in_the_journal(self, conversation: str) -> Counter[tuple[str, str]]:
        """Its failures, by their key and, for those that a hook saw, their command."""
        found = Counter[tuple[str, str]]()
        for event in self._corpus.journal.events(FailureEvent, subject=conversation):
            found[event.key, "" if event.via == _VIA else event.command] += event.times
        return found
