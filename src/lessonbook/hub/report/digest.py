"""The "lessons learned" digest of a period, in Markdown."""

import re

from lessonbook.hub.report.figures import Report
from lessonbook.hub.report.jinja import environment
from lessonbook.text import one_line

DIGEST_DAYS = 7
# A backslash would do for markup, but forges still link an address or a mention behind one.
_ACTIVE = re.compile(r"[\\`*_\[\]<>&~#@$|]|://|www\.", re.IGNORECASE)
_SPAN_OR_WORD = re.compile(r"(\(?`[^`]+`[.,;:)]*)(?!\S)|(\S+)")


def literal(text: str) -> str:
    """One line in which each word that Markdown or a forge might act on is a code span."""
    return " ".join(
        span or (_code_span(word) if _ACTIVE.search(word) else word)
        for span, word in _SPAN_OR_WORD.findall(one_line(text, 300))
    )


def _code_span(word: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
    return f"{ticks} {word} {ticks}" if "`" in word else f"`{word}`"


def render_digest(report: Report) -> str:
    templates = environment()
    templates.filters["literal"] = literal
    return templates.get_template("digest.md.j2").render(report=report).rstrip()
