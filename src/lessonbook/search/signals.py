"""What a query and a record have in common, as numbers that mean the same in any corpus."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from lessonbook.search.query import Query
from lessonbook.search.rarity import Rarity
from lessonbook.search.shelf import Item

_K1, _B = 1.2, 0.75
_STRONGEST = 7
_KEY_LINES = 5
_SEARCH_TERMS = 32
_NEARLY_QUOTED = 0.7
_OPENING = 400  # characters of the body that stand in for a missing problem section


class Candidate(NamedTuple):
    item: Item
    signals: dict[str, float]
    matched: list[str]  # the shared terms, the weightiest first


class Comparer:
    def __init__(self, query: Query, rarity: Rarity) -> None:
        self._query, self._rarity = query, rarity
        self._worth = {term: weight * rarity[term] for term, weight in query.weights.items()}
        self._total = sum(self._worth.values()) or 1
        # A long log has more in common with any record, though not in proportion to its length.
        self._scale = self._total**0.25 * max(self._worth.values(), default=1) ** 0.75
        self._followers: dict[str, dict[str, float]] = {}
        for (first, second), weight in query.pairs.items():
            worth = weight * (rarity[first] + rarity[second]) / 2
            self._followers.setdefault(first, {})[second] = worth
        weightiest = sorted(query.lines, key=lambda line: -line.weight)[:_KEY_LINES]
        self._key_lines = [(set(ln.terms), self._worth_of(set(ln.terms))) for ln in weightiest]
        self._spelled = "".join(f" {term}" for line in query.lines for term in line.terms) + " "

    def search_terms(self) -> dict[str, float]:
        """The terms that fetch candidates, with boosts that turn an engine's idf into ours."""
        known = sorted(filter(self._rarity.holders, self._worth), key=lambda t: -self._worth[t])
        return {t: self._worth[t] / self._rarity.plain_idf(t) for t in known[:_SEARCH_TERMS]}

    def compare(self, item: Item) -> Candidate:
        record, worth, scale = item.analysed, self._worth, self._scale
        words = record.weighted().split()
        counts = Counter(filter(worth.__contains__, words))
        damping = _K1 * (1 - _B + _B * len(words) / self._rarity.mean_length)
        gain = {term: worth[term] * count / (count + damping) for term, count in counts.items()}
        matched = sorted(gain, key=gain.__getitem__, reverse=True)
        gains = [gain[term] for term in matched]
        heading = record.title + "".join(record.errors)
        problem = record.problem or record.body[:_OPENING]
        summary = counts.keys() & (heading + record.labels + problem).split()
        signals = {
            "bm25": sum(gains) / scale,
            "strongest_terms": sum(gains[:_STRONGEST]) / scale,
            "two_best_terms": sum(gains[:2]),
            "in_title": self._worth_of(counts.keys() & heading.split()) / scale,
            "in_tags": self._worth_of(counts.keys() & record.labels.split()) / scale,
            "word_pairs": math.log1p(self._pairs(counts, f" {heading}{record.body}")),
            "line_covered": max(
                self._worth_of(ln & summary) / (1 + w) for ln, w in self._key_lines
            ),
            "query_covered": self._worth_of(counts) / self._total,
            "record_length": math.log(damping),
            "several_lines": float(len(self._query.lines) > 1),
            "quoted_error": max(map(self._quoted, record.errors), default=0),
            "other_error": float(self._is_other_error(record.errors, f" {heading}{problem}")),
            "is_title": float(self._spelled == f" {record.title}"),
        }
        return Candidate(item, signals, matched)

    def _worth_of(self, terms: Iterable[str]) -> float:
        return math.fsum(map(self._worth.__getitem__, terms))  # the same in any order

    def _pairs(self, shared: Counter[str], text: str) -> float:
        return sum(
            worth
            for first in shared
            for second, worth in self._followers.get(first, {}).items()
            if second in shared and f" {first} {second} " in text
        )

    def _is_other_error(self, errors: list[str], problem: str) -> bool:
        """Whether the record lists the errors that it is about, and the output shows another."""
        if not errors or not self._query.printed_error:
            return False
        listed = any(_nearly_in(error.split(), self._spelled) for error in errors)
        return not listed and not _nearly_in(self._query.printed_error, problem)

    def _quoted(self, error: str) -> float:
        """How telling an `errors` string is, if the query holds it word for word."""
        if not error or f" {error}" not in self._spelled:
            return 0
        return math.fsum(map(self._rarity.__getitem__, set(error.split())))


def _nearly_in(phrase: list[str], text: str) -> bool:
    pieces = list(map(" ".join, pairwise(phrase))) or phrase
    return sum(f" {piece} " in text for piece in pieces) > _NEARLY_QUOTED * len(pieces)
