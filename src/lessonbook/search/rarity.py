"""How much a term tells, on one scale for a corpus of any size."""

import math
from collections.abc import Callable
from functools import cache

from lessonbook.search.common_terms import COMMON_TERMS

# A small corpus cannot show which words are common, so this many imagined records are added to it.
_IMAGINED_RECORDS = 50
# In a corpus of several languages common English words look rare, so their share has a floor.
_LEAST_OF_USUAL_SHARE = 0.5
_UNLISTED_SHARE = 0.004
_USUAL_SHARES = {term: share for share, terms in COMMON_TERMS.items() for term in terms.split()}


class Rarity(dict[str, float]):
    """Inverse document frequency by term: 1 for a term of one record, near 0 for one of all."""

    def __init__(self, size: int, mean_length: float, frequency: Callable[[str], int]) -> None:
        """`frequency` gives how many of the `size` records hold a term."""
        self.size, self.mean_length = size, mean_length or 1
        # The index counts a deleted record until its segment is merged.
        self.holders = cache(lambda term: min(frequency(term), size))
        self._unit = self._surprise(1, _UNLISTED_SHARE)

    def __missing__(self, term: str) -> float:
        usual = _USUAL_SHARES.get(term, _UNLISTED_SHARE)
        self[term] = self._surprise(max(1, self.holders(term)), usual) / self._unit
        return self[term]

    def plain_idf(self, term: str) -> float:
        """The inverse document frequency as BM25 has it."""
        return math.log((self.size + 1) / (self.holders(term) + 0.5))

    def _surprise(self, holders: int, usual: float) -> float:
        share = (holders + _IMAGINED_RECORDS * usual) / (self.size + _IMAGINED_RECORDS)
        return -math.log(max(share, _LEAST_OF_USUAL_SHARE * (usual - _UNLISTED_SHARE)))
