"""Whether a new record says what another already does."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from lessonbook.records.model import Record
from lessonbook.search.analysis import terms
from lessonbook.search.catalog import Catalog
from lessonbook.search.query import Query
from lessonbook.search.rarity import Rarity
from lessonbook.search.results import Entry, Filters
from lessonbook.search.shelf import is_version_of
from lessonbook.search.source import Lane

_ALIKE = 0.4
_ALIKE_GIVEN_ONE_ERROR = 0.25
_MOST_NAMED = 5


def likely_duplicates(catalog: Catalog, record: Record, lanes: Sequence[Lane]) -> list[Entry]:
    """Visible records that the new one seems to reword, the likeliest first."""
    if not terms(text := _substance(record)):
        return []
    candidates, rarity, _, _ = catalog.compare(Query(text), Filters(lanes=tuple(lanes)))
    margins = [
        (_margin(record, other, rarity), Entry(other, lane, hidden=False))
        for other, lane, _ in (each.item for each in candidates)
        if not is_version_of(other, record)
    ]
    margins.sort(key=lambda pair: -pair[0])
    return [entry for margin, entry in margins[:_MOST_NAMED] if margin >= 0]


def likeness(one: Record, other: Record, rarity: Rarity) -> float:
    """From 0 to 1. The failure counts twice: two lessons often share a remedy."""
    whole = _cosine(_vector(_substance(one), rarity), _vector(_substance(other), rarity))
    failure = _cosine(_vector(_failure(one), rarity), _vector(_failure(other), rarity))
    return (whole + failure) / 2


def _margin(one: Record, other: Record, rarity: Rarity) -> float:
    same_error = _quotes_error(one, other) or _quotes_error(other, one)
    return likeness(one, other, rarity) - (_ALIKE_GIVEN_ONE_ERROR if same_error else _ALIKE)


def _quotes_error(one: Record, other: Record) -> bool:
    said = " ".join(terms(_failure(one)))
    errors = (terms(error) for error in other.errors)
    return any(len(error) > 1 and f" {' '.join(error)} " in f" {said} " for error in errors)


def _failure(record: Record) -> str:
    return "\n".join((record.title, *record.errors, record.problem or record.body))


def _substance(record: Record) -> str:
    return "\n".join((_failure(record), record.cause, record.solution))


def _vector(text: str, rarity: Rarity) -> dict[str, float]:
    counts = Counter(terms(text))
    return {term: (1 + math.log(count)) * rarity[term] for term, count in counts.items()}


def _cosine(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    shared = sum(one[term] * other[term] for term in one.keys() & other.keys())
    return shared / (math.hypot(*one.values()) * math.hypot(*other.values())) if shared else 0
