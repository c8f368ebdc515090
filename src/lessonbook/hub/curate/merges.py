"""Published lessons that say the same: the better one supersedes the other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from lessonbook.actions.propose import field_change
from lessonbook.corpus.local import LocalCorpus
from lessonbook.hub.curate.candidate import Candidate, event_list, inert, proposal_id
from lessonbook.hub.curate.upkeep import Verdicts
from lessonbook.records.markdown import fenced
from lessonbook.records.model import Record
from lessonbook.search.analysis import terms
from lessonbook.search.duplicates import likely_duplicates

_COMPARED = 50  # of each sort of suspect: comparing every lesson would take minutes


def merges(
    corpus: LocalCorpus, lessons: Sequence[Record], verdicts: dict[str, Verdicts]
) -> Iterator[Candidate]:
    def twins(record: Record) -> list[Record]:
        found = likely_duplicates(corpus.searcher, record, ("reviewed",))
        return [entry.record for entry in found if entry.record.id in verdicts]

    def rank(record: Record) -> tuple[object, ...]:
        said = verdicts[record.id]
        doubts = len(said.flagged) + len(said.duplicate)
        return -doubts, record.evidence_level, len(said.confirmed), len(record.body), record.id

    for record in _suspects(lessons, verdicts):
        for other in twins(record):
            flags = [*verdicts[record.id].duplicate, *verdicts[other.id].duplicate]
            # One lesson may hold another and more besides, so it takes both ways or a flag.
            if flags or (_share_a_remedy(record, other) and record in twins(other)):
                dropped, kept = sorted((record, other), key=rank)
                evidence = f"\n\n{event_list(flags)}" if flags else ""
                yield _merge(corpus, kept, dropped, evidence)


def _share_a_remedy(one: Record, other: Record) -> bool:
    """One error can have two causes, and hiding either lesson would lose its fix."""
    first, second = (set(terms(each.solution or each.body)) for each in (one, other))
    return 2 * len(first & second) >= min(len(first), len(second))


def _suspects(lessons: Sequence[Record], verdicts: dict[str, Verdicts]) -> list[Record]:
    """The flagged, the newest, those that share a title or an error, and others in turn."""
    marks = {r.id: {text.casefold() for text in (r.title, *r.errors)} for r in lessons}
    holders = Counter(mark for own in marks.values() for mark in own)
    groups = (
        _todays([record for record in lessons if verdicts[record.id].duplicate]),
        sorted(lessons, key=lambda record: record.updated)[-_COMPARED:],
        _todays([r for r in lessons if any(holders[mark] > 1 for mark in marks[r.id])]),
        _todays(lessons),
    )
    return list({record.id: record for group in groups for record in group}.values())


def _todays(records: Sequence[Record]) -> list[Record]:
    """A share that moves on each day, without any state to keep."""
    start = datetime.now(UTC).toordinal() * _COMPARED % (len(records) or 1)
    return [*records[start:], *records[:start]][:_COMPARED]


def _merge(corpus: LocalCorpus, kept: Record, dropped: Record, evidence: str) -> Candidate:
    fields: dict[str, object] = {"supersedes": [*kept.supersedes, dropped.subject]}
    if not set(dropped.errors) <= set(kept.errors):
        fields["errors"] = list(dict.fromkeys([*kept.errors, *dropped.errors]))
    pair = f"keep {inert(kept.id, 200)}\nhide {inert(dropped.id, 200)}"
    return Candidate(
        "merge",
        (proposal_id("merge", *sorted((kept.subject, dropped.subject))),),
        f"Merge a duplicate into: {inert(kept.title)}",
        "These two describe the same failure and the same remedy. The first supersedes the second "
        f"and takes over its error texts; copy anything else worth keeping.\n\n{fenced(pair)}"
        + evidence,
        partial(field_change, corpus, kept, fields),
        frozenset({kept.id, dropped.id}),
    )
