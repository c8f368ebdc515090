"""Other people's pages as format 1 lessons, with no text dropped."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from lessonbook.records.compose import NewLesson
from lessonbook.records.convert_fields import domain_and_tags, usable_fields
from lessonbook.records.front_matter import Document, split
from lessonbook.records.markdown import (
    TITLE_LINE_LEVEL,
    fenced,
    from_mdx,
    headings,
    plain_title,
    unrendered,
    with_fence_closed,
    without_unrendered,
)
from lessonbook.records.parser import (
    SECTION_FIELDS,
    as_text,
    first_heading,
    scalar,
    sections_in_fields,
    text_list,
)
from lessonbook.records.section_names import SECTION_TITLES
from lessonbook.records.sections import is_blank, page_parts, section_text
from lessonbook.records.topics import Topic, is_complaint, page_title, topics_of, without_contents
from lessonbook.text import one_line, visible

# On a page of several topics, the other fields describe the page and none of them.
_SHARED_FIELDS = ("status", "reason", "severity", "os", "projects", "author", "source", "created")
_LINK_DEFINITION = r"(?m)^ {0,3}(\[[^\]\n]{1,200}\]): ++\S[^\n]*+\n?"


@dataclass(frozen=True)
class Converted:
    lesson: NewLesson
    anchor: str  # what tells it from the other lessons of its file
    remarks: tuple[str, ...] = ()  # what could not be mapped, and where it went

    def with_section(self, title: str, text: str, remark: str) -> "Converted":
        notes = f"{self.lesson.notes}\n\n## {title}\n\n{text}".strip("\n")
        remarks = (*self.remarks, f"{remark} is kept under `## {title}`.")
        return replace(self, lesson=replace(self.lesson, notes=notes), remarks=remarks)


def convert_page(text: str, place: PurePosixPath) -> list[Converted]:
    """A lesson for each topic. `place` is the file's path, from the top of its repository."""
    document = split(text)
    written = from_mdx(document.body) if place.suffix.lower() == ".mdx" else document.body
    written = visible(written)
    body = with_fence_closed(without_unrendered(written)).strip("\n")
    in_fields = sections_in_fields(document)
    fields, leftovers = usable_fields(_other_fields(document, bool(in_fields)))
    if not body.strip() and not in_fields and not document.faults:
        return []
    found, from_name = headings(body), place.stem.replace("-", " ")
    given = scalar(document.fields.get("title"))
    title = given or (first_heading(found) if page_title(found) else "") or from_name
    topics = topics_of(body, found, f"{title} {place.stem}")
    if any(topic.is_trouble for topic in topics) and not in_fields:
        converted = _of_topics(topics, title, body)
        shared = {key: fields.pop(key) for key in _SHARED_FIELDS if key in fields}
        leftovers += [f"{key}: {as_text(value)}" for key, value in fields.items()]
        leftovers += [f"heading: {each.text}" for each in [page_title(found)] if each and given]
        fields = shared
    else:
        title = given or first_heading(found) or from_name
        converted = [_of_page(body, title, in_fields, fields)]
        lesson = converted[0].lesson
        if "evidence_level" in fields and any(map(is_blank, (lesson.cause, lesson.verification))):
            leftovers.append(f"evidence_level: {fields.pop('evidence_level')}")  # it starts at E0
    if leftovers := [*document.leftovers, *leftovers]:
        kept, remark = fenced("\n".join(leftovers)), "Front matter that fits no field"
        converted[0] = converted[0].with_section("Imported front matter", kept, remark)
    if hidden := [match[0] for match in unrendered(written)]:
        kept, remark = fenced("\n".join(hidden)), "Text that the page does not show"
        converted[0] = converted[0].with_section("Hidden in the imported page", kept, remark)
    domain, tags = domain_and_tags(document.fields, place.parts[:-1])
    return [
        replace(each, lesson=replace(each.lesson, domain=domain, tags=tags, other_fields=fields))
        for each in converted
    ]


def _other_fields(document: Document, has_sections: bool) -> dict[str, Any]:
    taken = ["title", "tags", "imported_from", "imported_hashes"]
    taken += ["domain"] if isinstance(document.fields.get("domain"), str) else []
    taken += SECTION_FIELDS if has_sections else ()
    return {key: value for key, value in document.fields.items() if key not in taken}


def _of_page(body: str, title: str, in_fields: dict[str, str], fields: dict[str, Any]) -> Converted:
    first = next(iter(headings(body)), None)
    if (
        first
        and not body[: first.start].strip()
        and plain_title(first.text).lower() == title.lower()
    ):
        body = body[first.end :].strip("\n") if not first.section else body
    symptoms = "\n".join(f"- {each}" for each in text_list(fields.get("symptoms")))
    told = symptoms or scalar(fields.get("description"))
    return _converted(Topic("", title, (), body, is_complaint(title)), in_fields, told)


def _of_topics(topics: Sequence[Topic], title: str, body: str) -> list[Converted]:
    """Topics that tell of no problem, such as a README's `Installation`, share one more lesson."""
    places = [place for place, topic in enumerate(topics) if topic.is_trouble]
    links = {match[1]: match[0].strip() for match in re.finditer(_LINK_DEFINITION, body)}
    converted = {place: _of_topic(topics[place], title, links) for place in places}
    others = {place: each for place, each in enumerate(topics) if not each.is_trouble}
    if any(each.anchor for each in others.values()):
        rest = _nested("\n\n".join(filter(None, map(_headed, others.values()))))
        remark = "The parts of the page that tell of no problem are in a draft of their own."
        lesson = NewLesson(title, notes=f"## The rest of the page\n\n{rest}")
        return [*converted.values(), Converted(lesson, "", (remark,))]
    around = defaultdict(list)
    for place, other in others.items():
        # An introduction goes with the first topic of its group, and `See also` with the last.
        group = [n for n in places if topics[n].above[: len(other.above)] == other.above] or places
        if text := without_contents(other.text).strip():
            around[next((n for n in group if n > place), group[-1])].append(text)
    for place, texts in around.items():
        text, remark = _nested("\n\n".join(texts)), "Text that belongs to no topic"
        converted[place] = converted[place].with_section("About the imported page", text, remark)
    return list(converted.values())


def _of_topic(topic: Topic, title: str, links: dict[str, str]) -> Converted:
    # A page defines its links at its end, and each lesson needs those that it uses.
    names = dict.fromkeys(re.findall(r"\[[^\]\n]{1,200}\]", topic.text))
    used = "\n".join(links[name] for name in names if links.get(name, "") not in topic.text)
    made = _converted(topic._replace(text=f"{topic.text}\n\n{used}".strip("\n")), {}, "")
    place = f"From: {' > '.join((title, *topic.above))}"
    preamble = "\n\n".join(filter(None, [place, made.lesson.preamble]))
    return replace(made, lesson=replace(made.lesson, preamble=preamble))


def _headed(topic: Topic) -> str:
    title = " > ".join((*topic.above, topic.title))
    return f"## {title}\n\n{topic.text}" if topic.anchor else topic.text.strip("\n")


def _converted(topic: Topic, in_fields: dict[str, str], summary: str) -> Converted:
    parts = page_parts(topic.text, headings(topic.text))
    sections = {
        key: "\n\n".join(filter(None, [in_fields.get(key), section_text(parts, key)]))
        for key in SECTION_TITLES
    }
    opening = parts.pop(0).text if parts and not parts[0].section else ""
    notes = section_text(parts, None)
    if topic.is_trouble and not any(sections.values()):
        # As in a FAQ: the heading asks, and all of the text answers.
        sections["solution"], opening = opening, ""
    elif not is_blank(sections["solution"]) and (topic.anchor or not sections["problem"]):
        lead, opening = _before_headings(opening)
        sections["problem"] = "\n\n".join(filter(None, [lead, sections["problem"]]))
    if sections["solution"] and not sections["problem"]:
        sections["problem"] = summary or topic.title
    remarks = []
    if notes:
        names = (each.text for each in headings(notes) if each.level < TITLE_LINE_LEVEL)
        listed = one_line(", ".join(names), 120)
        remarks.append(f"Kept after the four sections, as it maps to none of them: {listed}.")
        notes = notes if re.match("##? ", notes) else f"## Notes\n\n{notes}"
    problem, cause, solution, verification = map(_nested, sections.values())
    lesson = NewLesson(topic.title, "", (), problem, cause, solution, verification, notes=notes)
    converted = Converted(lesson, topic.anchor, tuple(remarks))
    if re.match(r"\s*(---\s*\S|\{)", opening):  # it would be read as more front matter
        return converted.with_section("Imported opening", fenced(opening), "The page's opening")
    return replace(converted, lesson=replace(lesson, preamble=opening))


def _before_headings(text: str) -> tuple[str, str]:
    """The text up to its first heading but for a title, and all that is left."""
    found = [each for each in headings(text) if each.level < TITLE_LINE_LEVEL]
    title = found.pop(0) if found and not text[: found[0].start].strip() else None
    if title and title.level > 1:
        return "", text
    start, end = title.end if title else 0, found[0].start if found else len(text)
    return text[start:end].strip("\n"), f"{text[:start]}\n\n{text[end:]}".strip("\n")


def _nested(text: str) -> str:
    """With its headings moved down, so that none of them ends the section that it is put in."""
    found = [each for each in headings(text) if each.level < TITLE_LINE_LEVEL]
    shift = 3 - min((each.level for each in found), default=3)
    for each in reversed(found) if shift > 0 else ():
        line = f"{'#' * min(each.level + shift, 6)} {' '.join(each.text.split())}"
        text = text[: each.start] + line + text[each.end :]
    return text
