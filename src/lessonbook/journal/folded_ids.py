"""Which events the fleet's summary has counted, so that one that is sent again counts once."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import lru_cache

# What the tool saw. Nothing that an agent said on purpose is given up on a summary's word.
COUNTED_KINDS = ("served", "search", "failure", "usage", "sighting", "request", "notice", "job")
IS_FOLDABLE = (
    f"(kind IN {COUNTED_KINDS} OR kind = 'memory' AND subject = 'summary' "
    "AND json_valid(line) AND json_type(line, '$.harvested') = 'true')"
)
_WIDTH = 6  # among a million events of one day, another is mistaken for one once in 280 million


def ids_file(at: str) -> str:
    return f"ids.{at[:10]}.bin"


def with_ids(content: bytes, ids: Iterable[str]) -> bytes:
    known = {content[n : n + _WIDTH] for n in range(0, len(content) - _WIDTH + 1, _WIDTH)}
    return b"".join(sorted(known.union(map(_digest, ids))))


def folded_test(read_file: Callable[[str], bytes]) -> Callable[[str, str], bool]:
    """A function that says whether the event with an id and a time was folded."""
    read = lru_cache(4)(read_file)

    def is_folded(id: str, at: str) -> bool:
        if not (content := read(ids_file(at))):
            return False
        starts, wanted = range(0, len(content), _WIDTH), _digest(id)
        start = _WIDTH * bisect_left(starts, wanted, key=lambda n: content[n : n + _WIDTH])
        return content[start : start + _WIDTH] == wanted

    return is_folded


def _digest(id: str) -> bytes:
    return hashlib.sha256(id.encode()).digest()[:_WIDTH]
