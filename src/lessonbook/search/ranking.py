"""Putting candidates in order, and saying how sure that order is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from lessonbook.journal.standing import Standing
from lessonbook.project import Project
from lessonbook.records.layout import is_starter
from lessonbook.records.model import Record
from lessonbook.search.analysis import terms
from lessonbook.search.index.reader import IndexReader, Item, hidden, is_version_of, of_subjects
from lessonbook.search.query import Query
from lessonbook.search.results import TRUSTED, Verdict, group_of, is_own
from lessonbook.search.signals import Candidate

if TYPE_CHECKING:
    from lessonbook.search.hits import Hit, SearchResult

_KEPT_PER_FLAG = 0.8
_MOST_FLAGS = 3
_MOST_MATCHED = 8
CANDIDATES = 24
_LITERAL_SCORE = 6.0
_SUREST_LITERAL = 0.95
_QUOTE_WORTH = 0.6  # for confidence, as the quoted line may come with other failures too
_TITLE_SCORE = 30.0
_LAST = 2  # in precedence
_OWN_SCORE = 2.0
_NAMED_SCORE = 20.0
_CONFIRMED_SCORE = 20.0
_ONE_VOICE = 0.95  # times the match threshold
_KEPT_IF_UNRELATED = 0.4
_KEPT_IF_UNRELATED_ELSEWHERE = 0.8
_OTHER_ERROR = 0.9  # times the match threshold
_ONE_OF_SEVERAL = 0.95  # times the match threshold; above the cap for another error
_MOSTLY_COVERED = 0.6
_CHECKED_FOR_COPIES = 6
_COPY_OVERLAP = 0.6
_TRANSLATION_OVERLAP = 0.15
_KEPT_BY_COPY = 0.5
_DECIDING_WORTH = 0.4  # about half that of a word which only one record holds
_SAME_REMEDY_OVERLAP = 0.4
_EDIT = "An unreviewed edit of the published lesson."


class Weights(NamedTuple):
    order: Mapping[str, float]
    confidence: Mapping[str, float]
    match: float  # the least confidence for each verdict
    possible: float

    def verdict(self, confidence: float) -> Verdict:
        if confidence >= self.match:
            return "match"
        return "possible" if confidence >= self.possible else "none"


class Findings(NamedTuple):
    """A search's answer, before it is cut down to the public `SearchResult`."""

    verdict: Verdict
    found: tuple[Candidate, ...]
    warnings: tuple[str, ...]
    query: Query
    project: Project | None
    explain: bool

    def hit_fields(self) -> Iterator[dict[str, Any]]:
        """The hits as plain data, which spares the command the loading of dataclasses."""
        from lessonbook.search.excerpts import hit_fields  # a hook needs none

        reviewed = [each.record for each in self.found if each.lane == "reviewed"]
        for each in self.found:
            fields = hit_fields(each.record, each.lane, each.standing, self.project)
            if each.lane != "reviewed" and any(is_version_of(each.record, r) for r in reviewed):
                fields["warnings"] = (_EDIT, *fields["warnings"])
            # Stems would puzzle a reader, so the query's own words are given.
            typed = dict.fromkeys(self.query.words.get(term, term) for term in each.matched)
            signals = {name: round(value, 3) for name, value in each.signals.items()}
            yield fields | {
                "confidence": round(each.confidence, 3),
                "matched": tuple(typed)[:_MOST_MATCHED],
                "explanation": signals if self.explain else None,
            }

    @property
    def hits(self) -> "tuple[Hit, ...]":
        return self.result.hits

    @property
    def result(self) -> "SearchResult":
        from lessonbook.search.hits import Hit, SearchResult

        hits = tuple(Hit(**fields) for fields in self.hit_fields())
        return SearchResult(self.verdict, hits, self.warnings)


def with_standing(candidate: Candidate, standing: Standing, match: float) -> Candidate:
    """Each flag that no confirmation cancels lowers it. `match` is that threshold."""
    candidate, before = candidate._replace(standing=standing), candidate.confidence
    if not standing.doubts:
        return candidate
    confidence = before * _KEPT_PER_FLAG ** min(standing.doubts, _MOST_FLAGS)
    if not standing.is_silenced and before >= match:
        confidence = max(confidence, match)
    return candidate.at_most(confidence, kept_after_flags=confidence / (before or 1))


def rank(candidates: Sequence[Candidate], weights: Weights) -> list[Candidate]:
    """The best first. Confidence never rises down the list."""
    ranked = _ranked(candidates, weights)
    if any(c.signals["wording"] > c.signals.get("trusted_wording", 0) for c in candidates):
        # A loose likeness, or the word of one agent elsewhere, neither makes nor ends a match.
        trusted = [c.with_signals(wording=c.signals.get("trusted_wording", 0)) for c in candidates]
        matches = [each for each in _ranked(trusted, weights) if each.confidence >= weights.match]
        sure, most = [each.item for each in matches], _ONE_VOICE * weights.match
        ranked = matches + [each.at_most(most) for each in ranked if each.item not in sure]
    lowered = (_lowered_if_unrelated(each, weights) for each in ranked)
    return sorted(lowered, key=lambda each: -each.confidence)


def _lowered_if_unrelated(each: Candidate, weights: Weights) -> Candidate:
    if "unrelated" in each.signals:  # an agent called it so for this very failure
        return each.at_most(_KEPT_IF_UNRELATED * min(each.confidence, weights.match))
    if "unrelated_elsewhere" in each.signals:
        least = weights.match if each.confidence >= weights.match else 0
        return each.at_most(max(_KEPT_IF_UNRELATED_ELSEWHERE * each.confidence, least))
    return each


def _ranked(candidates: Sequence[Candidate], weights: Weights) -> list[Candidate]:
    ranked, ceiling, unsure = [], 1.0, _ONE_OF_SEVERAL * weights.match
    for each in in_order(candidates, weights):
        ceiling = min(ceiling, _confidence(each.signals, weights))
        each = each._replace(confidence=ceiling)
        if ceiling > unsure and any(_fits_as_well(rival, each) for rival in candidates):
            each = each.at_most(unsure, one_of_several=1.0)
        ranked.append(each)
    return _with_copies_lowered(ranked, weights)


def in_order(candidates: Sequence[Candidate], weights: Weights) -> list[Candidate]:
    """The candidates with `score`, and with `lead`, which depends on their rivals."""
    if not candidates:
        return []
    scored = [c.with_signals(score=_weighted(c.signals, weights.order), lead=0) for c in candidates]
    foremost = min((_precedence(each.item) for each in candidates if each.quotes), default=_LAST)
    first, *rest = sorted(scored, key=lambda each: _place(each, foremost))
    rivals = (each for each in rest if not is_version_of(first.record, each.record))
    by_score = sorted(rivals, key=lambda each: -each.signals["score"])
    runner_up = next((r.signals["score"] for r in by_score if not _is_copy(r.item, first.item)), 0)
    return [first.with_signals(lead=math.log1p(max(first.signals["score"] - runner_up, 0))), *rest]


def _precedence(item: Item) -> int:
    """The team's lessons go before the starter lessons, and both before what nobody reviews."""
    return _LAST if item.lane == "journal" else int(is_starter(item.record))


def _place(candidate: Candidate, foremost: int) -> tuple[float, bool, str]:
    """`foremost` is the best precedence among the records that quote the error."""
    item, signals, score = candidate.item, candidate.signals, candidate.signals["score"]
    if _precedence(item) > foremost:
        score -= _TITLE_SCORE
    elif is_starter(item.record):
        score -= _OWN_SCORE
    score += _LITERAL_SCORE * _literal(signals) + _TITLE_SCORE * signals["is_title"]
    score += _NAMED_SCORE * signals["named"]
    score += _CONFIRMED_SCORE if candidate.is_confirmed else 0
    if candidate.quotes and item.record.projects:  # a project's answer goes before the general one
        score += _LITERAL_SCORE
    if is_own(item.lane):  # scores this close are a tie, which the corpus wins over a source
        score += _OWN_SCORE
    return -score, item.lane != "reviewed", item.record.id


def _weighted(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum([signals[name] * weight for name, weight in weights.items()])


def _literal(signals: Mapping[str, float], quote_worth: float = 1) -> float:
    """How likely a record is right on its quoted text alone. Rare words count most."""
    if signals["is_title"] or signals["named"]:
        return _SUREST_LITERAL
    rarity = max(quote_worth * signals["quoted_error"], signals.get("confirmed_for_this", 0))
    return _SUREST_LITERAL * (1 - math.exp(-(rarity**2)))


def _confidence(signals: Mapping[str, float], weights: Weights) -> float:
    fitted = (1 + math.tanh(_weighted(signals, weights.confidence) / 2)) / 2  # the logistic curve
    if signals["other_error"]:  # a tool's failures look alike, but have different remedies
        fitted = min(fitted, _OTHER_ERROR * weights.match)
    confidence = 1 - (1 - fitted) * (1 - _literal(signals, _QUOTE_WORTH))
    # A short query earns little confidence, so a record that holds most of it is still shown.
    return max(confidence, weights.possible if signals["query_covered"] >= _MOSTLY_COVERED else 0)


def _fits_as_well(rival: Candidate, own: Candidate) -> bool:
    """Whether a lesson with another remedy shares the same error, or the same few words."""
    if own.signals["is_title"] or own.is_confirmed:
        return False
    may_be_shared = own.quotes or own.signals["few_words"]
    if not may_be_shared or own.signals["named"] > rival.signals["named"]:
        return False
    is_peer = rival.lane == "reviewed" or not (is_own(rival.lane) or is_own(own.lane))
    if not is_peer or is_version_of(rival.record, own.record):
        return False
    is_general = own.record.projects and not rival.record.projects
    if is_general or (is_starter(rival.record) and not is_starter(own.record)):
        return False
    if own.quotes:
        alike = all(any(f" {quote}" in f" {each}" for each in rival.quotes) for quote in own.quotes)
    else:
        alike = own.summarised.keys() <= rival.summarised.keys()
        alike = alike and rival.signals["query_covered"] >= own.signals["query_covered"]
    lead = math.fsum(own.summarised.values()) - math.fsum(rival.summarised.values())
    if not alike or lead >= _DECIDING_WORTH:
        return False
    remedies = (set(terms(c.record.solution or c.record.body)) for c in (rival, own))
    return _overlap(*remedies) < _SAME_REMEDY_OVERLAP


def _with_copies_lowered(ranked: list[Candidate], weights: Weights) -> list[Candidate]:
    """The list with copies and translations of a better hit lowered, to make room for others."""
    distinct: list[Candidate] = []
    copies: list[Candidate] = []
    for each in ranked[:_CHECKED_FOR_COPIES]:
        is_asked_for = each.signals["is_title"] or each.signals["named"]
        is_copy = not is_asked_for and any(_is_copy(each.item, other.item) for other in distinct)
        (copies if is_copy else distinct).append(each)
    most = next((r.confidence for r in distinct[1:] if r.confidence >= weights.possible), 1.0)
    kept = _KEPT_BY_COPY
    lowered = [c.at_most(min(kept * c.confidence, most), kept_as_copy=kept) for c in copies]
    return sorted(distinct + lowered + ranked[_CHECKED_FOR_COPIES:], key=lambda r: -r.confidence)


def _is_copy(item: Item, other: Item) -> bool:
    if item.lane == "reviewed" and other.lane != "reviewed":
        return False  # a draft must not lower the published lesson that it copies
    same_name = item.record.id.rpartition("/")[2] == other.record.id.rpartition("/")[2]
    shared = _overlap(_words(item.analysed.body), _words(other.analysed.body))
    return shared >= (_TRANSLATION_OVERLAP if same_name else _COPY_OVERLAP)


@lru_cache(maxsize=_CHECKED_FOR_COPIES + 2)
def _words(analysed: str) -> set[str]:
    return set(analysed.split())


def shown_once(reader: IndexReader, items: list[Item]) -> list[Item]:
    """The items, with one of each set of copies: the corpus's own, or else a trusted source's."""
    outside = [item for item in items if not is_own(item.lane)]
    if not outside:
        return items
    own = [item for item in items if is_own(item.lane)]
    originals = of_subjects(reader, filter(None, (_uid(item.record) for item in outside)))
    originals = [item for item in originals if item.lane == "reviewed"]
    withdrawn = zip(originals, hidden(reader, originals), strict=True)
    # A copy must not bring back what the corpus has retracted.
    kept = [item for item in own if item.lane == "reviewed"] + [i for i, gone in withdrawn if gone]
    for item in sorted(outside, key=lambda item: (group_of(item.lane) != TRUSTED, item.lane)):
        if not any(other.lane != item.lane and _is_same(item, other) for other in kept):
            kept.append(item)
            own.append(item)
    return own


def _uid(record: Record) -> str:
    """The uid as its file gives it, without the name of its source."""
    return record.uid.rpartition(":")[2] if record.source_name else record.uid


def _is_same(one: Item, other: Item) -> bool:
    if (uid := _uid(one.record)) and uid == _uid(other.record):
        return True
    if other.record.imported_from == one.record.id:  # as `new --from` notes it
        return True
    fix = one.record.solution
    if one.analysed.title != other.analysed.title and not (fix and fix == other.record.solution):
        return False
    return _overlap(_words(one.analysed.body), _words(other.analysed.body)) >= _COPY_OVERLAP


def _overlap(one: set[str], other: set[str]) -> float:
    shared = len(one & other)
    return shared / max(len(one) + len(other) - shared, 1)
