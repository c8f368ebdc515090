"""How often the fleet has met the failure that a proposal or a note is about."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from lessonbook.failure_identity import comparable, read_failure, recurrence_id
from lessonbook.journal.database import JournalError
from lessonbook.journal.events import AnswerEvent, FailureEvent, MistakeEvent, SightingEvent
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import days_ago
from lessonbook.records.model import Record

RECENT_DAYS = 30
_EVENTS_READ = 5000


class Recurrences:
    """Counts conversations of the last weeks. Retries within one count once."""

    def __init__(self, journal: Journal) -> None:
        self._sighted: dict[str, set[str]] = defaultdict(set)  # by `recurrence_id`
        self._answers: dict[str, set[str]] = defaultdict(set)  # those ids, by a lesson's uid
        self._failures: dict[str, list[FailureEvent]] = defaultdict(list)  # by error line
        self._mistakes: dict[str, list[MistakeEvent]] = defaultdict(list)
        self._projects: set[str] = set()
        with suppress(JournalError):  # the inbox says so when it reads the flags
            self._read(journal)
        self._words = {line: f" {comparable(line)} " for line in (*self._failures, *self._mistakes)}

    def _read(self, journal: Journal) -> None:
        since = days_ago(RECENT_DAYS)
        for sighting in journal.events(SightingEvent, since=since, last=_EVENTS_READ):
            self._sighted[sighting.subject].add(sighting.conversation)
        for answer in journal.events(AnswerEvent, last=_EVENTS_READ):
            self._answers[answer.lesson].add(answer.subject)
        for failure in journal.events(FailureEvent, since=since, last=_EVENTS_READ):
            if failure.error and not failure.slip:
                self._failures[failure.error].append(failure)
            if failure.key:  # all that a folded one has of its error
                self._sighted[recurrence_id(failure.project, failure.key)].add(failure.subject)
                self._projects.add(failure.project)
        for mistake in journal.events(MistakeEvent, since=since, last=_EVENTS_READ):
            self._mistakes[read_failure(mistake.error).line].append(mistake)

    def of_lessons(self, lessons: Iterable[Record]) -> int:
        """Of the one that recurs most."""
        counts = (self.of(each.problem, each.errors, each.uid, each.projects) for each in lessons)
        return max(counts, default=0)

    def of(
        self,
        problem: str,
        errors: Sequence[str] = (),
        uid: str = "",
        projects: Collection[str] = (),
    ) -> int:
        quoted = read_failure(problem)
        errors = [*errors, *[quoted.line] * quoted.is_reported]
        ids = set(self._answers.get(uid, ()) if uid else ())
        for key in filter(None, (read_failure(error).key for error in errors)):
            ids |= {recurrence_id(project, key) for project in projects or self._projects}
        conversations = {name for id in ids for name in self._sighted.get(id, ())}
        reports = set()
        for line in self._lines_with(errors):
            for failure in self._failures.get(line, ()):
                if not projects or failure.project in projects:
                    conversations.add(failure.subject)
            reports |= {each.session or each.id for each in self._mistakes.get(line, ())}
        # One incident may be both seen by a hook and reported.
        return max(len(conversations), len(reports))

    def _lines_with(self, errors: Sequence[str]) -> set[str]:
        """A single word would fit too many."""
        phrases = [f" {words} " for error in errors if " " in (words := comparable(error))]
        return {line for line, words in self._words.items() if any(p in words for p in phrases)}
