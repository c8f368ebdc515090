"""The index that the browser searches, in small scripts of which a query loads only some.

A page that was opened from a file may load scripts, but cannot fetch data. The terms, rarities,
patterns and weights are those of `lessons search`; the scripts in `assets/` apply them.
"""

import hashlib
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from lessonbook.failures import lines, ranking
from lessonbook.journal.standing import Standing
from lessonbook.records.layout import is_starter
from lessonbook.report.markup import inline_code, summary
from lessonbook.search import analysis, query
from lessonbook.search.analysis import Rarity
from lessonbook.search.common_terms import COMMON_TERMS
from lessonbook.search.index.reader import Item
from lessonbook.search.signals import _OPENING, _QUOTED_SYMBOL
from lessonbook.search.weights import LEXICAL

_MOST_HOLDERS = 1000  # lessons kept for a term; a term that more of them hold decides nothing
_HOLDERS_IN_A_FILE = 600
_CARDS_IN_A_FILE = 4
_LINE_MODELS = ("cause", "short", "long")
_PATTERNS = {
    "runner": lines._RUNNER,
    "sourceCode": lines._SOURCE_CODE,
    "ending": ranking._ENDING,
    "incidental": query._INCIDENTAL.pattern,
    "place": query._PLACE,
    "value": analysis._VALUE,
    "quoted": analysis._QUOTED,
    "setting": analysis._SETTING,
    "symbol": _QUOTED_SYMBOL,
}
# The index has Snowball 3's English stems, and porter2 gives Snowball 2's. They differ in these.
_RESTEMMED = re.compile(r"(?:past|univers|later|emerg|organ|inter|[aeo]([b-z])\1(?:ed|ing))[a-z]*")


def search_files(found: Sequence[tuple[str, Item, Standing]]) -> tuple[str, dict[str, str]]:
    """The index's folder and files, for lessons and topics that are given with their page's file.

    The folder's name changes with the files, so that no cache mixes two builds.
    """
    items = [item for _, item, _ in found]
    holders, lengths = _count_terms(items)
    mean_length = sum(lengths) / (len(items) or 1)
    rarity = Rarity(len(items), mean_length, lambda term: len(holders.get(term, ())))
    # A common word is listed even if no lesson has it, or it would be taken for a rare one.
    known = sorted({*holders, *" ".join(COMMON_TERMS.values()).split()})
    kept = sum(min(len(holders[term]), _MOST_HOLDERS) + 2 for term in known)
    shards = kept // _HOLDERS_IN_A_FILE + 1
    parts: dict[str, Any] = {f"terms-{number}": [] for number in range(shards)}
    for term in known:
        entry = [term, round(rarity[term], 4), _strongest(holders[term], lengths)]
        parts[f"terms-{zlib.adler32(term.encode()) % shards}"].append(entry)
    for number, each in enumerate(found):
        parts.setdefault(f"cards-{number // _CARDS_IN_A_FILE}", []).append(_card(*each, rarity))
    parts["settings"] = {
        "shards": shards,
        "cardsInAFile": _CARDS_IN_A_FILE,
        "lengths": lengths,
        "meanLength": rarity.mean_length,
        "weights": LEXICAL._asdict(),
        "patterns": _PATTERNS,
        **{f"{name}Weights": [*lines.weights(name).items()] for name in _LINE_MODELS},
        "stems": _newer_stems(items),
    }
    as_json = json.JSONEncoder(separators=(",", ":")).encode
    scripts = {name: f'indexPart("{name}",{as_json(data)})' for name, data in parts.items()}
    folder = f"search/{hashlib.sha256(''.join(scripts.values()).encode()).hexdigest()[:10]}"
    return folder, {f"{folder}/{name}.js": script for name, script in scripts.items()}


def _count_terms(items: Sequence[Item]) -> tuple[dict[str, dict[int, int]], list[int]]:
    """Each term's count by the number of a lesson that holds it, and each lesson's length."""
    holders, lengths = defaultdict[str, dict[int, int]](dict), []
    for number, item in enumerate(items):
        terms = item.analysed.weighted().split()
        lengths.append(len(terms))
        terms += (f"code:{code}" for code in analysis.names_of(item.record))
        for term, count in Counter(terms).items():
            holders[term][number] = count
    return holders, lengths


def _strongest(counts: dict[int, int], lengths: list[int]) -> list[int]:
    """Two numbers for each lesson: the step from the last one's number, and the count."""
    held = sorted(counts, key=lambda number: -counts[number] / (lengths[number] + 100))
    steps = pairwise([0, *sorted(held[:_MOST_HOLDERS])])
    return [n for before, number in steps for n in (number - before, counts[number])]


def _newer_stems(items: Sequence[Item]) -> list[tuple[str, str]]:
    texts = (" ".join([r.title, r.body, *r.errors, *r.symptoms, *r.tags]) for r, _, _ in items)
    words = {word.lower() for text in texts for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", text)}
    changed = sorted(filter(_RESTEMMED.fullmatch, words))
    return [(word, stem) for word in changed for stem in analysis.terms(word)]


def _card(file: str, item: Item, standing: Standing, rarity: Rarity) -> dict[str, object]:
    """What it takes to judge a candidate, and to list it."""
    record, _, analysed = item
    phrases = " ".join([analysed.title, analysed.name, *analysed.errors, *analysed.messages])
    return analysed._asdict() | {
        "problem": analysed.problem or analysed.body[:_OPENING],
        "body": " ".join(sorted(set(analysed.body.split()))),
        "remedy": " ".join(sorted(set(analysis.terms(record.solution)))),
        "writtenErrors": record.errors,
        "rarities": [[term, round(rarity[term], 4)] for term in sorted(set(phrases.split()))],
        "isStarter": is_starter(record),
        "id": record.id,
        "file": file,
        "anchor": record.anchor,
        "titleHtml": inline_code(record.title),
        "summaryHtml": summary(record.problem or record.body),
        "place": " › ".join(filter(None, [record.domain, *record.above])),
        "projects": record.projects,
        "confirmations": standing.confirmations,
        "flags": list(standing.flags),
        "doubts": standing.doubts,
        "silenced": standing.is_silenced,
    }
