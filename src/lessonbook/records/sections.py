"""Cutting one lesson or topic into its problem, cause, solution and verification."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lessonbook.records.markdown import (
    LABEL_LEVEL,
    TITLE_LINE_LEVEL,
    Heading,
    headings,
    is_placeholder,
)
from lessonbook.records.section_names import FORMAT_NAME, SECTION_TITLES, STAND_IN, TEMPLATE_NAME

# Import writes this where a page has no cause or verification. It counts as nothing, but the
# first release's review would refuse an empty section.
NOT_STATED = "_Not stated in the imported page._"
_ORDER = list(SECTION_TITLES)


class Part(NamedTuple):
    """A stretch of a body: one of the four sections, or other text with its headings."""

    section: str | None
    start: int
    text: str


def format_parts(body: str) -> list[Part]:
    """The strict reading, by the names of format 1 alone."""
    return _parts(body, [_named_if(h, h.distance == FORMAT_NAME) for h in headings(body)])


def page_parts(body: str, found: Sequence[Heading], known: Collection[str] = ()) -> list[Part]:
    """The generous reading of a body with these headings. Its `known` sections stand elsewhere."""
    if not any(heading.section and heading.distance for heading in found):
        return _parts(body, found)
    filled = [h for place, h in enumerate(found) if h.section and _is_filled(body, found, place)]
    nearest = {
        section: min(own, key=lambda heading: (heading.distance, heading.level))
        for section in SECTION_TITLES
        if (own := [heading for heading in filled if heading.section == section])
    }
    is_lesson = all(key in nearest and not nearest[key].distance for key in _ORDER[:3])

    def counts(heading: Heading) -> bool:
        best = nearest.get(heading.section or "", heading)
        if heading.distance == FORMAT_NAME or heading.section in known:
            return heading.distance == FORMAT_NAME
        if heading.distance == STAND_IN and heading.start < best.start:
            # A `Rule` at the top still leads, if the fix has only a label or a template's name.
            return bool(best.distance) or best.level == LABEL_LEVEL
        if heading.distance != TEMPLATE_NAME or best.distance != FORMAT_NAME:
            return heading.distance <= best.distance
        if heading.section == "problem":  # `Error Message` adds to `Symptoms`
            return not is_lesson and heading.start < nearest.get("solution", best).start
        return heading.level < best.level  # `Mitigation` may hold a `**Workaround:**`

    return _parts(body, [_named_if(heading, counts(heading)) for heading in found])


def _named_if(heading: Heading, counts: bool) -> Heading:
    return heading if counts else heading._replace(section=None)


def _is_filled(body: str, found: Sequence[Heading], place: int) -> bool:
    heading = found[place]
    later = (found[each] for each in range(place + 1, len(found)))
    ends = (h.start for h in later if h.level <= heading.level and h.level != TITLE_LINE_LEVEL)
    return not is_placeholder(body[heading.end : next(ends, len(body))].replace(NOT_STATED, ""))


def _parts(body: str, found: Sequence[Heading]) -> list[Part]:
    """Nothing is dropped but the bare name of a section."""
    parts: list[Part] = []
    opened: Heading | None = None
    seen: set[str | None] = set()
    for heading in [*_boundaries(found), None]:
        end = heading.start if heading else len(body)
        if opened is None:
            parts.append(Part(None, 0, body[:end].strip("\n")))
        else:
            # `Impact` after `Meaning`, or `Diagnosis` in place of a fix, says what follows.
            tells = opened.distance >= (TEMPLATE_NAME if opened.section in seen else STAND_IN)
            is_bare = opened.section and not opened.says_more and not tells
            text = body[opened.end if is_bare else opened.start : end]
            parts.append(Part(opened.section, opened.start, text.lstrip(" ").strip("\n").rstrip()))
            seen.add(opened.section)
        opened = heading
    return [part for part in parts if part.section or part.text.strip()]


def _boundaries(found: Sequence[Heading]) -> Iterator[Heading]:
    found = [heading for heading in found if heading.section or heading.level < TITLE_LINE_LEVEL]
    top_level: dict[str | None, int] = {}
    for heading in found:
        top_level[heading.section] = min(heading.level, top_level.get(heading.section, 9))
    inside: Heading | None = None
    for heading in found:
        nested = inside is not None and heading.level > inside.level
        if inside and heading.section and _stays_inside(heading, inside):
            continue
        # `### Verification` among a solution's steps stays there if `## Verification` exists.
        if heading.section and (not nested or heading.level == top_level[heading.section]):
            inside = heading
            yield heading
        elif inside and not nested:
            inside = None
            yield heading


def _stays_inside(heading: Heading, inside: Heading) -> bool:
    """A template's word within a section, such as `**Error:**` in a fix, does not end it."""
    is_within = heading.level > inside.level or heading.level == LABEL_LEVEL
    if heading.distance == FORMAT_NAME or not is_within:
        return False
    is_earlier = _ORDER.index(heading.section or "") < _ORDER.index(inside.section or "")
    return is_earlier or inside.section == "solution"


def section_text(parts: Sequence[Part], section: str | None) -> str:
    text = "\n\n".join(part.text for part in parts if part.section == section and part.text)
    return text.replace(NOT_STATED, "").strip("\n")


def is_blank(section: str) -> bool:
    """Whether a section holds nothing but placeholders and empty code blocks."""
    return is_placeholder(re.sub("(?m)^```.*", "", section))
