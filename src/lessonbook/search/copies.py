"""A source may hold a copy of the corpus's lesson, or of another source's. It is shown once."""

from lessonbook.records.model import Record
from lessonbook.search.index.reader import IndexReader, Item, hidden
from lessonbook.search.source import TRUSTED, group_of, is_own

_COPY_OVERLAP = 0.6


def shown_once(reader: IndexReader, items: list[Item]) -> list[Item]:
    """Of each set of copies, the corpus's own, or else a trusted source's."""
    outside = [item for item in items if not is_own(item.lane)]
    if not outside:
        return items
    own = [item for item in items if is_own(item.lane)]
    originals = reader.of_subjects([uid for item in outside if (uid := _uid(item.record))])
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
    """As its file gives it."""
    return record.uid.rpartition(":")[2] if record.source_name else record.uid


def _is_same(one: Item, other: Item) -> bool:
    if (uid := _uid(one.record)) and uid == _uid(other.record):
        return True
    if other.record.imported_from == one.record.id:  # as `new --from` notes it
        return True
    fix = one.record.solution
    if one.analysed.title != other.analysed.title and not (fix and fix == other.record.solution):
        return False
    return overlap(*(set(each.analysed.body.split()) for each in (one, other))) >= _COPY_OVERLAP


def overlap(one: set[str], other: set[str]) -> float:
    shared = len(one & other)
    return shared / max(len(one) + len(other) - shared, 1)
