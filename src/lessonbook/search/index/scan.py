"""The engine that needs no index: every record is read, and rank-bm25 finds the candidates."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from rank_bm25 import BM25Okapi

from lessonbook.records.model import Record, Skipped
from lessonbook.search.analysis import Analysed, Rarity
from lessonbook.search.index.reader import Item, LaneReader, marks_of, passes
from lessonbook.search.results import Filters, is_own


class Scan:
    def __init__(self, items: Sequence[Item], skipped: Sequence[Skipped] = ()) -> None:
        self._items, self.skipped = items, skipped
        self._marks = [marks_of(item.record, item.lane) for item in items]
        self._live = [item for item in items if item.record.is_searchable]
        self._documents = [item.analysed.weighted().split() for item in self._live]

    @classmethod
    def of(cls, lanes: Iterable[LaneReader]) -> "Scan":
        loaded = [(each, reader.lane) for reader in lanes for each in reader.changes(None).records]
        items = [Item(r, lane, Analysed.of(r)) for r, lane in loaded if isinstance(r, Record)]
        return cls(items, [r for r, lane in loaded if isinstance(r, Skipped) and is_own(lane)])

    def rarity(self) -> Rarity:
        size = sum(not item.record.has_topics for item in self._items)
        frequencies = Counter(term for document in self._documents for term in set(document))
        return Rarity(size, sum(map(len, self._documents)) / (size or 1), frequencies.__getitem__)

    def own_rarity(self) -> Rarity | None:
        own = [item for item in self._items if is_own(item.lane)]
        return None if len(own) == len(self._items) else Scan(own).rarity()

    def has(self, mark: str) -> bool:
        return any(mark in own for own in self._marks)

    def having(self, marks: Iterable[str], count: int | None = None) -> list[Item]:
        wanted, marked = set(marks), zip(self._items, self._marks, strict=True)
        return [item for item, own in marked if not wanted.isdisjoint(own)][:count]

    def nearest(self, weights: Mapping[str, float], filters: Filters, count: int) -> list[Item]:
        if not weights or not any(self._documents):
            return []
        bm25, rarity = BM25Okapi(self._documents, k1=1.2), self.rarity()
        # Its own idf is 0 or less for every term of a corpus of one or two.
        bm25.idf = {term: weight * rarity.plain_idf(term) for term, weight in weights.items()}
        scores = bm25.get_scores(list(weights))
        best = (self._live[at] for at in (-scores).argsort(kind="stable") if scores[at] > 0)
        return list(islice((item for item in best if passes(item, filters)), count))

    def ending_with(self, name: str) -> list[Item]:
        return [i for i in self._items if i.record.id.endswith(name) or i.record.uid == name]
