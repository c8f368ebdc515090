"""How well a corpus answers queries whose right answers are known."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.failures.lines import reads_as_error
from lessonbook.failures.reading import read_failure
from lessonbook.records.model import Record
from lessonbook.search.index.reader import is_version_of
from lessonbook.search.query import Query
from lessonbook.search.results import WITH_SOURCES, Engine, Filters, Verdict
from lessonbook.search.searcher import Searcher
from lessonbook.search.weights import LEXICAL
from lessonbook.text import one_line

_DEPTH = 10
_TOP = 3
_MOST_ERRORS = 5
_REVIEWED = Filters(lanes=("reviewed",))


@dataclass(frozen=True)
class Labelled:
    id: str
    kind: str
    query: str
    relevant: tuple[str, ...]  # any one is right; none means that no record answers it


def read_labelled(path: Path) -> list[Labelled]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise LessonsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise LessonsError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    queries = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                queries.append(_parsed(line, number))
        except (ValueError, RecursionError) as error:
            raise LessonsError(
                f"{path}, line {number}: {getattr(error, 'msg', error)}. Write one JSON object a "
                'line, such as {"query": "database is locked", "relevant": ["sqlite/locked"]}.'
            ) from None
    if not queries:
        raise LessonsError(f"{path} holds no queries. Write one JSON object a line.")
    return queries


def _parsed(line: str, number: int) -> Labelled:
    fields = json.loads(line)
    if not isinstance(fields, dict):
        raise ValueError("This is not an object")
    fields = {key.strip().lower(): value for key, value in fields.items()}
    query, relevant = fields.get("query"), fields.get("relevant")
    if not isinstance(query, str) or not query.strip():
        raise ValueError('"query" must be text')
    relevant = [relevant] if isinstance(relevant, str) else relevant
    if not isinstance(relevant, list) or not all(isinstance(name, str) for name in relevant):
        raise ValueError('"relevant" must be a list of ids, empty when no lesson answers')
    kind = fields.get("kind") or ("answerable" if relevant else "none")
    return Labelled(str(fields.get("id", f"line {number}")), str(kind), query, tuple(relevant))


@dataclass(frozen=True)
class QueryOutcome(Labelled):
    rank: int | None  # of the first right record, within the first ten
    verdict: Verdict
    first: str | None  # the id of the nearest record
    baseline_rank: int | None

    @property
    def in_top(self) -> bool:
        return self.rank is not None and self.rank <= _TOP

    @property
    def is_miss(self) -> bool:
        is_served = self.in_top and self.verdict != "none"
        return not is_served if self.relevant else self.verdict == "match"


@dataclass(frozen=True)
class RankFigures:
    """Shares of the queries that have an answer; None when there are no such queries."""

    top1: float | None
    top3: float | None
    mrr: float | None


@dataclass(frozen=True)
class Figures:
    kind: str
    answerable: int
    unanswerable: int
    ranks: RankFigures
    baseline: RankFigures  # plain rank-bm25 on lower-cased words
    answered: float | None  # of the answerable: `match`, with a right record in the top 3
    hidden: float | None  # of the right top-3 answers: `none`
    false_match: float | None  # of the unanswerable: `match`
    rejected: float | None  # of the unanswerable: `none`
    first_and_match: float | None = None  # of the answerable: `match`, with a right record first


@dataclass(frozen=True)
class Evaluation:
    engine: Engine
    records: int
    overall: Figures
    by_kind: tuple[Figures, ...]
    misses: tuple[QueryOutcome, ...]  # not in the top 3, hidden by `none`, or a false `match`
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Findability:
    query: str  # the record's own error text, or its title when it quotes none
    rank: int | None
    verdict: Verdict  # what its own confidence earns
    ahead: tuple[str, ...]  # the ids that would be listed before it
    displaces: tuple[str, ...]  # the ids that would lose first place on their own error text

    @property
    def found(self) -> bool:
        return self.rank is not None and self.rank <= _TOP and self.verdict != "none"


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def evaluate(searcher: Searcher, queries_path: Path, engine: Engine = "tantivy") -> Evaluation:
    from rank_bm25 import BM25Okapi

    queries, warnings, results = read_labelled(queries_path), [], []
    records = [entry.record for entry in searcher.records(WITH_SOURCES)]
    documents = [plain_words(f"{record.title}\n{record.body}") for record in records]
    if not any(documents):
        raise LessonsError("The corpus is empty. Add a lesson with `lessons new`.")
    baseline = BM25Okapi(documents)
    for query in queries:
        right = set()
        for name in query.relevant:
            ids = {entry.record.id for entry in searcher.find(name) if not entry.hidden}
            if len(ids) == 1:
                right |= ids
            else:
                warnings.append(f"{query.id}: {name!r} names {len(ids)} visible records, not one.")
        findings = searcher.search(
            query.query, limit=_DEPTH, include_weak=True, filters=WITH_SOURCES, engine=engine
        )
        warnings += findings.warnings
        found = [c.record.id if c.record.id in right else c.record.page_id for c in findings.found]
        plain = (-baseline.get_scores(plain_words(query.query))).argsort(kind="stable")[:_DEPTH]
        label = one_line(query.id), one_line(query.kind), one_line(query.query, 100), query.relevant
        rank, first = _rank(found, right), next(iter(found), None)
        baseline_rank = _rank((records[at].id for at in plain), right)
        results.append(QueryOutcome(*label, rank, findings.verdict, first, baseline_rank))
    kinds = dict.fromkeys(each.kind for each in results)
    by_kind = tuple(figures(kind, [r for r in results if r.kind == kind]) for kind in kinds)
    overall, misses = figures("all", results), tuple(each for each in results if each.is_miss)
    distinct_warnings = tuple(dict.fromkeys(warnings))
    return Evaluation(engine, len(records), overall, by_kind, misses, distinct_warnings)


def figures(kind: str, results: Sequence[QueryOutcome]) -> Figures:
    answerable = [each for each in results if each.relevant]
    unanswerable = [each for each in results if not each.relevant]
    return Figures(
        kind=kind,
        answerable=len(answerable),
        unanswerable=len(unanswerable),
        ranks=_rank_figures([each.rank for each in answerable]),
        baseline=_rank_figures([each.baseline_rank for each in answerable]),
        answered=_mean(each.in_top and each.verdict == "match" for each in answerable),
        first_and_match=_mean(each.rank == 1 and each.verdict == "match" for each in answerable),
        hidden=_mean(each.verdict == "none" for each in answerable if each.in_top),
        false_match=_mean(each.verdict == "match" for each in unanswerable),
        rejected=_mean(each.verdict == "none" for each in unanswerable),
    )


def findability(searcher: Searcher, record: Record) -> Findability:
    """What approving the record would do to a search of the reviewed lane."""

    def order(text: str, proposed: Record | None) -> dict[str, float]:
        ranked = searcher.compare(Query(text), _REVIEWED, proposed=proposed).ranked()
        return {each.record.id: each.confidence for each in ranked}

    def loses_first_place(rival: Record) -> bool:
        text = _error_text(rival)
        was_first = _rank(order(text, None), [rival.id]) == 1
        return was_first and _rank(order(text, record), [record.id]) == 1

    text = _error_text(record)
    own = order(text, record)
    rank = _rank(own, [record.id])
    # Only a lesson that resembles the new one can lose to it.
    likeness = Query("\n".join((text, record.title, record.problem)))
    alike = (each.record for each in searcher.compare(likeness, _REVIEWED).candidates)
    rivals = [each for each in alike if not is_version_of(each, record)]
    displaced = tuple(rival.id for rival in rivals if loses_first_place(rival))
    ahead = tuple(own)[: rank - 1 if rank else _TOP]
    return Findability(text, rank, LEXICAL.verdict(own.get(record.id, 0)), ahead, displaced)


def _error_text(record: Record) -> str:
    if record.errors:
        return "\n".join(record.errors[:_MOST_ERRORS])
    line = read_failure(record.problem).line
    return line if reads_as_error(line) else record.title.strip() or record.id


def _rank(found: Iterable[str], right: Collection[str]) -> int | None:
    return next((place for place, id in enumerate(found, 1) if id in right), None)


def _rank_figures(ranks: Sequence[int | None]) -> RankFigures:
    in_top = (rank is not None and rank <= _TOP for rank in ranks)
    reciprocals = (1 / rank if rank else 0 for rank in ranks)
    return RankFigures(_mean(rank == 1 for rank in ranks), _mean(in_top), _mean(reciprocals))


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return round(sum(listed) / len(listed), 3) if listed else None
