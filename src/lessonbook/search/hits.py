"""The hits that a caller sees: the public form of what a search found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lessonbook.search.results import Verdict


@dataclass(frozen=True)
class Hit:
    """A record that a search found. Long texts are cut, and the cut is marked."""

    id: str
    path: str | None
    kind: str
    title: str
    confidence: float
    reviewed: bool
    status: str
    evidence_level: str
    problem: str
    solution: str
    matched: tuple[str, ...]
    domain: str = ""
    tags: tuple[str, ...] = ()
    author: str = ""
    confirmations: int = 0
    flags: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    explanation: Mapping[str, float] | None = None
    projects: tuple[str, ...] = ()  # empty for a lesson that is for all
    anchor: str | None = None  # of its topic, on a page of several
    source: str | None = None  # the name of its source; None for the corpus itself
    risks: tuple[str, ...] = ()  # what its risky commands do

    @property
    def reference(self) -> str:
        """The name by which `show`, `confirm` and `flag` take exactly this hit."""
        return f"{self.id}#{self.anchor}" if self.anchor else self.id


@dataclass(frozen=True)
class SearchResult:
    verdict: Verdict
    hits: tuple[Hit, ...]
    warnings: tuple[str, ...] = ()
