"""What the wordings of earlier queries say about the candidates for this one."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lessonbook.journal.wordings import Wording
from lessonbook.search.index.reader import IndexReader, Item
from lessonbook.search.query import Query, lasting_terms
from lessonbook.search.rarity import Rarity
from lessonbook.search.results import Filters
from lessonbook.search.signals import Candidate
from lessonbook.search.wordings import OWN, unfiled

_NEAREST = 8
_SEARCH_TERMS = 16
_WORTH_FETCHING = 0.1  # the likeness at which a record joins the candidates
_SAME_FAILURE = 0.85  # one other name in a short message is enough to fall below this
_LEAST_WORTH = 0.05  # common words still tell `can` from `cannot`


class _Judged(NamedTuple):
    wording: Wording
    likeness: float  # 0 to 1, on the terms that few other records' wordings have
    is_same: bool  # it tells of this very failure


class Feedback:
    """`index` holds the records that `wordings.filed` makes."""

    def __init__(
        self, index: IndexReader, query: Query, rarity: Rarity, found: Sequence[Item], fleet: bool
    ) -> None:
        self._rarity = rarity
        self._terms = set(lasting_terms(query.telling))
        held = sorted(filter(index.frequency, self._terms), key=lambda t: (-rarity[t], t))
        filters = Filters(lanes=("journal",), kinds=() if fleet else (OWN,))
        items = index.nearest({t: rarity[t] for t in held[:_SEARCH_TERMS]}, filters, _NEAREST)
        items += index.of_subjects([item.record.subject for item in found])
        wordings = {i.record.id: [w for w in unfiled(i) if fleet or w.own] for i in items}
        # What a tool prints with every failure is in many records' wordings, and tells nothing.
        self._holders = Counter(
            term
            for each in wordings.values()
            for term in self._terms.intersection(" ".join(w.query for w in each if w.fits).split())
        )
        self._worth, self._own_worth = self._worth_of(self._terms), self._own_worth_of(self._terms)
        self._signals = {subject: self._weighed(each) for subject, each in wordings.items()}

    def subjects(self) -> list[str]:
        """Those with a confirmed wording like this query."""
        found = self._signals.items()
        return [subject for subject, s in found if s.get("wording", 0) >= _WORTH_FETCHING]

    def added_to(self, candidate: Candidate) -> Candidate:
        signals = self._signals.get(candidate.item.record.subject)
        return candidate._replace(signals=candidate.signals | signals) if signals else candidate

    def _weighed(self, wordings: list[Wording]) -> dict[str, float]:
        judged = list(map(self._judged, wordings))
        same = [each.wording for each in reversed(judged) if each.is_same]
        last_word = {each.agent: each.fits for each in same}
        here = [each.fits for each in same if each.own][-1:]
        fitting = [
            each
            for each in judged
            if each.wording.fits and (not each.is_same or last_word[each.wording.agent])
        ]
        by_agent = {each.wording.agent: each.likeness for each in sorted(fitting, key=_likeness)}
        # This node's word is enough. From elsewhere it takes two agents, so the second best counts.
        seconded = sorted(by_agent.values())[-2:-1]
        trusted = [*seconded, *(each.likeness for each in fitting if each.wording.own)]
        lead = sum(1 if fits else -1 for fits in last_word.values())
        is_confirmed = here[0] if here else lead >= 2
        is_denied = not here[0] if here else lead <= -2
        signals = {
            "wording": max(by_agent.values(), default=0),
            "trusted_wording": max(trusted, default=0),
            "confirmed_for_this": self._worth * is_confirmed,
            "unrelated": float(is_denied),
            "unrelated_elsewhere": float(not here and lead == -1),
        }
        return {name: value for name, value in signals.items() if value}

    def _judged(self, wording: Wording) -> _Judged:
        terms = set(wording.query.split())
        shared = terms & self._terms
        if len(shared) < min(2, len(terms)):
            return _Judged(wording, 0, False)
        is_same = self._worth_of(shared) >= _SAME_FAILURE * max(self._worth, self._worth_of(terms))
        lengths = math.sqrt((1 + self._own_worth) * (1 + self._own_worth_of(terms)))
        return _Judged(wording, self._own_worth_of(shared) / lengths, is_same)

    def _worth_of(self, terms: Iterable[str]) -> float:
        return math.fsum(self._rarity[term] + _LEAST_WORTH for term in terms)

    def _own_worth_of(self, terms: Iterable[str]) -> float:
        return math.fsum(self._rarity[term] / (self._holders[term] or 1) for term in terms)


def _likeness(judged: _Judged) -> float:
    return judged.likeness
