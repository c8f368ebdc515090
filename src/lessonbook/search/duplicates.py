"""Whether a new record says what another already does."""

import math
import re
from collections.abc import Sequence

from lessonbook.failures.identity import comparable, wording
from lessonbook.failures.lines import reads_as_error
from lessonbook.records.model import Record
from lessonbook.search.analysis import Rarity, analyse, terms, whole_words
from lessonbook.search.index.reader import is_version_of
from lessonbook.search.query import Query
from lessonbook.search.results import Entry, Filters, Lane
from lessonbook.search.searcher import Searcher

_ALIKE = 0.35
_ALIKE_GIVEN_ONE_ERROR = 0.28
_SAME_FAILURE = 0.9
_SAME_ERROR = 0.8
_LEAST_SUBJECT_RARITY = 0.3
_MOST_NAMED = 5
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_FILLER = "a an the this that which it its is are has have and then you your to of in on"
# Code, a negation with what it is said of, an option, and a word that holds a value.
_EXACT = (
    rf"(?s){_CODE.pattern}|(?i:(?:\b(?:not?|never|cannot|avoid|without|instead|rather|off|disable"
    r"|remove|replace|delete|unset)|n['’]t)\b[^.,;`\n]*)|(?<!\S)--?\w[\w-]*|[\w./:-]*[\d=](?:\S*\w)?"
)


def likely_duplicates(searcher: Searcher, record: Record, lanes: Sequence[Lane]) -> list[Entry]:
    """Visible records that seem to be on the same failure, the likeliest first."""
    if not terms(text := "\n".join((_failure(record), record.cause, record.solution))):
        return []
    candidates, rarity, _, _ = searcher.compare(Query(text), Filters(lanes=tuple(lanes)))
    margins = [
        (_margin(record, other, rarity), Entry(other, lane, hidden=False))
        for other, lane, _ in (each.item for each in candidates)
        if not is_version_of(other, record) and all(map(other.is_for, record.projects or [""]))
    ]
    margins.sort(key=lambda pair: -pair[0])
    return [entry for margin, entry in margins[:_MOST_NAMED] if margin >= 0]


def same_remedy(one: Record, other: Record) -> bool:
    """In doubt it is another, as one error can have two causes and a correction few new words."""
    texts = [each.solution or each.body for each in (one, other)]
    first, second = (" ".join(re.findall(_EXACT, text)).replace("`", " ").split() for text in texts)
    fewer, more = sorted((set(terms(text)) - set(terms(_FILLER)) for text in texts), key=len)
    # Without code to go by, any word of its own may be another command or value.
    needed = len(fewer) / 2 if all(map(_CODE.search, texts)) else len(fewer)
    return first == second and len(fewer & more) >= needed


def _margin(new: Record, old: Record, rarity: Rarity) -> float:
    """At least 0 for two lessons on one failure."""
    for has_own in (_has_own_error, _has_own_subject):
        if has_own(new, old, rarity) and has_own(old, new, rarity):
            return -1  # they differ, however many words they share
    failure = _likeness(_failure(new), _failure(old), rarity)
    remedy = max(
        _likeness(new.solution or new.body, old.solution or old.body, rarity),
        _likeness(f"{new.cause}\n{new.solution}", f"{old.cause}\n{old.solution}", rarity),
    )
    said = f" {analyse(_failure(new))}"
    quotes_error = any(len(terms(each)) > 1 and f" {analyse(each)}" in said for each in old.errors)
    needed = _ALIKE_GIVEN_ONE_ERROR if quotes_error else _ALIKE
    if {comparable(each) for each in new.errors if " " in each} & set(map(comparable, old.errors)):
        needed = 0
    return max(math.sqrt(failure * remedy) - needed, failure - _SAME_FAILURE)


def _has_own_error(one: Record, other: Record, rarity: Rarity) -> bool:
    """Whether a record names errors, in `errors` or as code, and the other tells of none."""
    code = "\n".join(_CODE.findall(one.problem)).split("\n")
    printed = (" ".join(wording(line)) for line in code if reads_as_error(line))
    errors = list(filter(None, map(whole_words, one.errors or printed)))
    said = set(terms(_failure(other)))
    told = (_worth(each & said, rarity) >= _SAME_ERROR * _worth(each, rarity) for each in errors)
    return bool(errors) and not any(told)


def _has_own_subject(one: Record, other: Record, rarity: Rarity) -> bool:
    """Whether title and problem both name something that the other record never mentions."""
    named = whole_words(one.title) & whole_words("\n".join((*one.errors, one.problem)))
    own = named.difference(terms("\n".join((_failure(other), other.cause, other.solution))))
    return any(rarity[term] >= _LEAST_SUBJECT_RARITY for term in own)


def _worth(some: set[str], rarity: Rarity) -> float:
    return math.fsum(rarity[term] ** 2 for term in some)


def _failure(record: Record) -> str:
    return "\n".join((record.title, *record.errors, record.problem or record.body))


def _likeness(new: str, old: str, rarity: Rarity) -> float:
    """From 0 to 1. What the old text adds counts for little: a rewording is usually shorter."""
    own, other = set(terms(new)), set(terms(old))
    shared = _worth(own & other, rarity)
    return shared / (_worth(own, rarity) ** 0.75 * _worth(other, rarity) ** 0.25) if shared else 0
