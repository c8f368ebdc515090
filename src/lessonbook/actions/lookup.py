"""Reading on an agent's behalf, with a note in the journal of what was served and what missed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import Event, timestamp
from lessonbook.journal.evidence import solution_version
from lessonbook.journal.store import Observation
from lessonbook.records.model import Record
from lessonbook.records.text import shorten
from lessonbook.search.failures import failure_signature
from lessonbook.search.results import Entry, Filters, Hit, SearchResult

_EXCERPT = 2000
_SCANNED = 40_000


@dataclass(frozen=True)
class Listed:
    id: str
    title: str
    domain: str
    tags: tuple[str, ...]
    status: str
    evidence_level: str
    reviewed: bool


@dataclass(frozen=True)
class Shown(Listed):
    kind: str
    path: str | None
    author: str
    problem: str
    cause: str
    solution: str
    verification: str
    body: str
    confirmations: int
    flags: dict[str, int]
    warnings: tuple[str, ...]


def capture(corpus: Corpus, agent: str, observations: Sequence[Observation]) -> list[Event] | None:
    """Record in passing: an answer is never held back because the journal cannot be written."""
    with suppress(LessonsError, OSError):
        return corpus.journal.capture(agent, observations)
    return None


def excerpt(corpus: Corpus, text: str, size: int = _EXCERPT) -> str:
    """Masked before it is cut, since half a secret is no longer recognised."""
    return shorten(corpus.gate.redact(shorten(text, _SCANNED)), size)


def served(record: Record, occasion: str, via: str) -> Observation:
    version = solution_version(record)
    fields = {"subject": record.subject, "version": version, "via": via}
    return Observation("served", fields, once=f"{occasion} {record.subject} {version}")


def record_of(corpus: Corpus, hit: Hit) -> Record | None:
    found = (entry.record for entry in corpus.catalog.find(hit.id))
    return next((record for record in found if (record.path or None) == hit.path), None)


def search(corpus: Corpus, agent: str, text: str, **options: Any) -> SearchResult:
    result = corpus.search(text, **options)
    fields: dict[str, str] = {"verdict": result.verdict}
    if result.verdict != "match":
        query = excerpt(corpus, text)
        fields |= {"query": query, "signature": failure_signature(query)}
    shown = result.hits if result.verdict != "none" else ()
    records = filter(None, (record_of(corpus, hit) for hit in shown[:10]))
    today = timestamp()[:10]
    seen = [Observation("search", fields), *(served(each, today, "search") for each in records)]
    try:
        corpus.journal.capture(agent, seen)
    except (LessonsError, OSError) as error:
        return replace(result, warnings=(*result.warnings, f"This search is not recorded. {error}"))
    return result


def show(corpus: Corpus, agent: str, name: str) -> Shown:
    entry = corpus.entry(name)
    record = entry.record
    (standing,) = corpus.standings([record])
    capture(corpus, agent, [served(record, timestamp()[:10], "show")])
    return Shown(
        **vars(_listed(entry)),
        kind=record.kind,
        path=record.path or None,
        author=record.author,
        problem=record.problem,
        cause=record.cause,
        solution=record.solution,
        verification=record.verification,
        body=record.body,
        confirmations=standing.confirmations,
        flags=dict(standing.flags),
        warnings=(withdrawal(entry),) if entry.hidden else (),
    )


def withdrawal(entry: Entry) -> str:
    record = entry.record
    what = record.status if record.status in ("archived", "retracted") else "superseded"
    return f"{record.id} is {what}: do not rely on it. {record.reason}".strip()


def listing(corpus: Corpus, filters: Filters, *, include_hidden: bool = False) -> list[Listed]:
    return [
        _listed(each) for each in corpus.catalog.records(filters, include_hidden=include_hidden)
    ]


def _listed(entry: Entry) -> Listed:
    each, reviewed = entry.record, entry.lane == "reviewed"
    return Listed(
        each.id, each.title, each.domain, each.tags, each.status, each.evidence_level, reviewed
    )


def reviewed_entry(corpus: Corpus, subject: str) -> Entry | None:
    """The reviewed record that the journal refers to, wherever it has moved."""
    found = corpus.catalog.find(subject, ("reviewed",))
    return next((e for e in found if subject in (e.record.uid, e.record.id)), None)
