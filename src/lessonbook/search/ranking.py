"""Rescoring the candidates, and how sure that makes us."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lessonbook.search.query import Query
from lessonbook.search.rarity import Rarity
from lessonbook.search.results import Verdict
from lessonbook.search.shelf import Item, Shelf

CANDIDATES = 20


class Ranked(NamedTuple):
    item: Item
    confidence: float
    matched: list[str]
    explanation: Mapping[str, float]


def verdict(confidence: float) -> Verdict:
    return "match" if confidence >= 0.5 else "possible" if confidence >= 0.2 else "none"


def search_terms(query: Query, rarity: Rarity) -> dict[str, float]:
    known = [term for term in query.weights if rarity.holders(term)]
    known.sort(key=lambda term: -query.weights[term] * rarity[term])
    return {term: query.weights[term] for term in known[:40]}


def rank(query: Query, items: Sequence[Item], shelf: Shelf, rarity: Rarity) -> list[Ranked]:
    worth = {term: weight * rarity[term] for term, weight in query.weights.items()}
    scored = []
    for item in items:
        counts = Counter(item.analysed.weighted().split())
        norm = 1.2 * (0.25 + 0.75 * counts.total() / (shelf.mean_length or 1))
        shared = sorted(worth.keys() & counts.keys(), key=lambda term: -worth[term])
        score = sum(worth[t] * counts[t] / (counts[t] + norm) for t in shared) / sum(worth.values())
        said = any(
            e and e in " ".join(line.terms) + " "
            for e in item.analysed.errors
            for line in query.lines
        )
        scored.append(
            Ranked(
                item, 0.9 + score / 10 if said else min(0.89, score * 1.3), shared, {"bm25": score}
            )
        )
    return sorted(scored, key=lambda ranked: -ranked.confidence)
