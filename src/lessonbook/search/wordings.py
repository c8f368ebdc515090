"""What is kept of the queries that agents confirmed a record for, or called it unrelated to."""

import json
from collections import Counter
from collections.abc import Iterable

from lessonbook.journal.wordings import Wording
from lessonbook.records.model import Record
from lessonbook.search.index.reader import Item
from lessonbook.search.query import LONGEST_TELLING, Query, lasting_terms
from lessonbook.text import visible

# Confirmations and denials are counted apart, and so are this node and the rest of the fleet.
MOST_OF_AN_AGENT = 4
MOST_OF_A_RECORD = 12
OWN = "own"  # the kind of a filed record that holds a wording from this node


def telling_text(query: str) -> str:
    """The few lines of a query that tell its failure from others. Empty if it is blank."""
    return Query(query).telling if visible(query).strip() else ""


def filed(subject: str, newest_first: Iterable[Wording]) -> Record:
    """A subject's wordings as one record, so that an index of their own can hold them."""
    kept = _within_bounds(newest_first)
    return Record(
        id=subject,
        uid=subject,
        title="",
        kind=OWN if any(each.own for each in kept) else "fleet",
        symptoms=tuple(each.query for each in kept if each.fits),  # only these are searched
        reason=json.dumps([each._replace(query=" ".join(_terms(each))) for each in kept]),
    )


def unfiled(item: Item) -> list[Wording]:
    """Newest first. Each `query` is now its terms."""
    return [Wording(*values) for values in json.loads(item.record.reason)]


def _within_bounds(newest_first: Iterable[Wording]) -> list[Wording]:
    kept, said = [], set()
    counts: Counter[tuple[object, ...]] = Counter()
    for wording in newest_first:
        terms, side = frozenset(_terms(wording)), (wording.own, wording.fits)
        is_replaced = (wording.agent, wording.own, terms) in said
        said.add((wording.agent, wording.own, terms))
        is_full = (
            counts[side] == MOST_OF_A_RECORD or counts[wording.agent, side] == MOST_OF_AN_AGENT
        )
        if terms and not is_replaced and not is_full:
            counts.update([side, (wording.agent, side)])
            kept.append(wording._replace(query=wording.query[:LONGEST_TELLING]))
    return kept


def _terms(wording: Wording) -> list[str]:
    return lasting_terms(wording.query[:LONGEST_TELLING])
