"""`search`: noting in the journal what it served and what it missed. search/ ranks."""

from dataclasses import replace

from lessonbook.actions.recorded import excerpt, served
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures import failure_signature
from lessonbook.journal.events import SearchEvent
from lessonbook.journal.stored import timestamp
from lessonbook.records.model import Record
from lessonbook.search.results import Hit, SearchResult

_MOST_NOTED = 100


def record_of(corpus: LocalCorpus, hit: Hit) -> Record | None:
    found = (entry.record for entry in corpus.searcher.find(hit.reference))
    return next((record for record in found if (record.path or None) == hit.path), None)


def record_search(corpus: LocalCorpus, agent: str, text: str, result: SearchResult) -> SearchResult:
    """The result, with a warning if it could not be recorded."""
    records = [record for hit in result.hits[:_MOST_NOTED] if (record := record_of(corpus, hit))]
    query = excerpt(corpus, text)
    search = SearchEvent(verdict=result.verdict, query=query)
    if result.verdict != "match":
        search.signature = failure_signature(query)
    search.shown = [record.subject for record in records]
    offered = records[:10] if result.verdict != "none" else []
    today = timestamp()[:10]
    try:
        corpus.journal.capture(agent, [search, *(served(r, today, "search") for r in offered)])
    except (LessonsError, OSError) as error:
        return replace(result, warnings=(*result.warnings, f"This search is not recorded. {error}"))
    return result
