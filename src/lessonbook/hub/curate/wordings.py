"""Queries that agents confirmed a lesson for become its `errors` and `symptoms`, for good."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from lessonbook.actions.propose import field_change
from lessonbook.corpus.local import LocalCorpus
from lessonbook.failure_identity import comparable, holds, lasting_phrase, read_failure
from lessonbook.hub.curate.candidate import Candidate, event_list, inert, proposal_id
from lessonbook.journal.events import WordingEvent
from lessonbook.records.model import Record
from lessonbook.search.analysis import terms

_AGENTS = 2
_MOST_ADDED = 3
_MOST_LISTED = 12
_SYMPTOM_WORDS = range(4, 31)
_MOSTLY = 0.7


def wordings(corpus: LocalCorpus, lessons: Sequence[Record]) -> Iterator[Candidate]:
    last_words: dict[str, dict[tuple[str, str], WordingEvent]] = defaultdict(dict)
    for event in corpus.journal.events(WordingEvent):
        last_words[event.subject][event.agent.casefold(), comparable(event.query)] = event
    for lesson in lessons:
        events = list(last_words[lesson.subject].values())
        errors, symptoms = _errors(lesson, events), _symptoms(lesson, events)
        added = {"errors": errors, "symptoms": symptoms}
        fields: dict[str, object] = {
            name: [*getattr(lesson, name), *texts]
            for name, texts in added.items()
            if texts and len(getattr(lesson, name)) + len(texts) <= _MOST_LISTED
        }
        if fields:
            evidence = [e for name in fields for group in added[name].values() for e in group]
            yield Candidate(
                "wordings",
                tuple(proposal_id("wordings", lesson.subject, t) for n in fields for t in added[n]),
                f"Add wordings to: {inert(lesson.title)}",
                "Agents confirmed this lesson after searching with these words, which it lacks. "
                f"Check that they are about the same failure.\n\n{event_list(evidence)}",
                partial(field_change, corpus, lesson, fields),
                frozenset({lesson.id}),
            )


def _errors(lesson: Record, events: Sequence[WordingEvent]) -> dict[str, list[WordingEvent]]:
    """Error lines that several agents confirmed it for, and none called unrelated."""
    by_key: dict[str, list[tuple[str, WordingEvent]]] = defaultdict(list)
    for event in events:
        failure = read_failure(event.query)
        if failure.key and not any(holds(failure.line, error) for error in lesson.errors):
            by_key[failure.key].append((lasting_phrase(failure.line), event))
    found = {}
    for pairs in by_key.values():
        phrase, group = pairs[0][0], [event for _, event in pairs]
        if " " in phrase and all(event.fits for event in group) and _agents(group) >= _AGENTS:
            found[phrase] = group
    return dict(list(found.items())[:_MOST_ADDED])


def _symptoms(lesson: Record, events: Sequence[WordingEvent]) -> dict[str, list[WordingEvent]]:
    """Descriptions in new words. No two are alike, so it takes several agents' between them."""
    known = set(terms(" ".join((lesson.title, *lesson.errors, *lesson.symptoms))))
    denied = {comparable(event.query) for event in events if not event.fits}
    described = [
        event
        for event in events
        if comparable(event.query) not in denied and not read_failure(event.query).is_reported
        if "\n" not in event.query and len(event.query.split()) in _SYMPTOM_WORDS
    ]
    found: dict[str, list[WordingEvent]] = {}
    for event in described if _agents(described) >= _AGENTS else ():
        own = set(terms(event.query))
        if len(own & known) < _MOSTLY * len(own) and len(found) < _MOST_ADDED:
            found[inert(event.query, 300)] = [event]
            known |= own
    return found


def _agents(events: Sequence[WordingEvent]) -> int:
    return len({event.agent.casefold() for event in events})
