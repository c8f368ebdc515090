"""`gaps`: what the fleet does not know yet."""

from collections import defaultdict
from dataclasses import dataclass

from lessonbook.actions.claim import fleet_claims
from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures import error_line
from lessonbook.journal.claims import KeyedClaims
from lessonbook.journal.events import FailureEvent, SearchEvent
from lessonbook.journal.stored import days_ago
from lessonbook.search.results import Filters
from lessonbook.text import one_line

_WEAK_CERTAINTY = 0.5
_MAX_MISSES = 50


@dataclass(frozen=True)
class Miss:
    error: str
    count: int
    agents: tuple[str, ...]
    last: str


@dataclass(frozen=True)
class Gaps:
    misses: tuple[Miss, ...]
    divergences: tuple[KeyedClaims, ...]
    weak_claims: tuple[KeyedClaims, ...]


def gaps(corpus: LocalCorpus) -> Gaps:
    fleet = fleet_claims(corpus)
    return Gaps(_misses(corpus), tuple(fleet.divergences()), tuple(fleet.weak(_WEAK_CERTAINTY)))


def _misses(corpus: LocalCorpus) -> tuple[Miss, ...]:
    """Failures that found no lesson more than once, and still find none."""
    journal, since = corpus.journal, days_ago(corpus.settings.decay_days)
    searches = journal.events(SearchEvent, since=since)
    missed: list[tuple[SearchEvent | FailureEvent, str]] = [
        (e, e.query) for e in searches if e.verdict != "match"
    ]
    failures = journal.events(FailureEvent, since=since)
    missed += [(e, e.output) for e in failures if not e.lesson and not e.slip]
    groups, texts = defaultdict(list), {}
    for event, text in sorted(missed, key=lambda pair: pair[0].at):
        groups[event.signature].append(event)
        texts[event.signature] = text
    published, found = Filters(lanes=("reviewed",), published_only=True), []
    for events in sorted(groups.values(), key=len, reverse=True)[:_MAX_MISSES]:
        text = texts[events[-1].signature]
        if len(events) < 2 or not text.strip():
            continue
        if corpus.searcher.search(text, limit=1, filters=published).verdict != "match":
            agents = tuple(sorted({event.agent for event in events}))
            found.append(Miss(one_line(error_line(text)), len(events), agents, events[-1].at))
    return tuple(found)
