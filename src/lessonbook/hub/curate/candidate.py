"""A proposal that curate may make, and how journal text is allowed into it."""

import hashlib
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from lessonbook.failures.reading import query_lines
from lessonbook.journal.events import Event, FeedbackEvent, VerifyEvent, WordingEvent
from lessonbook.records.markdown import fenced
from lessonbook.records.model import Record
from lessonbook.records.writer import NewLesson
from lessonbook.text import one_line

Kind = Literal["lesson", "archive", "merge", "evidence", "wordings"]
Key = tuple[str, ...]  # what a proposal is about
_EVENTS_SHOWN = 10


class CandidateProposal(NamedTuple):
    kind: Kind
    keys: Sequence[Key]  # the first is its own, and it may have been proposed under any other
    title: str
    evidence: str
    lesson: NewLesson | Record  # to add, or to set `fields` in
    fields: dict[str, object]
    touches: frozenset[str] = frozenset()  # the ids of the published lessons that it is about

    @property
    def ids(self) -> list[str]:
        """An id for each key. Every machine gets the same, so none repeats another's proposal."""
        hashes = (hashlib.sha256("\0".join(key).encode(errors="replace")) for key in self.keys)
        return [f"curate-{self.kind}-{each.hexdigest()[:12]}" for each in hashes]


def inert(text: str, width: int = 100) -> str:
    """One line without what a forge acts on, such as `@name`, `fixes #1` and `[skip ci]`."""
    return one_line(re.sub(r"[^\w\s.,:;'\"()=+/-]|//", " ", text), width)


def event_list(events: Sequence[Event]) -> str:
    """The newest events, a line each, in a block that Markdown shows as it is."""
    lines = []
    for event in sorted(events, key=lambda event: (event.at, event.id))[-_EVENTS_SHOWN:]:
        told = inert(f"{one_line(event.agent, 60)}, {_what_happened(event)}", 240)
        lines.append(f"{event.at[:10]} {event.id} {told}")
    block = fenced("\n".join(lines))
    earlier = f"\n\nAnd {len(events) - len(lines)} earlier." if len(events) > len(lines) else ""
    return f"From the journal, unreviewed:\n\n{block}{earlier}" if events else ""


def _what_happened(event: Event) -> str:
    if isinstance(event, FeedbackEvent):
        return f"{event.outcome}: {event.note}" if event.note else event.outcome
    if isinstance(event, WordingEvent):
        return f"confirmed it for: {query_lines(event.query)}"
    if isinstance(event, VerifyEvent):
        return f"verify {'passed' if event.passed else 'failed'}{' in CI' if event.ci else ''}"
    return event.kind
