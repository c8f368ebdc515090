"""The two things that records need from Markdown: sections, and text that does not render.

A full Markdown parse of every file would cost more than indexing it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

SECTION_TITLES = {
    "problem": "Problem",
    "cause": "Root Cause",
    "solution": "Solution",
    "verification": "Verification",
}
_OTHER_NAMES = {
    "problem": "problem,problems,problem description,symptom,symptoms,background,scenario,"
    "问题,问题描述,背景,现象,症状,問題,문제,проблема,problema,समस्या",
    "cause": "root cause,root causes,root cause analysis,cause,causes,"
    "根因,根因分析,根本原因,原因,원인,причина,causa,causa raiz,causa raíz,मूल कारण",
    "solution": "solution,solutions,fix,fixes,the fix,resolution,workaround,"
    "修复,修复方法,修复方案,解决方案,解决方法,解决,解法,方案,正确做法,解決策,해결,решение,"
    "solução,solución,समाधान",
    "verification": "verification,verify,validation,"
    "验证,验证方式,验证方法,検証,검증,проверка,verificação,verificación,सत्यापन",
}
_SECTION_BY_NAME = {name: key for key, names in _OTHER_NAMES.items() for name in names.split(",")}
_LABEL_LEVEL = 7  # `**Cause:**` at the start of a line, which ranks below every real heading

# These are compiled on first use, which a hook seldom reaches.
_FENCED = (
    r"^[ \t]*+(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)[^\n]*+"
    r"(?s:.*?)(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*+$|\Z)"
)
_HEADING = (
    _FENCED + r"|^ {0,3}(?P<marks>#{1,6})[^\S\n]++(?P<text>[^\n]*+)"
    r"|^(?P<underlined>\w[^\n]{0,80}+)\n(?P<rule>={3,}+|-{3,}+)[ \t]*+$"
    r"|^\*\*(?P<label>[^*\n]{2,30}+)\*\*[:：]?"
)
_UNRENDERED = (
    _FENCED + r"|(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)"
    r"|(?P<hidden><!--(?s:.*?)(?:-->|\Z)"
    r"|^ {0,3}\[[^\]\n]{0,99}+\]:[ \t]*+(?:#|<>)[ \t]++[^\n]++"
    r"|<(?P<tag>\w++)\s[^<>]{0,200}?(?:\bhidden[\s=>]|display:\s*none)(?s:.*?)(?:</(?P=tag)>|\Z))"
)
_NAME = r"[\W\d_]*+([^:：/(（—*]*+)"


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str
    section: str | None  # a key of SECTION_TITLES

    @property
    def says_more(self) -> bool:
        """Whether it holds words beside the section's name, as `Fix: pin the version` does."""
        words = re.sub(r"^[\W\d_]+", "", self.text).rstrip("*:： ")
        return words.casefold() not in _SECTION_BY_NAME


class Part(NamedTuple):
    """A stretch of a body: one of the four sections, or other text with its headings."""

    section: str | None
    start: int
    text: str


def headings(body: str) -> list[Heading]:
    found = []
    for match in re.finditer(_HEADING, body, re.M):
        if match["marks"]:
            level, text = len(match["marks"]), match["text"].strip().removesuffix(match["marks"])
        elif match["rule"]:
            level, text = (1 if "=" in match["rule"] else 2), match["underlined"]
        elif match["label"]:
            level, text = _LABEL_LEVEL, match["label"]
        else:
            continue
        name = re.match(_NAME, text)
        section = _SECTION_BY_NAME.get(name[1].strip().casefold()) if name else None
        if section or level != _LABEL_LEVEL:
            found.append(Heading(match.start(), match.end(), level, text.strip(), section))
    return found


def split_parts(body: str) -> list[Part]:
    """Cut a body at its section headings, dropping nothing but their bare names."""
    parts = []
    opened: Heading | None = None
    for heading in [*_boundaries(headings(body)), None]:
        end = heading.start if heading else len(body)
        if opened is None:
            parts.append(Part(None, 0, body[:end].strip("\n")))
        else:
            start = opened.end if opened.section and not opened.says_more else opened.start
            text = body[start:end].lstrip(" ").strip("\n").rstrip()
            parts.append(Part(opened.section, opened.start, text))
        opened = heading
    return [part for part in parts if part.section or part.text.strip()]


def _boundaries(found: list[Heading]) -> Iterator[Heading]:
    top_level: dict[str | None, int] = {}
    for heading in found:
        top_level[heading.section] = min(heading.level, top_level.get(heading.section, 9))
    inside: Heading | None = None
    for heading in found:
        nested = inside is not None and heading.level > inside.level
        # `### Verification` among a solution's steps stays there if `## Verification` exists.
        if heading.section and (not nested or heading.level == top_level[heading.section]):
            inside = heading
            yield heading
        elif inside and not nested:
            inside = None
            yield heading


def section_text(parts: list[Part], section: str | None) -> str:
    return "\n\n".join(part.text for part in parts if part.section == section and part.text)


def unrendered(body: str) -> list[re.Match[str]]:
    """Comments and hidden elements outside code."""
    if "<" not in body and "]:" not in body:
        return []
    return [match for match in re.finditer(_UNRENDERED, body, re.M) if match["hidden"]]


def without_unrendered(body: str) -> str:
    if not unrendered(body):
        return body
    return re.sub(_UNRENDERED, lambda match: "" if match["hidden"] else match[0], body, flags=re.M)


def fenced(text: str, language: str = "text") -> str:
    """A code block that no content can close early."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"
