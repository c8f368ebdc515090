"""Wordings: the queries that agents confirmed a record for, or called it unrelated to.

A few of each record's are kept in an index of their own, and are compared with each new query.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lessonbook.failures.reading import read_failure
from lessonbook.journal.queries import Wording
from lessonbook.records.model import Record
from lessonbook.search.analysis import Rarity, terms, without_values
from lessonbook.search.index.reader import IndexReader, Item, of_subjects
from lessonbook.search.query import LONGEST_TELLING, Query, lasting_terms
from lessonbook.search.results import Filters
from lessonbook.text import visible

# Confirmations and denials are counted apart, and so are this node and the rest of the fleet.
MOST_OF_AN_AGENT = 4
MOST_OF_A_RECORD = 12
OWN = "own"  # the kind of a filed record that holds a wording from this node
_NEAREST = 8
_SEARCH_TERMS = 16
_WORTH_FETCHING = 0.05  # the likeness at which a record joins the candidates
_LEAST_SHARE = 0.08  # of the query, that a wording must hold to count at all
_CLOSE = 0.4  # a wording that is less alike changes the order, and makes no match
_SAME_FAILURE = 0.85  # one other name in a short message is enough to fall below this
_LEAST_WORTH = 0.15  # common words still tell `can` from `cannot`
_SINGLE_TERM = 0.25  # against a pair of words, which tells messages apart far better


class Phrasing(NamedTuple):
    """A telling text, ready to be compared with another."""

    terms: list[str]
    pairs: list[str]  # neighbouring fixed words
    message: list[str]  # the fixed words from the error line on

    @property
    def units(self) -> set[str]:
        return {*self.terms, *self.pairs}

    @classmethod
    @lru_cache(1024)  # agents confirm many records for the same few errors
    def of(cls, text: str) -> "Phrasing":
        text = text[:LONGEST_TELLING]
        fixed = terms(without_values(text.replace("\n", " ")))
        message = terms(without_values(text[max(text.find(read_failure(text).line), 0) :]))
        parts = (lasting_terms(text), map(" ".join, pairwise(fixed)), message)
        return cls(*(sorted(set(part)) for part in parts))


class WordingSignals:
    """What earlier wordings say of each candidate. `index` holds the records that `filed` makes."""

    def __init__(
        self, query: Query, rarity: Rarity, found: Sequence[Item], fleet: bool, index: IndexReader
    ) -> None:
        self._rarity = rarity
        asked = Phrasing.of(query.telling)
        self._terms, self._units, self._message = set(asked.terms), asked.units, set(asked.message)
        held = sorted(filter(index.rarity().holders, self._terms), key=lambda t: (-rarity[t], t))
        filters = Filters(lanes=("journal",), kinds=() if fleet else (OWN,))
        items = index.nearest({t: rarity[t] for t in held[:_SEARCH_TERMS]}, filters, _NEAREST)
        items += of_subjects(index, [item.record.subject for item in found])
        wordings = {
            item.record.id: [(who, what) for who, what in unfiled(item) if fleet or who.own]
            for item in items
        }
        # What a tool prints with every failure is in many records' wordings, and tells nothing.
        held_by = ([what.units for who, what in each if who.fits] for each in wordings.values())
        self._holders = Counter(unit for each in held_by for unit in set[str]().union(*each))
        self._worth, self._own_worth = self._worth_of(self._terms), self._own_worth_of(self._units)
        self.signals = {subject: self._weighed(each) for subject, each in wordings.items()}
        likeness = {subject: each.get("wording", 0) for subject, each in self.signals.items()}
        self.subjects = [name for name, value in likeness.items() if value >= _WORTH_FETCHING]

    def _weighed(self, wordings: list[tuple[Wording, Phrasing]]) -> dict[str, float]:
        judged = [(who, *self._judged(what)) for who, what in wordings]
        same = [who for who, _, is_same in reversed(judged) if is_same]
        last_word = {who.agent: who.fits for who in same}
        here = next((who.fits for who in reversed(same) if who.own), None)  # this node's word
        fitting = sorted(
            (likeness, who.agent, who.own)
            for who, likeness, is_same in judged
            if who.fits and (not is_same or last_word[who.agent])
        )
        by_agent = {agent: likeness for likeness, agent, _ in fitting}  # the best of each
        # This node's word is enough. From elsewhere it takes two agents, so the second best counts.
        seconded = sorted(by_agent.values())[-2:-1]
        trusted = [*seconded, *(likeness for likeness, _, is_own in fitting if is_own)]
        lead = sum(1 if fits else -1 for fits in last_word.values())
        is_confirmed = lead >= 2 if here is None else here
        is_denied = lead <= -2 if here is None else not here
        signals = {
            "wording": max(by_agent.values(), default=0),
            "trusted_wording": max((each for each in trusted if each >= _CLOSE), default=0),
            "confirmed_for_this": self._worth if is_confirmed else 0,
            "unrelated": float(is_denied),
            "unrelated_elsewhere": float(here is None and lead == -1),
        }
        return {name: value for name, value in signals.items() if value}

    def _judged(self, phrasing: Phrasing) -> tuple[float, bool]:
        """Its likeness from 0 to 1, and whether it tells of this very failure."""
        units = phrasing.units
        alike = self._own_worth_of(units & self._units)
        if alike <= _LEAST_SHARE * self._own_worth:  # weighing the rest of it would take long
            return 0, False
        shared = self._worth_of(self._terms.intersection(phrasing.terms))
        is_same = shared >= _SAME_FAILURE * max(self._worth, self._worth_of(phrasing.terms))
        # In a long message one word can decide, as `valid set` against `valid tuple`.
        message = set(phrasing.message)
        is_same = is_same and (message <= self._message or message >= self._message)
        lengths = math.sqrt((1 + self._own_worth) * (1 + self._own_worth_of(units)))
        return alike / lengths, is_same

    def _worth_of(self, terms: Iterable[str]) -> float:
        return math.fsum([self._rarity[term] + _LEAST_WORTH for term in terms])

    def _own_worth_of(self, units: Iterable[str]) -> float:
        return math.fsum([self._unit_worth(unit) / self._holders.get(unit, 1) for unit in units])

    def _unit_worth(self, unit: str) -> float:
        first, _, second = unit.partition(" ")
        if not second:
            return _SINGLE_TERM * self._rarity[first]
        return (self._rarity[first] + self._rarity[second]) / 2 + _LEAST_WORTH


def telling_text(query: str) -> str:
    """The few lines of a query that tell its failure from others. Empty if it is blank."""
    return Query(query).telling if visible(query).strip() else ""


def filed(subject: str, newest_first: Iterable[Wording]) -> Record:
    """A subject's wordings as one record, so that an index of their own can hold them."""
    kept, said = [], set[tuple[object, ...]]()
    counts: Counter[tuple[object, ...]] = Counter()
    passed_over = defaultdict[tuple[str, bool], list[str]](list)  # analysed only if it matters
    for wording in newest_first:
        side, who = (wording.own, wording.fits), (wording.agent, wording.own)
        if counts[side] >= MOST_OF_A_RECORD or counts[wording.agent, side] >= MOST_OF_AN_AGENT:
            passed_over[who].append(wording.query)
            continue
        for query in passed_over.pop(who, ()):
            said.add((*who, *sorted(set(lasting_terms(query[:LONGEST_TELLING])))))
        phrasing = Phrasing.of(wording.query)
        if phrasing.terms and (*who, *phrasing.terms) not in said:
            counts.update([side, (wording.agent, side)])
            kept.append((wording, phrasing))
        said.add((*who, *phrasing.terms))
    kind = OWN if any(wording.own for wording, _ in kept) else "fleet"
    searched = tuple(wording.query[:LONGEST_TELLING] for wording, _ in kept if wording.fits)
    stored = json.dumps([(wording._replace(query=""), phrasing) for wording, phrasing in kept])
    return Record(id=subject, uid=subject, title="", kind=kind, symptoms=searched, reason=stored)


def unfiled(item: Item) -> list[tuple[Wording, Phrasing]]:
    """The wordings that `filed` kept, the newest first."""
    return [(Wording(*who), Phrasing(*what)) for who, what in json.loads(item.record.reason)]
