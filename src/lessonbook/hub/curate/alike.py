"""Finding the error lines that are alike, without comparing each with every other."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from lessonbook.failures import error_line, same_failure, wording
from lessonbook.search.analysis import terms

_SHARED_TERMS = 0.7
_MOST_COMPARED = 200  # of the earlier lines that have the same rarest word
_MOST_OF_A_FORM = 20  # of those that differ from a line in one and the same place


def alike_lines(lines: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The keys of pairs that differ by a word or two, or in one value."""
    words = {
        key: frozenset(terms(" ".join(word for word in line.split() if "/" not in word)))
        for key, line in lines.items()
    }
    yield from _with_added_words(words)
    for one, other in _differing_in_one_word(lines):
        shared = len(words[one] & words[other])
        if (
            2 * shared >= max(len(words[one]), len(words[other]), 1)
            and lines[one].count(" ") == lines[other].count(" ")
            and same_failure(lines[one], lines[other])
        ):
            yield one, other


def _with_added_words(words: Mapping[str, frozenset[str]]) -> Iterator[tuple[str, str]]:
    """The rarest word of the shorter line is among the few rarest of the longer one."""
    uses = Counter(word for each in words.values() for word in each)
    by_rarest: dict[str, list[str]] = defaultdict(list)
    for key in sorted(filter(words.get, words), key=lambda key: len(words[key])):
        own = words[key]
        rarest = sorted(own, key=lambda word: (uses[word], word))
        for word in rarest[: len(own) - math.floor(_SHARED_TERMS * len(own)) + 1]:
            for other in by_rarest[word][:_MOST_COMPARED]:
                if words[other] <= own and len(words[other]) >= _SHARED_TERMS * len(own):
                    yield key, other
        by_rarest[rarest[0]].append(key)


def _differing_in_one_word(lines: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    by_the_rest: dict[tuple[int, int], list[str]] = defaultdict(list)
    for key, line in lines.items():
        hashes = [hash((n, *wording(word))) for n, word in enumerate(error_line(line).split())]
        whole, earlier = sum(hashes), dict[str, None]()
        for place, left_out in enumerate(hashes):
            same = by_the_rest[place, whole - left_out]
            earlier |= dict.fromkeys(same)
            if len(same) < _MOST_OF_A_FORM:
                same.append(key)
        yield from ((key, other) for other in earlier)
