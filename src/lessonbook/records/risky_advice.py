"""The risky commands in a hit. Loading a Markdown parser would slow every search."""

import re
from collections.abc import Iterator, Sequence

from lessonbook.records.risky_lines import commands_in_prose, reasons

_MOST_READ = 20_000
_CODE_SPAN = r"(?<!`)(`++)(.+?)(?<!`)\1(?!`)"


def risks_in(*texts: str) -> tuple[str, ...]:
    """What the risky commands in this Markdown do. Finding none proves nothing."""
    commands = dict.fromkeys(each for text in texts for each in _commands(text[:_MOST_READ]))
    return tuple(dict.fromkeys(why for command in commands for why in reasons(command)))


def risk_warning(risks: Sequence[str]) -> str:
    return f"Holds a risky command: {'; '.join(risks)}." if risks else ""


def _commands(markdown: str) -> Iterator[str]:
    fence = ""
    for line in re.split(r"(?<![\\|])\n", markdown):
        text = line.lstrip(" \t>").removeprefix("$ ")
        marks = re.match("`{3,}+(?!.*`)|~{3,}", text)
        if marks and marks[0].startswith(fence):
            fence = "" if fence else marks[0]
        elif fence:
            yield text
        else:
            if line.startswith(("    ", "\t")) or "\n" not in markdown:  # a block, or a bare fix
                yield text
            yield from (span.strip().removeprefix("$ ") for _, span in re.findall(_CODE_SPAN, text))
            yield from commands_in_prose(re.sub(_CODE_SPAN, "", text))
