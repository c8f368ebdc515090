"""A block of code as HTML. Its text is exactly what the lesson has, so that it can be copied."""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from html import escape

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_LONGEST_HIGHLIGHTED = 10_000  # characters; some lexers are very slow on long input
_SESSION_LANGUAGES = ("", "console", "shell-session", "terminal", "sh", "bash", "shell", "text")
_PROMPTED = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)")
_OPENS_WITH_PROMPT = re.compile(r"(?:(?:#.*)?\n)*\$ ")
_GOES_ON = re.compile(r"<<|(?:[|&({]|\b(?:do|then|in))\s*$")
_FORMATTER = HtmlFormatter(nowrap=True)


def code_block(code: str, language: str) -> str:
    """In a terminal session, the commands are marked, and only they are copied."""
    code = code.removesuffix("\n")
    if language in _SESSION_LANGUAGES and _is_session(code):
        inner = "".join(_session(code))
    else:
        inner = _highlighted(code, language)
    return f'<div class="code"><pre tabindex="0"><code>{inner}</code></pre></div>\n'


def _is_session(code: str) -> bool:
    """Where a command runs on over several lines, its end cannot be told from its output."""
    commands = _PROMPTED.findall(code)
    try:
        for command in commands:
            shlex.split(command, comments=True)
    except ValueError:
        return False
    return bool(_OPENS_WITH_PROMPT.match(code)) and not any(map(_GOES_ON.search, commands))


def _session(code: str) -> Iterator[str]:
    for number, part in enumerate(_PROMPTED.split(code)):
        if number % 2:
            yield '<span class="prompt">$ </span>'
            yield f'<span class="command">{_highlighted(part, "sh")}</span>'
        elif part:
            yield f'<span class="output">{escape(part)}</span>'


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
