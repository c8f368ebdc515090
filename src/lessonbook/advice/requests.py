"""When to ask an agent for a lesson: at a failure that has stopped other conversations too."""

from lessonbook.advice.answers import Answer, Answers
from lessonbook.failures.identity import recurrence_id
from lessonbook.failures.reading import Failure, Sign
from lessonbook.journal import events
from lessonbook.journal.events import FailureEvent, FeedbackEvent, RequestEvent, SightingEvent
from lessonbook.journal.queries import verdict_on
from lessonbook.journal.store import Journal

_REQUESTS_A_FAILURE = 3
_REQUESTS_A_CONVERSATION = 2
# These count the other conversations that must have met it.
_IF_LIKE_OWN_WORK = 2
_DESPITE_A_GENERAL_LESSON = 3
_SIGHTINGS_READ = 10


def due_request(
    journal: Journal, event: FailureEvent, failure: Failure, answers: Answers
) -> tuple[RequestEvent, Sign] | None:
    """A request on the first of a recorded failure's signs that has earned one, if any has."""
    own = event.subject
    requests = {each: journal.events(RequestEvent, subject=each) for each in event.recurrences}
    if any(each.conversation == own for asked in requests.values() for each in asked):
        return None
    # A lesson on a line's general form answers it with other names too.
    signs = failure.signs[::-1]
    for sign in (each for line in failure.lines for each in signs if each.line == line):
        subject = recurrence_id(event.project, sign.key)
        needed = _conversations_needed(journal, event.project, sign, answers.of_line(sign.line))
        if (
            needed
            and len(requests[subject]) < _REQUESTS_A_FAILURE
            and _other_conversations(journal, subject, own) >= needed
            and not verdict_on(journal, subject)
        ):
            lately = journal.events(RequestEvent, agent=event.agent, since=events.days_ago(1))
            if sum(each.conversation == own for each in lately) >= _REQUESTS_A_CONVERSATION:
                return None
            return RequestEvent(subject=subject, conversation=own, once=f"{own} {subject}"), sign
    return None


def _conversations_needed(journal: Journal, project: str, sign: Sign, answers: list[Answer]) -> int:
    """0 if the line has its answer.

    A general lesson counts as the answer until several conversations of the project have met the
    failure and none has confirmed it. The project then has a cause or a way of its own.
    """
    if not answers:
        return _IF_LIKE_OWN_WORK if sign.is_own_work else 1
    if not project or any(a.is_specific or a.record.fixed_in or not a.is_reviewed for a in answers):
        return 0
    feedback = journal.events(FeedbackEvent, subject=answers[0].record.subject)
    is_confirmed = any(e.outcome == events.CONFIRMED and e.project == project for e in feedback)
    return 0 if is_confirmed else _DESPITE_A_GENERAL_LESSON


def _other_conversations(journal: Journal, subject: str, own: str) -> int:
    """A line that only ever stands beside a better one is shared by failures, and is no cause."""
    sightings = journal.events(SightingEvent, subject=subject, last=_SIGHTINGS_READ)
    if all(each.secondary for each in sightings):
        return 0
    return len({each.conversation for each in sightings} - {own})
