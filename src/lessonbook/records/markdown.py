"""What records need from Markdown: its headings, and the text that does not render.

A full Markdown parse of every file would cost more than indexing it.
"""

import re
from typing import NamedTuple

from lessonbook.records.section_names import FORMAT_NAME, TEMPLATE_NAME, Naming, naming_of

# Lines that act as headings rank below every real one.
TITLE_LINE_LEVEL = 7  # a line in bold, a `<summary>`, or `Q: …`
LABEL_LEVEL = 8  # `**Cause:**` at the start of a line

# These are compiled on first use, which a hook seldom reaches.
_FENCED = (
    r"^[ \t]*+(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)[^\n]*+"
    r"(?s:.*?)(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*+$|(?P<unclosed>\Z))"
)
_HEADING = (
    _FENCED + r"|^ {0,3}(?P<marks>#{1,6})[^\S\n]++(?P<text>[^\n]*+)"
    r"|^(?P<underlined>\w[^\n]{0,200}+)\n(?P<rule>={3,}+|-{3,}+)[ \t]*+$"
    r"|^(?:\*\*)?Q\d*+[:：.](?:\*\*)? ++(?P<question>[^\n]++)"
    r"|^\*\*(?P<label>[^*\n]{1,200}+)\*\*[:：]?"
    r"|^ {0,3}(?:[-*>] ++)?(?P<stress>\*\*|__?|\*)(?P<other_label>[^*_\n]{1,30}+)(?P=stress)[:：]?"
    r"|^(?P<plain_label>A|Answer|Problem|Symptoms?|Cause|Root [Cc]ause|Solution|Resolution|Fix"
    r"|Workaround):(?=\s)"
    r"|^ {0,3}<h(?P<rank>[1-6])\b[^<>]{0,300}+>(?P<element>(?s:.{1,400}?))</h(?P=rank)>"
    r"|^[ \t]*+(?:<details[^<>]{0,99}+>\s*+)?<summary[^<>]{0,99}+>"
    r"(?P<summary>(?s:.{1,400}?))</summary>"
    r"""|^[ \t]*+<Accordion\w*+ [^<>]{0,99}?title="(?P<folded>[^"\n]++)"[^<>]{0,99}+>"""
)
_UNRENDERED = (
    _FENCED + r"|(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)"
    r"|(?P<hidden><!--(?s:.*?)(?:-->|\Z)"
    r"|^ {0,3}\[[^\]\n]{0,99}+\]:[ \t]*+(?:#|<>)[ \t]++[^\n]++"
    r"|<(?P<tag>\w++)\s[^<>]{0,200}?(?:\bhidden[\s=>]|display:\s*none)(?s:.*?)(?:</(?P=tag)>|\Z))"
)
_MDX_CODE = (
    _FENCED + r"|(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)"
    r"|\{/\* ?#(?P<anchor>[\w-]++) ?\*/\}"
    r"""|(?P<code>\{/\*(?s:.*?)(?:\*/\}|\Z)|^import [\w\s{},*]{0,400}['"][^\n]*+"""
    r"|^export (?:const|default|function) [^\n]*+(?:\n[^\n]++)*+)"
)
_PLACEHOLDER = (
    r"(?i)(?:[\s*_>.…?-]|<[^<>]*>|\b(?:to\s?do|tbd|tba|fixme|xxx|n/a|wip|placeholder)\b(?::.*)?"
    r"|待补充)*+"
)


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str
    section: str | None  # this and the next two are its `Naming`
    distance: int
    says_more: bool


def headings(body: str) -> list[Heading]:
    """The headings, the labels that name a section, and the lines that may be titles."""
    matches = (match for match in re.finditer(_HEADING, body, re.M) if not match["fence"])
    found = list(filter(None, map(_heading, matches)))
    if len(found) > 1 and found[0].distance and [h for h in found if h.level == 1] == found[:1]:
        found[0] = found[0]._replace(**Naming()._asdict())  # `# Runbook` is the page's title
    return found


def _heading(match: re.Match[str]) -> Heading | None:
    if match["marks"]:
        level, text = len(match["marks"]), match["text"].strip().removesuffix(match["marks"])
    elif match["rule"]:
        level, text = (1 if "=" in match["rule"] else 2), match["underlined"]
    elif match["rank"]:
        level, text = int(match["rank"]), match["element"]
    elif title := match["question"] or match["summary"] or match["folded"]:
        level, text = TITLE_LINE_LEVEL, title
    else:
        level, text = LABEL_LEVEL, match["label"] or match["other_label"] or match["plain_label"]
    naming = naming_of(text.strip())
    if not naming.section and ("<" in text or "{" in text):
        naming = _in_a_template(naming_of(plain_title(text)))
    elif not (match["marks"] or match["rule"] or len(match["label"] or "") in range(2, 31)):
        naming = _in_a_template(naming)
    if level != LABEL_LEVEL and len(text.strip("?:. ")) == 1:
        naming = Naming()  # `A:` opens an answer, but `## A` is a letter of an index
    is_whole_line = match.string[match.end() : match.end() + 3].lstrip(" ")[:1] in ("", "\n")
    if level == LABEL_LEVEL and naming.distance != FORMAT_NAME and not is_whole_line:
        # Without a colon, it is a stressed word that happens to open a sentence.
        naming = naming if re.search("[:：.]", match[0][-4:]) else Naming()
    if level == LABEL_LEVEL and not naming.section:
        if not (match["label"] and is_whole_line):
            return None
        level = TITLE_LINE_LEVEL
    return Heading(match.start(), match.end(), level, text.strip(), *naming)


def _in_a_template(naming: Naming) -> Naming:
    return naming._replace(distance=max(naming.distance, TEMPLATE_NAME))


def plain_title(heading: str) -> str:
    """A heading as it is read, without its links, tags, bold type and id. Code stays code."""
    markup = (
        r"(`[^`]*`)|\[([^\]]+)\]\([^)]*\)|\\(\W)|\\?\{ ?:? ?#[\w.:-]+ ?\}|\*\*"
        r"|</?(?:a|b|i|em|strong|code|span|h\d|br|img|sup|Badge)\b[^<>]*>"
    )
    return " ".join(re.sub(markup, lambda m: m[1] or m[2] or m[3] or "", heading[:1000]).split())


def is_placeholder(text: str) -> bool:
    return bool(re.fullmatch(_PLACEHOLDER, text))


def unrendered(body: str) -> list[re.Match[str]]:
    """Comments and hidden elements outside code."""
    if "<" not in body and "]:" not in body:
        return []
    return [match for match in re.finditer(_UNRENDERED, body, re.M) if match["hidden"]]


def without_unrendered(body: str) -> str:
    if not unrendered(body):
        return body
    return re.sub(_UNRENDERED, lambda match: "" if match["hidden"] else match[0], body, flags=re.M)


def from_mdx(body: str) -> str:
    """MDX as Markdown: its imports, exports and comments become comments."""

    def as_markdown(match: re.Match[str]) -> str:
        if match["code"]:
            return f"<!-- {match[0].replace('-->', '-- >')} -->"
        return f"{{#{match['anchor']}}}" if match["anchor"] else match[0]

    return re.sub(_MDX_CODE, as_markdown, body, flags=re.M)


def with_fence_closed(body: str) -> str:
    """A last code block may be left open, and would swallow whatever is added after it."""
    for match in re.finditer(_FENCED, body, re.M):
        if match["unclosed"] is not None:
            indent = match[0][: match.start("fence") - match.start()]
            return f"{body.rstrip()}\n{indent}{match['fence']}\n"
    return body


def fenced(text: str, language: str = "text") -> str:
    """A code block that no content can close early."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"
