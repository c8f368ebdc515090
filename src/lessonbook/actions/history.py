"""`show --history`: a record's versions, who was served it, and what they said."""

from dataclasses import dataclass
from typing import Literal

from lessonbook.actions.confirm_and_flag import UNRELATED
from lessonbook.actions.flags import with_its_topics
from lessonbook.actions.readers import Reader, readers_of, unknown_readers
from lessonbook.actions.show import Shown, as_shown
from lessonbook.actions.versions import Version, Versions, versions_of
from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.dismissals import dismissals_of
from lessonbook.journal.events import CONFIRMED, FeedbackEvent, WordingEvent
from lessonbook.journal.occasions import denials_of, failure_behind, feedback_on
from lessonbook.journal.standing import is_author
from lessonbook.records.model import Record
from lessonbook.text import name_key, one_line

State = Literal[
    "counts",
    "dismissed",
    "replaced",
    "outdated",
    "by the author",
    "other project",
    "for that failure",
]


@dataclass(frozen=True)
class Remark:
    """A confirmation or a flag."""

    event: str
    agent: str
    at: str
    outcome: str  # confirmed, wrong, stale, duplicate or unrelated
    note: str
    failure: str  # the error or query that it had been shown for; empty if this node lacks it
    project: str
    anchor: str | None  # of the topic that it is about
    version: int | None  # the number of the version that the agent had
    state: State
    earlier_version: bool = False  # it counts, although the solution has been edited since
    reply: str | None = None
    dismissed_by: str | None = None
    dismissed_at: str | None = None


@dataclass(frozen=True)
class History(Shown):
    """A record with its past. Each list has the newest first."""

    versions: tuple[Version, ...] = ()
    served: tuple[Reader, ...] = ()
    feedback: tuple[Remark, ...] = ()
    gaps: tuple[str, ...] = ()  # what this node cannot know


def history_of(corpus: LocalCorpus, name: str) -> History:
    """It reads only what this node has, and records nothing."""
    entry = corpus.entry_or_topic(name)
    record, versions = entry.record, versions_of(corpus, entry)
    remarks = [*_remarks(corpus, record, versions), *_called_unrelated(corpus, record)]
    return History(
        **vars(as_shown(corpus, entry)),
        versions=versions.listed,
        served=readers_of(corpus, record),
        feedback=tuple(sorted(remarks, key=lambda each: each.at, reverse=True)),
        gaps=(*versions.gaps, *unknown_readers(corpus, record)),
    )


def _remarks(corpus: LocalCorpus, record: Record, versions: Versions) -> list[Remark]:
    judged = corpus.feedback_in_force(with_its_topics(corpus, record))
    in_force = {each.event: each for said in judged for each in said}
    dismissals, spoke_later, remarks = dismissals_of(corpus.root, record), set(), []
    for stored in feedback_on(corpus.journal, record.subject):
        said = FeedbackEvent.read(stored)
        state: State = "outdated"
        speaker, dismissal = (name_key(said.agent), said.subject), dismissals.get(said.id)
        if said.id in in_force:
            state = "counts"
        elif dismissal:
            state = "dismissed"
        elif is_author(said.agent, record):
            state = "by the author"
        elif speaker in spoke_later:
            state = "replaced"
        elif said.outcome != CONFIRMED and not record.is_for(said.project):
            state = "other project"
        spoke_later.add(speaker)
        remarks.append(
            Remark(
                event=said.id,
                agent=said.agent,
                at=said.at,
                outcome=one_line(said.outcome, 20),
                note=said.note,
                failure=failure_behind(corpus.journal, stored),
                project=said.project,
                anchor=said.subject.removeprefix(record.page_subject)[1:] or None,
                version=_number(versions, said),
                state=state,
                earlier_version=state == "counts" and not in_force[said.id].is_current,
                reply=dismissal.reply if dismissal else None,
                dismissed_by=dismissal.by if dismissal else None,
                dismissed_at=dismissal.at if dismissal else None,
            )
        )
    return remarks


def _number(versions: Versions, said: FeedbackEvent) -> int | None:
    """Of the last version before it that had that solution. Clocks differ, so else the first."""
    fitting = [each for each in versions.listed if said.version in versions.solutions[each.number]]
    before = [each for each in fitting if each.at[:19] < said.at[:19]]  # Git has only seconds
    return next((each.number for each in before or fitting[::-1]), None)


def _called_unrelated(corpus: LocalCorpus, record: Record) -> list[Remark]:
    """These are no flags against it: they only lower it for that failure."""
    found = map(WordingEvent.read, denials_of(corpus.journal, record.subject))
    return [
        Remark(
            event=said.id,
            agent=said.agent,
            at=said.at,
            outcome=UNRELATED,
            note="",
            failure=one_line(said.query),
            project=said.project,
            anchor=said.subject.removeprefix(record.page_subject)[1:] or None,
            version=None,
            state="for that failure",
        )
        for said in found
    ]
