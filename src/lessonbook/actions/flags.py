"""A maintainer's say in the journal: the open flags, and `review dismiss`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lessonbook.actions.connection import connect
from lessonbook.actions.propose import queue, refresh, required_reason, send
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.journal.events import CONFIRMED, UNRELATED, FailedFixEvent, FeedbackEvent, timestamp
from lessonbook.journal.incidents import failure_behind
from lessonbook.journal.queries import flagged_subjects
from lessonbook.journal.standing import Dismissal, dismissal_file, dismissals_of, solution_version
from lessonbook.records.layout import STARTER
from lessonbook.records.model import Record
from lessonbook.review.merge import text_at
from lessonbook.review.outbox import Change, OutboxItem
from lessonbook.text import one_line

FAILED = "failed"
_LONGEST_REPLY = 2000
_UNRELATED_FOR_THE_INBOX = 2  # any lesson is shown for the wrong failure once


@dataclass(frozen=True)
class Flag:
    event: str
    agent: str
    reason: str  # wrong, stale, duplicate, unrelated, or `failed` for a fix that was run and failed
    note: str
    failure: str  # the error or query that the lesson was shown for; empty if this node lacks it
    at: str
    earlier_version: bool  # the solution has been edited since


@dataclass(frozen=True)
class FlaggedLesson:
    id: str  # `PAGE#anchor` for a topic
    title: str
    flags: tuple[Flag, ...]  # the oldest first
    confirmations: int
    silenced: bool  # hooks no longer show it


@dataclass(frozen=True)
class Dismissed:
    id: str
    flags: tuple[Flag, ...]
    reply: str
    state: str  # `published`, or `queued` until a sync has sent it
    warnings: tuple[str, ...] = ()


def open_flags(corpus: LocalCorpus, *, with_failures: bool = True) -> list[FlaggedLesson]:
    """The reviewed lessons with flags in force, as of the last sync. Silenced ones come first.

    A caller that only counts can save looking up the failures.
    """
    subjects = flagged_subjects(corpus.journal)
    entries = corpus.searcher.of_subjects(subjects, ("reviewed",)) if subjects else []
    records = [each.record for each in entries if not each.hidden or each.record.fixed_in]
    found = _flagged(corpus, records, with_failures)
    return sorted(found, key=lambda each: (not each.silenced, -len(each.flags), each.flags[0].at))


def dismiss(
    corpus: LocalCorpus, lesson: str, why: str, agent: str, *, redact: bool = False
) -> Dismissed:
    """Answer the flags on a lesson or a topic. A page's id stands for its topics too.

    Only flags that this node had before the command are answered: nobody has read the others.
    """
    reply = corpus.gate.admit(required_reason(why), "the reply", redact=redact)
    if len(reply) > _LONGEST_REPLY:
        raise LessonsError(f"The reply is over {_LONGEST_REPLY} characters. Shorten it.")
    record = corpus.entry_or_topic(lesson).record
    if not corpus.is_shared and corpus.root != STARTER:
        # In a plain folder, whoever can write the lessons is the maintainer.
        flags, path, text = _answer(corpus, record, Dismissal(agent, timestamp(), reply))
        write_atomically(corpus.root / path, text)
        return Dismissed(record.id, flags, reply, "published")
    with connect(corpus, role="maintainer") as connection:
        online = refresh(connection)
        maintainer = connection.require_maintainer()
        if online:
            connection.catch_up()  # another maintainer may have answered them
        flags, path, text = _answer(corpus, record, Dismissal(maintainer.name, timestamp(), reply))
        before = text_at(connection.git, connection.remote.tip(), path)
        title, changes = f"Dismiss the flags on {record.id}", (Change(path, text, before),)
        item = OutboxItem("", "change", title, reply, agent, changes=changes, direct=True)
        sent = send(connection, queue(connection, item)[0], online)
    warnings = list(sent.warnings)
    if sent.state == "published" and not (corpus.root / path).is_file():
        warnings.append(f"The flags still count in {corpus.root} until you run `git pull` there.")
    return Dismissed(record.id, flags, reply, sent.state, tuple(warnings))


def with_its_topics(corpus: LocalCorpus, record: Record) -> list[Record]:
    """The record, and those of its topics that have feedback."""
    said = (corpus.journal.events(k, page=record.subject) for k in (FeedbackEvent, FailedFixEvent))
    subjects = {each.subject for events in said for each in events}
    found = (corpus.searcher.find(each) for each in sorted(subjects - {record.subject}))
    topics = (entry.record for entries in found for entry in entries)
    return [record, *(each for each in topics if each.page_key == record.page_key)]


def _answer(
    corpus: LocalCorpus, record: Record, dismissal: Dismissal
) -> tuple[tuple[Flag, ...], str, str]:
    """The open flags, and the path and text of the file that dismisses them."""
    flagged = _flagged(corpus, with_its_topics(corpus, record), with_failures=True)
    flags = tuple(flag for each in flagged for flag in each.flags)
    if not flags:
        raise LessonsError(
            f"{record.id} has no open flag. `lessons sync` fetches new ones, and "
            f"`lessons show {record.id} --history` lists those that were answered."
        )
    return flags, *dismissal_file(record, [flag.event for flag in flags], dismissal)


def _flagged(
    corpus: LocalCorpus, records: Sequence[Record], with_failures: bool
) -> Iterator[FlaggedLesson]:
    def flag(said: FeedbackEvent, is_earlier: bool) -> Flag:
        failure = failure_behind(corpus.journal, said) if with_failures else ""
        return Flag(said.id, said.agent, said.outcome, said.note, failure, said.at, is_earlier)

    judged = zip(records, corpus.feedback_in_force(records), corpus.standings(records), strict=True)
    for record, in_force, standing in judged:
        earlier = {e.event: not e.is_current for e in in_force if e.outcome != CONFIRMED}
        dismissed = dismissals_of(corpus.root, record)
        said = corpus.journal.events(FeedbackEvent, subject=record.subject)
        said = [e for e in (*said, *_failed_fixes(corpus, record)) if e.id not in dismissed]
        said = [each for each in said if each.outcome == FAILED or not record.fixed_in]
        unrelated = {each.origin or each.id for each in said if each.outcome == UNRELATED}
        also = (FAILED, UNRELATED) if len(unrelated) >= _UNRELATED_FOR_THE_INBOX else (FAILED,)
        said = sorted((e for e in said if e.id in earlier or e.outcome in also), key=lambda e: e.at)
        if flags := tuple(flag(each, earlier.get(each.id, False)) for each in said):
            title, silenced = one_line(record.title), standing.is_silenced and not record.fixed_in
            yield FlaggedLesson(record.id, title, flags, standing.confirmations, silenced)


def _failed_fixes(corpus: LocalCorpus, record: Record) -> Iterator[FeedbackEvent]:
    """Each as the flag that its agent might have given. An edit of the solution ends them."""
    for each in corpus.journal.events(FailedFixEvent, subject=record.subject):
        if each.version == (record.fixed_in or solution_version(record)):
            command = (record.solution or record.body)[int(each.start) : int(each.end)]
            note = f"It ran `{one_line(command)}` from this fix, and that failed."
            if record.fixed_in:
                note = f"The failure is back on a checkout that has commit {each.version[:12]}."
            yield FeedbackEvent(**vars(each), outcome=FAILED, note=note)
