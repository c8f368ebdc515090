"""A shared memory of failures for fleets of AI agents, kept in Git."""

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.search.results import Hit, SearchResult

__all__ = ["Corpus", "Hit", "LessonsError", "SearchResult"]
