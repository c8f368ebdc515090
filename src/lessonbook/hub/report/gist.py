"""The start of a section as one line of Markdown. It never ends inside a sentence or a command."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from lessonbook.hub.report.markup import code_span, sentences

_WIDTH = 280
_LONGEST_UNIT = 1000
_MOST_CHARACTERS = 1500  # more than is ever kept
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
_MORE = "…"


def gist(text: str) -> str:
    """Whole sentences and whole blocks of code, as many as fit; the first may be longer."""
    kept: list[str] = []
    units, is_cut = list(_units(text[:_MOST_CHARACTERS])), len(text) > _MOST_CHARACTERS
    for unit in units[:-1] if is_cut else units:
        if len(" ".join([*kept, unit])) > (_WIDTH if kept else _LONGEST_UNIT):
            return " ".join([*kept, _MORE])
        kept.append(unit)
    return " ".join([*kept, _MORE] if is_cut else kept)


def _units(text: str) -> Iterator[str]:
    """A sentence that ends in a colon goes with what it introduces."""
    opening: list[str] = []
    for part in _parts(text):
        opening.append(part)
        if not re.search("[:：]$", part):
            yield " ".join(opening)
            opening = []
    if opening:
        yield " ".join(opening)


def _parts(text: str) -> Iterator[str]:
    for token in _BLOCKS.parse(text):
        if token.type == "inline":
            yield from sentences(" ".join(token.content.split()))
        elif lines := [line.strip() for line in token.content.splitlines() if line.strip()]:
            yield " ".join(map(code_span, lines))
