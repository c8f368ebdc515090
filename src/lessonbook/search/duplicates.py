"""Whether a new record says what another already does."""

import math
from collections.abc import Sequence

from lessonbook.records.model import Record
from lessonbook.search.analysis import terms
from lessonbook.search.catalog import Catalog
from lessonbook.search.query import Query
from lessonbook.search.rarity import Rarity
from lessonbook.search.results import Entry, Filters
from lessonbook.search.shelf import is_version_of
from lessonbook.search.source import Lane

_ALIKE = 0.35
_ALIKE_GIVEN_ONE_ERROR = 0.28
_ALIKE_GIVEN_OTHER_ERRORS = 0.5
_SAME_FAILURE = 0.9
_MOST_NAMED = 5


def likely_duplicates(catalog: Catalog, record: Record, lanes: Sequence[Lane]) -> list[Entry]:
    """Visible records that the new one seems to reword, the likeliest first."""
    if not terms(text := "\n".join((_failure(record), record.cause, record.solution))):
        return []
    candidates, rarity, _, _ = catalog.compare(Query(text), Filters(lanes=tuple(lanes)))
    margins = [
        (_margin(record, other, rarity), Entry(other, lane, hidden=False))
        for other, lane, _ in (each.item for each in candidates)
        if not is_version_of(other, record)
    ]
    margins.sort(key=lambda pair: -pair[0])
    return [entry for margin, entry in margins[:_MOST_NAMED] if margin >= 0]


def _margin(new: Record, old: Record, rarity: Rarity) -> float:
    """A rewording shares both failure and remedy; lessons on one tool often share only one."""
    failure = _likeness(_failure(new), _failure(old), rarity)
    remedy = max(
        _likeness(new.solution or new.body, old.solution or old.body, rarity),
        _likeness(f"{new.cause}\n{new.solution}", f"{old.cause}\n{old.solution}", rarity),
    )
    if _quotes_error(new, old):
        needed = _ALIKE_GIVEN_ONE_ERROR
    else:
        needed = _ALIKE_GIVEN_OTHER_ERRORS if new.errors and old.errors else _ALIKE
    return max(math.sqrt(failure * remedy) - needed, failure - _SAME_FAILURE)


def _quotes_error(one: Record, other: Record) -> bool:
    said = " ".join(terms(_failure(one)))
    errors = (terms(error) for error in other.errors)
    return any(len(error) > 1 and f" {' '.join(error)} " in f" {said} " for error in errors)


def _failure(record: Record) -> str:
    return "\n".join((record.title, *record.errors, record.problem or record.body))


def _likeness(new: str, old: str, rarity: Rarity) -> float:
    """From 0 to 1. What the old text adds counts for little: a rewording is usually shorter."""

    def worth(some: set[str]) -> float:
        return math.fsum(rarity[term] ** 2 for term in some)

    own, other = set(terms(new)), set(terms(old))
    shared = worth(own & other)
    return shared and shared / (worth(own) ** 0.75 * worth(other) ** 0.25)
