"""Putting candidates in order, and saying how sure that order is."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lessonbook.search.analysis import terms
from lessonbook.search.index.reader import Item, is_version_of
from lessonbook.search.results import Verdict
from lessonbook.search.signals import Candidate

CANDIDATES = 24
_BACKGROUND = slice(5, 15)  # these places are past a lesson's copies, so they score by chance
_LARGE_CORPUS = 400  # records; a larger corpus adds no more confidence
_LITERAL_SCORE = 6.0
_SUREST_LITERAL = 0.95
_TITLE_SCORE = 30.0
_OTHER_ERROR = 0.9  # times the match threshold
_ONE_OF_SEVERAL = 0.95  # times the match threshold; above the cap for another error
_MOSTLY_COVERED = 0.6
_CHECKED_FOR_COPIES = 6
_COPY_OVERLAP = 0.6
_TRANSLATION_OVERLAP = 0.15
_KEPT_BY_COPY = 0.5
_DECIDING_WORTH = 0.75  # nearly that of a word which only one record holds
_SAME_REMEDY_OVERLAP = 0.4


class Weights(NamedTuple):
    order: Mapping[str, float]
    confidence: Mapping[str, float]
    match: float  # the least confidence for each verdict
    possible: float

    def verdict(self, confidence: float) -> Verdict:
        if confidence >= self.match:
            return "match"
        return "possible" if confidence >= self.possible else "none"


class Ranked(NamedTuple):
    item: Item
    confidence: float
    matched: list[str]
    explanation: dict[str, float]


def rank(candidates: Sequence[Candidate], corpus_size: int, weights: Weights) -> list[Ranked]:
    """The best first. Confidence never rises down the list."""
    ranked, ceiling = [], 1.0
    for candidate, signals in in_order(candidates, corpus_size, weights):
        ceiling = min(ceiling, _confidence(signals, weights))
        confidence, unsure = ceiling, _ONE_OF_SEVERAL * weights.match
        if confidence > unsure and any(_fits_as_well(rival, candidate) for rival in candidates):
            confidence, signals["one_of_several"] = unsure, 1.0
        ranked.append(Ranked(candidate.item, confidence, candidate.matched, signals))
    return _with_copies_lowered(ranked)


def in_order(
    candidates: Sequence[Candidate], corpus_size: int, weights: Weights
) -> list[tuple[Candidate, dict[str, float]]]:
    """Each candidate with its signals, those that depend on its rivals included."""
    scored = [(_weighted(each.signals, weights.order), each) for each in candidates]
    scores = sorted((score for score, _ in scored), reverse=True)
    shared = {
        "background": sum(scores[_BACKGROUND]) / (_BACKGROUND.stop - _BACKGROUND.start),
        "corpus_size": math.log(50 + min(corpus_size, _LARGE_CORPUS)),
        "constant": 1.0,
    }

    def place(pair: tuple[float, Candidate]) -> tuple[float, bool, str]:
        score, (item, signals, _, _, quotes) = pair
        literal = _LITERAL_SCORE * _literal(signals) + _TITLE_SCORE * signals["is_title"]
        if quotes and item.record.projects:  # a project's own answer goes before the general one
            literal += _LITERAL_SCORE
        return -score - literal, item.lane != "reviewed", item.record.id

    return [(c, {"score": score, **c.signals, **shared}) for score, c in sorted(scored, key=place)]


def _weighted(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum([signals[name] * weight for name, weight in weights.items()])


def _literal(signals: Mapping[str, float]) -> float:
    """How likely a record is right on its quoted text alone. Rare words count most."""
    if signals["is_title"]:
        return _SUREST_LITERAL
    return _SUREST_LITERAL * (1 - math.exp(-(signals["quoted_error"] ** 2)))


def _confidence(signals: Mapping[str, float], weights: Weights) -> float:
    fitted = (1 + math.tanh(_weighted(signals, weights.confidence) / 2)) / 2  # the logistic curve
    if signals["other_error"]:  # a tool's failures look alike, but have different remedies
        fitted = min(fitted, _OTHER_ERROR * weights.match)
    confidence = 1 - (1 - fitted) * (1 - _literal(signals))
    # A short query earns little confidence, so a record that holds most of it is still shown.
    return max(confidence, weights.possible if signals["query_covered"] >= _MOSTLY_COVERED else 0)


def _fits_as_well(rival: Candidate, own: Candidate) -> bool:
    """Whether a lesson with another remedy shares the same error, or the same few words."""
    if not (own.quotes or own.signals["few_words"]) or own.signals["is_title"]:
        return False
    if rival.item.lane != "reviewed" or is_version_of(rival.item.record, own.item.record):
        return False
    if own.item.record.projects and not rival.item.record.projects:
        return False
    if own.quotes:
        alike = all(any(f" {quote}" in f" {each}" for each in rival.quotes) for quote in own.quotes)
    else:
        alike = own.summarised.keys() <= rival.summarised.keys()
        alike = alike and rival.signals["query_covered"] >= own.signals["query_covered"]
    lead = math.fsum(own.summarised.values()) - math.fsum(rival.summarised.values())
    if not alike or lead >= _DECIDING_WORTH:
        return False
    remedies = (set(terms(c.item.record.solution or c.item.record.body)) for c in (rival, own))
    return _overlap(*remedies) < _SAME_REMEDY_OVERLAP


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _with_copies_lowered(ranked: list[Ranked]) -> list[Ranked]:
    """Lower copies and translations of a better hit, to leave room for other answers."""
    distinct: list[tuple[Item, set[str]]] = []
    for place, each in enumerate(ranked[:_CHECKED_FOR_COPIES]):
        own = (each.item, set(each.item.analysed.body.split()))
        if each.explanation["is_title"] or not any(_is_copy(*own, *other) for other in distinct):
            distinct.append(own)
        else:
            each.explanation["kept_as_copy"] = _KEPT_BY_COPY
            ranked[place] = each._replace(confidence=each.confidence * _KEPT_BY_COPY)
    return sorted(ranked, key=lambda each: -each.confidence)


def _is_copy(item: Item, words: set[str], other: Item, other_words: set[str]) -> bool:
    if item.lane == "reviewed" and other.lane != "reviewed":
        return False  # a draft must not lower the published lesson that it copies
    same_name = item.record.id.rpartition("/")[2] == other.record.id.rpartition("/")[2]
    return _overlap(words, other_words) >= (_TRANSLATION_OVERLAP if same_name else _COPY_OVERLAP)
