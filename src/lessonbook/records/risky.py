"""The commands in a record's Markdown: those that a reviewer should look at, and those to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from lessonbook.records.risky_lines import commands_in_prose, reasons

_SHELL_FENCES = ("", "sh", "bash", "shell", "console")


@dataclass(frozen=True)
class Risk:
    line: int  # from 1
    command: str
    why: str


def risky_commands(markdown: str) -> list[Risk]:
    """Known dangerous commands in code and in prose. Finding none proves nothing."""
    found: dict[tuple[int, str], Risk] = {}
    for line, text in _code_lines(markdown):
        for why in reasons(text):
            found.setdefault((line, why), Risk(line, text, why))
    return list(found.values())


def code_blocks(markdown: str) -> list[str]:
    """The shell scripts in fenced blocks. Of a transcript, only what follows a `$ ` prompt."""
    scripts = []
    for token in _tokens(markdown):
        language = token.info.strip().partition(" ")[0].lower()
        script = token.content if token.type == "fence" and language in _SHELL_FENCES else ""
        if language == "console" or script.lstrip().startswith("$ "):
            script = "\n".join(re.findall(r"^[ \t]*+\$ ((?:.*\\\n)*+.*)", script, re.MULTILINE))
        if script.strip():
            scripts.append(script.strip("\n"))
    return scripts


def _tokens(markdown: str) -> list[Token]:
    # With HTML on, code inside a `<details>` would be passed over.
    return MarkdownIt("commonmark", {"html": False}).parse(markdown.removeprefix("\ufeff"))


def _code_lines(markdown: str) -> Iterator[tuple[int, str]]:
    """Each inline span, and each line of a block together with its continuation lines."""
    for token in _tokens(markdown):
        line = token.map[0] + 1 if token.map else 1
        if token.type in ("fence", "code_block"):
            line += 1 if token.type == "fence" else 0
            for text in re.split(r"(?<![\\|])\n", token.content):
                yield line, text.strip().removeprefix("$ ")
                line += text.count("\n") + 1
        for child in token.children or ():
            if child.type in ("softbreak", "hardbreak"):
                line += 1
            elif child.type == "code_inline":
                yield line, child.content.removeprefix("$ ")
            elif child.type == "text":
                yield from ((line, text) for text in commands_in_prose(child.content))
