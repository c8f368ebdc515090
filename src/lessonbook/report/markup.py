"""A lesson's Markdown as HTML or in short, for the site and the report.

Whatever the text holds, the HTML runs nothing and loads nothing.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote, unquote

import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from lessonbook.records.layout import identify
from lessonbook.records.markdown import new_anchor, plain_title
from lessonbook.records.model import Record
from lessonbook.text import composed, line_at

_LONGEST_HIGHLIGHTED = 10_000  # characters; some lexers are very slow on long input
_SESSION_LANGUAGES = r"console|terminal|\w+-?session"
_SHELL_LANGUAGES = rf"{_SESSION_LANGUAGES}|(?:ba|z|fi|pw)?sh|(?:power)?shell|te?xt|py(?:thon|con)?|"
_USER_AT_HOST = r"\[?[\w.-]+@[A-Za-z][\w.-]*(?:[: ][^\s$#]+)?"
_PROMPT = rf"(?:\(\S+\) ?)?(?:\$|PS(?: [^>\n]*)?>|(?:{_USER_AT_HOST}|\w*sh-[\d.]+)(?: ?\$|#| %)) "
_INERT = r"""(?ms)<<-? ?['"\\]?(\w+)\b.*?^\t*\1$|\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
_OPENS = r"(?m)[({]|(?:^|[;&|]|\bdo |\bthen ) *(?:for|while|until|if|case) "
_CLOSES = r"(?m)[)}]|(?:^|;)\s*(?:done|fi|esac)\b"
_GOES_ON = r"""['"]|(?<!<)<<(?!<)|(?:[\\|]|&&)\s*\Z"""
_MOST_LINES = 200  # of one command
_FORMATTER = HtmlFormatter(nowrap=True)
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`) ?(.+?) ?(?<!`)\1(?!`)")
_SENTENCE_END = re.compile(r"(?<!\b[a-z]\.[a-z])[.!?][)\"”]?(?= [^a-z])|[。！？]")  # not after e.g.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
_GIST_WIDTH = 280
_LONGEST_OPENING = 1000  # a gist's first sentence or block may be this long
_GIST_READS = 1500  # characters, which is more than it ever keeps
_ON_THE_WEB = re.compile(r"(?i)https?://|mailto:")
_BARE_ADDRESS = re.compile(r"\b(https?://(?:[!#-'*-;=?-~]|\([\w%.-]*\))+(?<![.,;:!?'\]]))")
_NOT_RELATIVE = re.compile(r"(?i)[a-z][a-z0-9+.-]*:|//")
_GIVEN_ID = re.compile(r"\s*\{ ?:? ?#([\w.:-]+) ?\}$")


class LessonRenderer:
    """Renders lessons that link to each other. A link without an address becomes its text."""

    def __init__(self, root: Path, files: list[tuple[Record, str]], files_url: str | None) -> None:
        self._root, self._files_url = root, files_url
        self._pages = {composed(lesson.id): file for lesson, file in files}
        self._pages |= {composed(self.path_of(lesson)): file for lesson, file in files}

    def path_of(self, lesson: Record) -> str:
        return Path(lesson.path).relative_to(self._root).as_posix()

    def source_url(self, path: str) -> str | None:
        return f"{self._files_url}/{quote(path)}" if self._files_url else None

    def html(self, lesson: Record, topics: Sequence[Record]) -> Markup:
        """The text below its title."""
        tokens = _MARKDOWN.parse(lesson.body)
        _name_headings(tokens)
        _anchor_topics(tokens, lesson, topics)
        if tokens and tokens[0].tag == "h1" and plain_title(tokens[1].content) == lesson.title:
            tokens[:3] = [_anchor(str(tokens[0].attrGet("id")))]
        headings = [token for token in tokens if token.type.startswith("heading_")]
        shift = 2 - min((int(token.tag[1]) for token in headings), default=0)
        for token in headings:
            token.tag = f"h{min(int(token.tag[1]) + shift, 6)}"
        for token in tokens:
            token.children = list(self._inline(lesson, token.children or ()))
            if token.type in ("fence", "code_block"):
                language = re.split(r"[\s,{]", token.info.strip().lower())[0]
                token.type, token.content = "html_block", code_block(token.content, language)
            if alignment := token.attrs.pop("style", None):  # the policy allows no inline style
                token.attrSet("class", str(alignment).rpartition(":")[2])
        return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))

    def _inline(self, lesson: Record, tokens: Sequence[Token]) -> Iterator[Token]:
        """The tokens with safe links. An image becomes a link to it."""
        closing = ""
        for token in tokens:
            if token.type == "link_open":
                opening, closing = self._link(lesson, str(token.attrGet("href")))
                yield _html(opening)
            elif token.type == "link_close":
                yield _html(closing)
                closing = ""
            elif token.type == "image":
                start, end = ("", "") if closing else self._link(lesson, str(token.attrGet("src")))
                label = f"image: {token.content}".rstrip(": ")
                yield _html(f"{start}[{escape(label)}]{end}")
            elif token.type == "code_inline" and token.content.startswith("$ "):
                yield _html(f"<code>{_prompted('$ ', token.content[2:])}</code>")
            elif token.type == "text" and not closing:
                for place, text in enumerate(_BARE_ADDRESS.split(token.content)):
                    start, end = self._link(lesson, text) if place % 2 else ("", "")
                    yield _html(start + escape(text) + end)
            else:
                yield token

    def _link(self, origin: Record, link: str) -> tuple[str, str]:
        """Its two tags. A relative link gives a path, with or without `.md`, or a lesson's id."""
        if _ON_THE_WEB.match(link):
            return f'<a href="{escape(link)}" rel="nofollow noreferrer">', "</a>"
        if _NOT_RELATIVE.match(link):
            return "", ""
        written, mark, anchor = link.partition("#")
        written, own = composed(unquote(written.partition("?")[0])), self.path_of(origin)
        path = posixpath.normpath(posixpath.join(posixpath.dirname(own), written)).lstrip("/")
        names = map(composed, (path, f"{path}.md", written) if written else (own,))
        page = next((self._pages[name] for name in names if name in self._pages), None)
        address = f"../{page}" if page else self.source_url(path)
        if not page and (path.startswith(".") or (identify(path) or ("",))[0] == "lesson"):
            address = None  # a place outside the corpus, or a lesson that is not published
        return (f'<a href="{escape(address + mark + anchor)}">', "</a>") if address else ("", "")


def _name_headings(tokens: Sequence[Token]) -> None:
    """Give headings the anchors that GitHub and topics have, so that links to either work."""
    used = Counter[str]()
    for token, inline in pairwise(tokens):
        if token.type == "heading_open":
            name = ""
            if inline.children and (given := _GIVEN_ID.search(inline.children[-1].content)):
                name, inline.children[-1].content = given[1], given.string[: given.start()]
            token.attrSet("id", new_anchor(used, inline.content, name))


def _anchor_topics(tokens: list[Token], page: Record, topics: Sequence[Record]) -> None:
    """Add anchors for the topics that begin at a line in bold or a question, not a heading."""
    named, offset = {token.attrGet("id") for token in tokens}, 0
    for topic in topics:
        start = page.body.find(topic.body, offset)
        if start < 0 or topic.anchor == "top":
            continue
        offset = start
        if topic.anchor not in named:
            line = line_at(page.body, len(page.body[:start].rstrip())) - 1
            blocks = (n for n, t in enumerate(tokens) if t.map and not t.level and t.map[1] > line)
            tokens.insert(next(blocks, len(tokens)), _anchor(topic.anchor))


def _anchor(name: str) -> Token:
    return _html(f'<span id="{escape(name)}"></span>')


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)


def code_block(code: str, language: str) -> str:
    """HTML with exactly the code's text. A session's commands are marked, to be copied alone."""
    code = code.removesuffix("\n")
    inner = "".join(_session(code, language)) or _highlighted(code, language)
    return f'<div class="code"><pre><code>{inner}</code></pre></div>\n'


def _session(code: str, language: str) -> Iterator[str]:
    """The lines of a block that opens with a prompt, as commands and output."""
    # Output and comments begin with these signs too, so they count only as the first prompt.
    signs = "% |>>> " + ("|# (?=[a-z./])" if re.fullmatch(_SESSION_LANGUAGES, language) else "")
    first = re.match(rf"(?:(?: *#.*)?\n)*( *)(?:{_PROMPT}|({signs}))", code)
    if not (first and re.fullmatch(_SHELL_LANGUAGES, language)):
        return
    indent, lines, at = first[1], code.splitlines(keepends=True), 0
    while at < len(lines):
        prompt = re.match(f"{indent}(?:{first[2] or _PROMPT})", lines[at])
        if not prompt or (at and lines[at - 1].lstrip().startswith("yarn run v")):  # its own echo
            parts = [("", lines[at])]
            yield f'<span class="output">{escape(lines[at])}</span>'
        else:
            parts = _command(prompt[0], lines[at : at + _MOST_LINES], indent)
            shown = "".join(_prompted(*part) for part in parts)
            command = shown.removesuffix("\n")
            yield f'<span class="command">{command}</span>{shown.removeprefix(command)}'
        at += len(parts)


def _command(prompt: str, lines: Sequence[str], indent: str) -> list[tuple[str, str]]:
    """The prompt and text of each line that the shell would read as part of the first."""
    parts = [(prompt, lines[0].removeprefix(prompt))]
    for line in [*lines[1:], ""]:
        more = re.match(rf"(?:{indent})?(>>?(?: |$)|\.\.\.(?: |$))?", line)
        typed = "".join(text for _, text in parts).removesuffix("\n")
        if prompt.lstrip().startswith("PS"):  # PowerShell escapes with a backtick
            typed = typed.replace("\\", "/").replace("`", "\\")
        bare = re.sub(_INERT, "", typed)
        is_open = len(re.findall(_OPENS, bare)) > len(re.findall(_CLOSES, bare))
        goes_on = is_open or re.search(_GOES_ON, bare)
        if not more or not (more[0].strip() == "..." if ">>>" in prompt else goes_on):
            return parts
        parts.append((more[0], line[more.end() :]))
    return parts[:1]  # it never ends, so the rest is output


def _prompted(prompt: str, text: str) -> str:
    return f'<span class="prompt">{escape(prompt)}</span>{escape(text)}'


def _highlighted(code: str, language: str) -> str:
    lexer = _lexer(language) if language and len(code) <= _LONGEST_HIGHLIGHTED else None
    tokens = list(lexer.get_tokens(f"{code}\n")) if lexer else []
    if "".join(text for _, text in tokens) != f"{code}\n":  # a few lexers drop or add text
        return escape(code)
    return pygments.format(tokens, _FORMATTER).removesuffix("\n")


@lru_cache(maxsize=200)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def inline_code(text: str) -> Markup:
    """A title or another line of plain text, in which only backticks mean something."""
    return Markup(_CODE_SPAN.sub(r"<code>\2</code>", escape(text)))


def code_span(code: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", code)), default=0) + 1)
    return f"{ticks} {code} {ticks}" if "`" in code else f"`{code}`"


def summary(markdown: str) -> Markup:
    """The gist, with no markup but code."""
    parts = _MARKDOWN.parseInline(gist(markdown))[0].children or ()
    plain = (code_span(p.content) if p.type == "code_inline" else p.content for p in parts)
    return inline_code("".join(plain))


def gist(text: str) -> str:
    """The start as one line of Markdown, which never ends inside a sentence or a command."""
    kept: list[str] = []
    units, is_cut = _units(text[:_GIST_READS]), len(text) > _GIST_READS
    for unit in units[:-1] if is_cut else units:
        if len(" ".join([*kept, unit])) > (_GIST_WIDTH if kept else _LONGEST_OPENING):
            return " ".join([*kept, "…"])
        kept.append(unit)
    return " ".join([*kept, "…"] if is_cut else kept)


def _units(text: str) -> list[str]:
    """The sentences and blocks of code. One that ends in a colon is joined with the next."""
    parts: list[str] = []
    for token in _BLOCKS.parse(text):
        if token.type == "inline":
            line = " ".join(token.content.split())
            without_code = _CODE_SPAN.sub(lambda span: "`" * len(span[0]), line)
            ends = [0, *(end.end() for end in _SENTENCE_END.finditer(without_code)), len(line)]
            parts += filter(None, (line[start:end].strip() for start, end in pairwise(ends)))
        elif lines := [line.strip() for line in token.content.splitlines() if line.strip()]:
            parts.append(" ".join(map(code_span, lines)))
    return re.sub("(?<=[:：])\n", " ", "\n".join(parts)).splitlines()
