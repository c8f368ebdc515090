"""How much a term tells, on one scale for a corpus of any size."""

import math
from functools import cache

from lessonbook.search.analysis import terms
from lessonbook.search.shelf import Shelf

# A small corpus cannot show which words are common, so this many imagined records are added to it.
IMAGINED_RECORDS = 50
_UNLISTED_SHARE = 0.004
_GRAMMAR = """a about after all also an and any are as at be because been before but by can could did
do does for from get had has have how i if in into is it its just me my no not of on one only or our
out s should so some t than that the their them then there these they this to up use was we were
what when where which while why will with would you your"""
_TECHNICAL = """0 1 2 3 add again call cannot cause change check code command error exception exit fail
failure file find fix found last line make message most name need new now open output problem read
result return root run same see set show solution start still time try unable value verification
version warning work"""
_SHARES = dict.fromkeys(terms(_TECHNICAL), 0.25) | dict.fromkeys(terms(_GRAMMAR), 0.6)


class Rarity(dict[str, float]):
    """Inverse document frequency by term: 1 for a term of one record, near 0 for one of all."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self.holders = cache(shelf.frequency)
        self._unit = self._surprise(1, _UNLISTED_SHARE)

    def __missing__(self, term: str) -> float:
        # The index counts a deleted record until its segment is merged.
        holders = max(1, min(self.holders(term), self._shelf.size))
        self[term] = self._surprise(holders, _SHARES.get(term, _UNLISTED_SHARE)) / self._unit
        return self[term]

    def _surprise(self, holders: int, share: float) -> float:
        total = self._shelf.size + IMAGINED_RECORDS
        return math.log(total / (holders + IMAGINED_RECORDS * share))
