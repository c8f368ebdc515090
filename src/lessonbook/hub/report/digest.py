"""The "lessons learned" digest of a period, in Markdown."""

import re
from collections.abc import Sequence

from lessonbook.hub.report.figures import Report
from lessonbook.hub.report.jinja import environment
from lessonbook.hub.report.markup import code_span
from lessonbook.hub.report.waiting import Group
from lessonbook.text import one_line

DIGEST_DAYS = 7
# A backslash would do for markup, but forges still link an address or a mention behind one.
_ACTIVE = re.compile(r"[\\`*_\[\]<>&~#@$|]|://|www\.", re.IGNORECASE)
_SPAN = r"(?P<ticks>`++)(?:[^`]|(?!(?P=ticks)(?!`))`++)++(?P=ticks)"
_SPAN_OR_WORD = re.compile(rf"(?P<span>\(?{_SPAN}[.,;:)]*)(?!\S)|\S+")
_LONGEST_LINE = 3000


def literal(text: str) -> str:
    """One line in which each word that Markdown or a forge might act on is a code span."""
    return " ".join(
        code_span(part[0]) if not part["span"] and _ACTIVE.search(part[0]) else part[0]
        for part in _SPAN_OR_WORD.finditer(one_line(text, _LONGEST_LINE))
    )


def render_digest(report: Report, waiting: Sequence[Group]) -> str:
    templates = environment()
    templates.filters.update(literal=literal, code_span=code_span)
    return templates.get_template("digest.md.j2").render(report=report, waiting=waiting).rstrip()
