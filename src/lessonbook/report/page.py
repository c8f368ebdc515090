"""Renders the templates of the report and the site."""

import base64
import hashlib
import re
from importlib.resources import files

import jinja2

from lessonbook.report import sections
from lessonbook.report.markup import code_span, inline_code
from lessonbook.text import one_line

# A backslash would do for markup, but forges still link an address or a mention behind one.
_ACTIVE = re.compile(r"[\\`*_\[\]<>&~#@$|]|://|www\.", re.IGNORECASE)
_SPAN = r"(?P<ticks>`++)(?:[^`]|(?!(?P=ticks)(?!`))`++)++(?P=ticks)"
_SPAN_OR_WORD = re.compile(rf"(?P<span>\(?{_SPAN}[.,;:)]*)(?!\S)|\S+")
_LONGEST_LINE = 3000


def render(template: str, **values: object) -> str:
    found = _TEMPLATES
    if template.endswith(".txt"):  # a value may be anyone's text, so it is kept to one line
        found = found.overlay(finalize=lambda value: one_line(str(value), 400))
    return found.get_template(f"{template}.j2").render(values)


def asset(path: str) -> str:
    return files("lessonbook.report").joinpath(path).read_text("utf-8")


def literal(text: str) -> str:
    """One line in which each word that Markdown or a forge might act on is a code span."""
    return " ".join(
        code_span(part[0]) if not part["span"] and _ACTIVE.search(part[0]) else part[0]
        for part in _SPAN_OR_WORD.finditer(one_line(text, _LONGEST_LINE))
    )


def _policy_hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lessonbook.report"),
    autoescape=jinja2.select_autoescape(["html.j2"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(sections=sections, policy_hash=_policy_hash, asset=asset)
_TEMPLATES.filters.update(inline_code=inline_code, literal=literal, code_span=code_span)
