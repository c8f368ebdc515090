"""Searching on an agent's behalf, with a note in the journal of what was served and what missed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import Event, timestamp
from lessonbook.journal.evidence import solution_version
from lessonbook.journal.store import Observation
from lessonbook.records.model import Record
from lessonbook.records.text import shorten
from lessonbook.search.failures import failure_signature
from lessonbook.search.results import Hit, SearchResult

_EXCERPT = 2000
_SCANNED = 40_000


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
