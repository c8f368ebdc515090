"""`review list`: all that needs a maintainer, the most valuable first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from lessonbook.actions.connection import Connection, connect
from lessonbook.actions.flags import FAILED, FlaggedLesson
from lessonbook.actions.review import Queue, current_flags, merge_of, waiting
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures.identity import comparable, recurrence_id
from lessonbook.failures.reading import read_failure
from lessonbook.files import write_atomically
from lessonbook.journal import events, queries
from lessonbook.journal.database import JournalError
from lessonbook.journal.memories import mistake_record
from lessonbook.journal.store import Journal
from lessonbook.review import forms, inspection
from lessonbook.review.known_queue import ChangeRequest, read_queue, write_queue
from lessonbook.review.proposals import FiledNote, Proposal, is_retraction
from lessonbook.text import one_line

_RECENT_DAYS = 30
_EVENTS_READ = 5000
_MOST_CHECKED = 100
_LESSONS_COUNTED = 20  # of each proposal


@dataclass(frozen=True)
class InboxItem:
    kind: Literal["proposal", "note", "flag", "mistake"]
    ids: tuple[str, ...]  # several for identical notes or mistakes
    title: str
    authors: tuple[str, ...]
    since: str
    weight: int  # conversations that met its failure, or else identical notes or flags
    urgent: bool = False  # a lesson that may be doing harm is still served
    recurrences: int = 0
    concerns: tuple[str, ...] | None = ()  # None if it was not checked
    requests: tuple[ChangeRequest, ...] = ()

    @property
    def waits_for_author(self) -> bool:
        return any(not request.reworked for request in self.requests)


class Inbox(NamedTuple):
    items: Sequence[InboxItem]
    queue: Queue
    flags: Sequence[FlaggedLesson]
    warnings: Sequence[str]


class _Recurrences:
    """Counts the recent conversations that met the failure of a proposal or a note."""

    def __init__(self, journal: Journal) -> None:
        self._answers: list[events.AnswerEvent] = []
        self._failures: list[tuple[events.FailureEvent, str]] = []  # with the words of its error
        self._mistakes: list[str] = []  # the words of each one's error
        since = events.days_ago(_RECENT_DAYS)
        with suppress(JournalError):  # the inbox says so when it reads the flags
            self._answers = journal.events(events.AnswerEvent, last=_EVENTS_READ)
            for each in journal.events(events.FailureEvent, since=since, last=_EVENTS_READ):
                self._failures.append((each, "" if each.slip else comparable(each.error)))
            told = queries.mistakes(journal, since)[-_EVENTS_READ:]
            self._mistakes = [comparable(read_failure(each.error).line) for each in told]

    def of(
        self, problem: str, errors: Sequence[str] = (), uid: str = "", projects: Sequence[str] = ()
    ) -> int:
        quoted = read_failure(problem)
        errors = [*errors, quoted.line] if quoted.is_reported else errors
        keys = {key for error in errors if (key := read_failure(error).key)}
        ids = {each.subject for each in self._answers if uid and each.lesson == uid}
        ids |= {recurrence_id(project, key) for project in projects for key in keys}
        # An error of one word would fit too many lines.
        phrases = [f" {words} " for words in map(comparable, errors) if " " in words]
        lines = {*self._mistakes, *(line for _, line in self._failures)}
        fitting = {line for line in lines for phrase in phrases if phrase in f" {line} "}
        conversations = {
            each.subject
            for each, line in self._failures
            if ids.intersection(each.recurrences)  # a folded one has only hashes of its error
            or (not projects and each.key in keys)
            or (line in fitting and (not projects or each.project in projects))
        }
        # One incident may be both seen by a hook and reported.
        return max(len(conversations), sum(line in fitting for line in self._mistakes))


def inbox(corpus: LocalCorpus) -> Inbox:
    with connect(corpus, role="reviewer") as connection:
        queue = waiting(connection, requests_of=lambda proposal: True)
        flags = current_flags(connection)
        recurrences, known = _Recurrences(corpus.journal), read_queue(corpus.state.known_queue)
        write_queue(corpus.state.known_queue, known._replace(notes=len(queue.notes)))
        requests = {each.key: each.requests for each in known.proposals}
        items = [*map(_flag_item, flags), *_note_items(queue.notes, recurrences)]
        with suppress(JournalError):  # it was said of the flags
            items += _mistake_items(corpus.journal)
        for place, proposal in enumerate(queue.proposals):
            write_atomically(corpus.state.seen_commit("listed", proposal.key), proposal.commit)
            item = _proposal_item(connection, proposal, recurrences, place < _MOST_CHECKED)
            items.append(replace(item, requests=requests.get(proposal.key, ())))
        if connection.remote.tip() != connection.served_commit():
            message = "The remote has newer lessons, whose flags are listed after `lessons sync`."
            connection.warnings.append(message)
        return Inbox(sorted(items, key=_place), queue, flags, connection.warnings)


def _place(item: InboxItem) -> tuple[bool, bool, bool, bool, int, str]:
    """The sort key. A reworked proposal comes early, as it is quick to finish."""
    is_optional = item.kind == "mistake"  # nobody waits for its decision
    group = item.waits_for_author, is_optional, not item.urgent, not item.requests
    return *group, -item.weight, item.since


def _proposal_item(
    connection: Connection, proposal: Proposal, recurrences: _Recurrences, check: bool
) -> InboxItem:
    ids, authors = (proposal.key,), (proposal.author,)
    item = InboxItem("proposal", ids, proposal.title, authors, proposal.created, weight=1)
    merge, searcher = merge_of(connection, proposal), connection.corpus.searcher
    try:
        records = merge.records[:_LESSONS_COUNTED]
        concerns = inspection.inspect(merge, searcher, try_search=False).concerns if check else None
    except LessonsError:
        return replace(item, concerns=("errors",))
    lessons = (record for record in records if record.kind == "lesson")
    counts = (recurrences.of(r.problem, r.errors, r.uid, r.projects) for r in lessons)
    times, urgent = max(counts, default=0), is_retraction(records)
    return replace(item, weight=max(1, times), urgent=urgent, recurrences=times, concerns=concerns)


def _note_items(notes: Sequence[FiledNote], recurrences: _Recurrences) -> Iterator[InboxItem]:
    """An item for each group of notes that say the same."""
    groups = defaultdict(list)
    for filed in notes:
        note = forms.note_of(filed.title, filed.body)
        groups[forms.wording_of(note)].append((filed, note))
    for group in groups.values():
        first, note = group[0]
        times = recurrences.of(note.error or note.problem)
        ids, since = tuple(f.id for f, _ in group), min(f.created for f, _ in group)
        authors = tuple(dict.fromkeys(one_line(n.source or f.author, 100) for f, n in group))
        weight = max(len(group), times)
        yield InboxItem("note", ids, first.title, authors, since, weight, recurrences=times)


def _mistake_items(journal: Journal) -> Iterator[InboxItem]:
    """An item for each group of recent mistakes that say the same."""
    groups = defaultdict(list)
    for told in queries.mistakes(journal, events.days_ago(_RECENT_DAYS)):
        groups[told.project, told.subject, told.lesson, told.solution].append(told)
    for group in groups.values():
        first, ids = group[0], tuple(f"mistake:{each.id}" for each in group)
        authors = tuple(dict.fromkeys(one_line(each.agent, 100) for each in group))
        yield InboxItem("mistake", ids, mistake_record(first).title, authors, first.at, len(ids))


def _flag_item(lesson: FlaggedLesson) -> InboxItem:
    agents = tuple(dict.fromkeys(one_line(flag.agent, 100) for flag in lesson.flags))
    is_wrong = any(flag.reason in ("wrong", FAILED) for flag in lesson.flags)
    since = min(flag.at for flag in lesson.flags)
    return InboxItem("flag", (lesson.id,), lesson.title, agents, since, len(agents), is_wrong)
