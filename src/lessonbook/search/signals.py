"""What a query and a record have in common, as numbers that mean the same in any corpus."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from lessonbook.journal.standing import Standing
from lessonbook.records.model import Record
from lessonbook.search import analysis
from lessonbook.search.analysis import Rarity, names_given, terms, without_values
from lessonbook.search.index.reader import Item
from lessonbook.search.query import Query, lasting_terms
from lessonbook.search.results import Lane

_K1, _B = 1.2, 0.75
_STRONGEST = 7
_KEY_LINES = 5
_SEARCH_TERMS = 32
_FEW_WORDS = 3
_NEARLY_QUOTED = 0.8
_QUOTED_SYMBOL = r"""(?<!\w)['"`‘]([^\w\s'"`]{1,3})['"`’](?!\w)"""  # slow to compile
_WORD_IN_A_PHRASE = 0.15  # common words are worth this much more when they come in order
_SHORTEST_ABBREVIATION = 3
_OPENING = 400  # characters of the body that stand in for a missing problem section


class Candidate(NamedTuple):
    item: Item
    signals: dict[str, float]
    matched: list[str]  # the shared terms, the weightiest first
    summarised: dict[str, float]  # the worth of those in the title, errors, tags and problem
    quotes: list[str]  # those of its `errors` that the query holds word for word
    confidence: float = 0
    standing: Standing = Standing()

    @property
    def record(self) -> Record:
        return self.item.record

    @property
    def lane(self) -> Lane:
        return self.item.lane

    @property
    def is_confirmed(self) -> bool:
        """Whether an agent confirmed the record for this very failure."""
        return "confirmed_for_this" in self.signals

    def with_signals(self, **signals: float) -> "Candidate":
        return self._replace(signals=self.signals | signals)

    def at_most(self, confidence: float, **reasons: float) -> "Candidate":
        lower = min(self.confidence, confidence)
        return self._replace(confidence=lower, signals=self.signals | reasons)


class Comparer:
    def __init__(self, query: Query, rarity: Rarity) -> None:
        self._query, self._rarity = query, rarity
        self._worth = {term: weight * rarity[term] for term, weight in query.weights.items()}
        self._total = sum(self._worth.values()) or 1
        # A long log shares more with any record by chance, so its scores are scaled down a little.
        self._scale = self._total**0.25 * (max(self._worth.values(), default=0) or 1) ** 0.75
        fixed = terms(without_values(" ".join(query.said)))
        self._pairs = {*pairwise(fixed), *pairwise(query.said_terms)}
        # A title may say `bool` where the message says `boolean`.
        cuts = ((t, size) for t in set(fixed) for size in range(_SHORTEST_ABBREVIATION, len(t) - 1))
        self._title_words = {*fixed, *(term[:size] for term, size in cuts)}
        self.codes = analysis.names_in(query.said)
        weightiest = sorted(query.lines, key=lambda line: -line.weight)[:_KEY_LINES]
        self._key_lines = [(set(ln.terms), self._worth_of(set(ln.terms))) for ln in weightiest]
        self._spelled = "".join(f" {term}" for line in query.lines for term in line.terms) + " "

    def search_terms(self) -> dict[str, float]:
        """The terms that fetch candidates, with boosts that turn an engine's idf into ours."""
        known = sorted(filter(self._rarity.holders, self._worth), key=lambda t: -self._worth[t])
        return {t: self._worth[t] / self._rarity.plain_idf(t) for t in known[:_SEARCH_TERMS]}

    def compare(self, item: Item) -> Candidate:
        record, worth, scale = item.analysed, self._worth, self._scale
        words = record.weighted_terms()
        counts = Counter(filter(worth.__contains__, words))
        damping = _K1 * (1 - _B + _B * len(words) / self._rarity.mean_length)
        gain = {term: worth[term] * count / (count + damping) for term, count in counts.items()}
        matched = sorted(gain, key=gain.__getitem__, reverse=True)
        gains = [gain[term] for term in matched]
        heading = record.title + "".join(record.errors) + record.symptoms
        problem = record.problem or record.body[:_OPENING]
        shared = set(counts)
        in_title = shared.intersection(heading.split())
        in_tags = shared.intersection(record.labels.split())
        spaced = f" {problem} "
        summary = {term for term in shared if f" {term} " in spaced}.union(in_title, in_tags)
        written = zip(item.record.errors, record.errors, strict=True)
        errors = [error for text, error in written if error and self._has_symbols_of(text)]
        quotes = [error for error in errors if f" {error}" in self._spelled]
        is_other = bool(record.errors) and self._shows_other_error(errors, heading + problem)
        is_other = is_other and not self._differs_in_values_only(item, shared)
        strongest = sum(gains[:_STRONGEST]) / scale
        is_named = bool(self.codes) and not analysis.names_of(item.record).isdisjoint(self.codes)
        lines_covered = (self._worth_of(ln & summary) / (1 + full) for ln, full in self._key_lines)
        signals = {
            "bm25": sum(gains) / scale,
            "strongest_terms": strongest,
            "terms_in_output": strongest if self._query.printed_error else 0.0,
            "in_title": self._worth_of(in_title) / scale,
            "in_tags": self._worth_of(in_tags) / scale,
            "title_covered": max(map(self._covered, (record.title, record.name))) ** 2,
            "message": max(map(self._message_covered, record.messages), default=0),
            "wording": 0.0,  # search/wordings.py sets it
            "line_covered": max(lines_covered),
            "query_covered": self._worth_of(counts) / self._total,
            "query_worth": math.log(scale),
            "record_length": math.log(damping),
            "named": float(is_named),
            "quoted_error": max((self._rarity_of(set(q.split())) for q in quotes), default=0),
            "other_error": float(is_other),
            "is_title": float(self._spelled == f" {record.title}"),
            "constant": 1.0,
            "few_words": float(len(worth) <= _FEW_WORDS),
        }
        return Candidate(item, signals, matched, {term: worth[term] for term in summary}, quotes)

    def _worth_of(self, terms: Iterable[str]) -> float:
        return math.fsum(map(self._worth.__getitem__, terms))  # the same in any order

    def _covered(self, title: str) -> float:
        """How much of a title the query's fixed words hold. An identifier counts by its parts."""
        words = title.split()
        if self._title_words.isdisjoint(words):
            return 0
        # The analyser gives a whole identifier, and right after it its parts.
        longer = ((word, after) for word, after in pairwise(words) if len(word) > len(after) + 2)
        parts = set(words) - {word for word, after in longer if word.startswith(after[:3])}
        return self._rarity_of(parts & self._title_words) / (0.3 + self._rarity_of(parts))

    def _message_covered(self, message: str) -> float:
        """How much of a message the query holds, by pairs of neighbouring words."""
        pairs = set(pairwise(message.split()))
        shared = pairs & self._pairs
        return self._pairs_worth(shared) / (0.5 + self._pairs_worth(pairs)) if shared else 0

    def _pairs_worth(self, pairs: set[tuple[str, str]]) -> float:
        means = ((self._rarity[one] + self._rarity[other]) / 2 for one, other in pairs)
        return math.fsum(mean + _WORD_IN_A_PHRASE for mean in means)

    def _has_symbols_of(self, error: str) -> bool:
        """Whether the query quotes each symbol that the error quotes, such as '<'."""
        return all(symbol in self._symbols for symbol in re.findall(_QUOTED_SYMBOL, error))

    @cached_property
    def _symbols(self) -> set[str]:
        return {s for line in self._query.lines for s in re.findall(_QUOTED_SYMBOL, line.text)}

    def _shows_other_error(self, errors: list[str], problem: str) -> bool:
        """Whether the output's error is neither one of these nor told of in the problem."""
        printed = self._query.printed_error
        if not printed or any(_nearly_in(error.split(), self._spelled) for error in errors):
            return False
        # An exception's long name can fill most of a line, so the words are weighed as well.
        fixed = self._query.fixed_error_words
        told = self._rarity_of(fixed.intersection(problem.split()))
        says_more = told < _NEARLY_QUOTED * self._rarity_of(fixed)
        return says_more or not _nearly_in(printed, f" {problem}")

    def _differs_in_values_only(self, item: Item, shared: set[str]) -> bool:
        """Whether the output has one of its `errors`, with other numbers, paths or names.

        A name may be all that tells two failures apart, so one must be the same, or all be known.
        """
        for error in item.record.errors:
            fixed = terms(without_values(error))
            if len(fixed) > 1 and self._has_symbols_of(error):
                lines = (line for line, own in self._fixed_lines if f" {' '.join(fixed)} " in own)
                for names in map(names_given, lines):
                    is_known = shared.issuperset(lasting_terms(" ".join(names)))
                    if is_known or names & names_given(error):
                        return True
        return False

    @cached_property
    def _fixed_lines(self) -> list[tuple[str, str]]:
        return [(line, f" {analysis.analyse(without_values(line))}") for line in self._query.said]

    def _rarity_of(self, terms: set[str]) -> float:
        return math.fsum(map(self._rarity.__getitem__, terms))


def _nearly_in(phrase: list[str], text: str) -> bool:
    pieces = list(map(" ".join, pairwise(phrase))) or phrase
    return sum(f" {piece} " in text for piece in pieces) > _NEARLY_QUOTED * len(pieces)
