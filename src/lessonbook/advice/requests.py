"""When to ask an agent for a lesson: at a failure that has stopped another conversation too."""

from lessonbook.failure_identity import recurrence_id
from lessonbook.journal.events import (
    CONFIRMED,
    FailureEvent,
    FeedbackEvent,
    RequestEvent,
    SightingEvent,
)
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import days_ago
from lessonbook.records.model import Record

_REQUESTS_A_FAILURE = 3
_REQUESTS_A_CONVERSATION = 2
_DESPITE_A_GENERAL_LESSON = 3  # earlier conversations
_SIGHTINGS_READ = 10


def sighting_of(failure: FailureEvent) -> SightingEvent:
    recurrence, conversation = recurrence_id(failure.project, failure.key), failure.subject
    once = f"{conversation} {recurrence}"
    return SightingEvent(subject=recurrence, conversation=conversation, once=once)


def due_request(
    journal: Journal, failure: FailureEvent, general: Record | None = None
) -> RequestEvent | None:
    """For a recorded failure that nothing answers. One that was ignored is made again elsewhere.

    A `general` lesson counts as the answer until several conversations of the project have met the
    failure and none has confirmed it: the project then has a cause or a way of its own.
    """
    recurrence, own = recurrence_id(failure.project, failure.key), failure.subject
    sightings = journal.events(SightingEvent, subject=recurrence, last=_SIGHTINGS_READ)
    others = {each.conversation for each in sightings} - {own}
    if len(others) < (_DESPITE_A_GENERAL_LESSON if general else 1):
        return None
    feedback = journal.events(FeedbackEvent, subject=general.subject) if general else ()
    if any((each.outcome, each.project) == (CONFIRMED, failure.project) for each in feedback):
        return None
    asked = [each.conversation for each in journal.events(RequestEvent, subject=recurrence)]
    if own in asked or len(asked) >= _REQUESTS_A_FAILURE:
        return None
    lately = journal.events(RequestEvent, agent=failure.agent, since=days_ago(1))
    if sum(each.conversation == own for each in lately) >= _REQUESTS_A_CONVERSATION:
        return None
    return RequestEvent(subject=recurrence, conversation=own, once=f"{own} {recurrence}")
