"""A shared memory of failures for fleets of AI agents, kept in Git."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lessonbook.corpus import Corpus
    from lessonbook.errors import LessonsError
    from lessonbook.search.results import Hit, SearchResult

__all__ = ["Corpus", "Hit", "LessonsError", "SearchResult"]
_HOMES = ("errors", "search.results", "corpus")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that the program decides what its start-up costs."""
        for home in _HOMES if name in __all__ else ():
            if value := getattr(import_module(f"lessonbook.{home}"), name, None):
                return value
        raise AttributeError(f"module 'lessonbook' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
