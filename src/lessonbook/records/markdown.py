"""Reading Markdown: its blocks, its HTML elements, and the text that a rendered page hides.

Searches and hooks import this module, so the parsers are loaded only when a text needs them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Span = tuple[int, int]

# Tags are found one by one. Given a whole page, the HTML parser would take the `<b` of `a <b` for
# a tag, and pass over a comment that follows it.
_TAG = (
    r"<(?=(?P<closes>/?)(?P<name>[A-Za-z][\w-]*+)(?=[\s/>])"
    r"""(?P<rest>(?:[^<>=]++|=\s*+"[^"]*+"|=\s*+'[^']*+'|=){0,200}+>))"""
)
_WITHOUT_CONTENT = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta")
_LINK_AS_COMMENT = r"(?m)^ {0,3}\[[^\]\n]{0,99}+\]:[ \t]*+(?:#|<>)[ \t]++[^\n]++"
# Those of Obsidian, Liquid, Hugo and Jinja. None runs past its kind's next opening.
_COMMENTS = (
    r"(?s:(?<![\w%])%%(?:(?!%%).)++%%(?!\w)"
    r"|\{%-? *comment *-?%\}(?:(?!\{%-? *(?:end)?comment).)*+\{%-? *endcomment *-?%\}"
    r"|\{\{-? */\*(?:(?!/\*|\*/).)*+\*/ *-?\}\}|\{#\s(?:(?!\{#|#\}).)*+#\})"
)
_MDX = (
    r"(?m)\{/\* ?#(?P<anchor>[\w-]++) ?\*/\}|\{/\*(?s:.*?)(?:\*/\}|\Z)"
    r"""|^import [\w\s{},*]{0,400}['"][^\n]*+"""
    r"|^export (?:const|default|function) [^\n]*+(?:\n[^\n]++)*+"
)


class Block(NamedTuple):
    """The whole lines of a fence, a heading, a paragraph or a comment."""

    start: int
    end: int
    token: "Token"
    content: str  # without the marks of its kind, and of the lists and quotes around it


class Element:
    def __init__(self, name: str, tag: str, start: int, end: int) -> None:
        self.name, self.tag, self.start, self.end = name, tag, start, end
        self.content = (0, 0)  # known once the element is closed

    @property
    def attributes(self) -> dict[str, str]:
        from html.parser import HTMLParser

        found: dict[str, str] = {}
        parser: Any = HTMLParser()
        # Of two attributes with one name, a browser takes the first.
        parser.handle_starttag = lambda _, pairs: found.update((k, v or "") for k, v in pairs[::-1])
        parser.feed(self.tag)
        return found

    @property
    def is_hidden(self) -> bool:
        attributes = self.attributes if re.search("(?i)hidden|style", self.tag) else {}
        style = "".join(attributes.get("style", "").lower().split())
        return "hidden" in attributes or "display:none" in style


@lru_cache(maxsize=1)  # a page is asked for its hidden text, and then for its headings
def blocks(text: str) -> Sequence[Block]:
    """The blocks that hold text, in order, also those inside lists and quotes."""
    parser, tokens = _parser(), list["Token"]()
    # A heading that was pasted or typed in Chinese may have another kind of space after its marks.
    spaced = text.replace("#\xa0", "# ").replace("#\u3000", "# ")
    parser.block.parse(spaced, parser, {}, tokens)
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    found = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.map and token.type in ("fence", "heading_open", "paragraph_open", "html_block"):
            content = following.content if following and token.nesting else token.content
            first, last = token.map
            found.append(Block(starts[first], starts[last] - 1, token, content))
    return found


@cache
def _parser() -> "MarkdownIt":
    """CommonMark, except that indented text and the lines after a tag are Markdown too.

    MDX and many sites read them so, and their pages indent fences inside components.
    """
    from markdown_it import MarkdownIt, rules_block, rules_inline

    def comment(state: rules_block.StateBlock, line: int, last: int, silent: bool) -> bool:
        is_comment = state.src.startswith("<!--", state.bMarks[line] + state.tShift[line])
        return is_comment and rules_block.html_block(state, line, last, silent)

    def code_span(state: rules_inline.StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        is_match = rules_inline.backtick(state, silent)
        if len(state.tokens) > count:  # inline tokens do not say where they stand
            state.tokens[-1].meta["span"] = start, state.pos
        return is_match

    parser = MarkdownIt("commonmark").disable(["code", "reference"])
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph", "blockquote"]})
    parser.inline.ruler.at("backticks", code_span)
    parser.inline.ruler.enableOnly(["text", "escape", "backticks", "html_inline"])
    return parser


def without_code(text: str) -> str:
    """The text with fences and code spans blanked out, so that every offset stays the same."""
    if "`" not in text and "~~~" not in text:
        return text
    code: list[Span] = []
    for start, end, token, content in blocks(text):
        if token.type == "fence":
            code.append((start, end))
        elif token.type != "html_block" and "`" in content and re.search("[<{%]", content):
            inline = _parser().inline.parse(text[start:end], _parser(), {}, [])
            spans = (each.meta["span"] for each in inline if each.type == "code_inline")
            code += [(start + first, start + last) for first, last in spans]
    return replaced(text, {(start, end): "\0" * (end - start) for start, end in code})


def elements(prose: str) -> list[Element]:
    """The HTML elements of a text without code. One that is never closed runs to the end."""
    found: list[Element] = []
    unclosed = defaultdict[str, list[Element]](list)
    for match in re.finditer(_TAG, prose):
        name, start, end = match["name"].lower(), match.start(), match.end("rest")
        if not match["closes"]:
            is_empty = name in _WITHOUT_CONTENT or match["rest"].endswith("/>")
            found.append(Element(name, prose[start:end], start, end if is_empty else len(prose)))
            if not is_empty or match["name"].islower():  # only a component can close itself
                unclosed[name].append(found[-1])
        elif unclosed[name]:
            element = unclosed[name].pop()
            element.content, element.end = (element.start + len(element.tag), start), end
    return found


def unrendered(text: str) -> list[Span]:
    """Where comments and hidden elements stand outside code."""
    if "<" not in text and "]:" not in text:
        return []
    # The first look ignores code. It nearly always finds nothing, and then nothing is parsed.
    return list(_hidden(text, without_code(text))) if any(_hidden(text, text)) else []


def _hidden(text: str, prose: str) -> Iterator[Span]:
    spans = [match.span() for match in re.finditer("<!--", prose)]
    if "]:" in prose:
        spans += [match.span() for match in re.finditer(_LINK_AS_COMMENT, prose)]
    if "<" in prose and any(word in prose.lower() for word in ("hidden", "style")):
        spans += [(each.start, each.end) for each in elements(prose) if each.is_hidden]
    reach = 0
    for start, end in sorted(spans):
        if start < reach:
            continue
        if text[start:end] == "<!--":  # backticks in a comment are not code, and hide no `-->`
            closing = text.find("-->", end)
            end = len(text) if closing < 0 else closing + len("-->")
        reach = end
        yield start, end


def without_unrendered(text: str) -> str:
    return replaced(text, dict.fromkeys(unrendered(text), ""))


def with_plain_comments(text: str, is_mdx: bool) -> str:
    """Other tools' comments, and MDX's imports and exports, become HTML comments."""
    changes, pattern = {}, f"{_MDX}|{_COMMENTS}" if is_mdx else _COMMENTS
    for match in re.finditer(pattern, without_code(text) if re.search(pattern, text) else ""):
        code = text[match.start() : match.end()].replace("-->", "-- >")
        changes[match.span()] = f"{{#{match['anchor']}}}" if match.lastgroup else f"<!-- {code} -->"
    return replaced(text, changes)


def replaced(text: str, changes: dict[Span, str]) -> str:
    """The text with each span replaced. The spans are in order, and do not overlap."""
    pieces, position = [], 0
    for (start, end), new in changes.items():
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def plain_title(heading: str) -> str:
    """A heading as it is read, without its links, tags, bold type and id. Code stays code."""
    markup = (
        r"(`[^`]*`)|\[([^\]]+)\]\([^)]*\)|\\(\W)|\\?\{ ?:? ?#[\w.:-]+ ?\}|\*\*"
        r"|</?(?:a|b|i|em|strong|code|span|h\d|br|img|sup|Badge)\b[^<>]*>"
    )
    return " ".join(re.sub(markup, lambda m: m[1] or m[2] or m[3] or "", heading[:1000]).split())


def new_anchor(used: Counter[str], title: str, given: str = "") -> str:
    """The id that the author gave it, or else the one that GitHub would. It is added to `used`."""
    words = re.sub(r"[^\w -]", "", plain_title(title).lower()).replace(" ", "-")
    anchor = name = given or words or "topic"
    while anchor in used:
        anchor = f"{name}-{used[name]}"
        used[name] += 1
    used[anchor] = 1
    return anchor


def with_fence_closed(text: str) -> str:
    """The text with its last code block closed, if that would swallow a paragraph after it."""
    found = blocks(f"{text}\n\nMore")
    is_open = found and found[-1].token.type == "fence"
    return f"{text.rstrip()}\n{found[-1].token.markup}" if is_open else text


def fenced(text: str, language: str = "text") -> str:
    """A code block that no content can close early."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, text.strip("\n"), fence])
