"""A tool's message has fixed words, and values that differ from one failure to the next."""

import re
from collections.abc import Iterator

from lessonbook.failures import role
from lessonbook.records.model import Record

# These are compiled on first use, which a hook after a success never reaches.
_QUOTED = r"""(?<!\w)(?:"[^"\n]{0,80}"|['`‘][^\s'`’]{0,80}['`’])(?!\w)"""
_SETTING = r"(?<![\w-])([\w-]+)=\S+"
_VALUE = (
    f"{_QUOTED}|{_SETTING}"
    r"|%\w+%|%[sdr]\b|\{[\w.]*\}|<[\w .-]{1,30}>"  # a template's placeholder
    r"|(?<!\S)\S*(?:[/\\]|\.\w{1,6}[:(]\d)\S*"  # a path, or a place in a file
    r"|(?<![\w.])(?:\d+(?:[.:-]\d+)+|\d{1,2}|\d{4,})\b"  # a number, unless it may be a status
)
_PHRASE_AS_CODE = r"`([^`]{1,200})`"
_CODE_AND_LABEL = r"^.*?(?<!\S)(?:#|//)>? |\[[\w-]+\]$"  # around a message in an example
_MOST_MESSAGES = 16
_LONGEST_MESSAGE = 300
_MOST_CHARACTERS = 20_000


def without_values(line: str) -> str:
    return re.sub(_VALUE, " ", line)


def names_given(line: str) -> set[str]:
    """The values that say what failed: quoted names, and the names of options and settings."""
    options = re.findall(r"(?<!\S)--?\w[\w-]*", line)
    return {*re.findall(_QUOTED, line), *re.findall(_SETTING, line), *options}


def messages_of(record: Record) -> list[str]:
    """The fixed words of its `errors`, and of the messages that its text shows."""
    shown = dict.fromkeys((*record.errors, *_shown_in(record.body[:_MOST_CHARACTERS])))
    return [without_values(each[:_LONGEST_MESSAGE]) for each in list(shown)[:_MOST_MESSAGES]]


def _shown_in(body: str) -> Iterator[str]:
    """Quotations, the errors in code blocks, and phrases that are set as code."""
    fenced = False
    for line in body.split("\n"):
        bare = line.strip()[:_LONGEST_MESSAGE]
        if bare.startswith(("```", "~~~")):
            fenced = not fenced
        elif bare.startswith(">"):
            yield bare
        elif fenced or line.startswith("   "):
            if role(bare) == "error":
                yield re.sub(_CODE_AND_LABEL, "", bare)
        elif "`" in line:
            yield from (each for each in re.findall(_PHRASE_AS_CODE, line) if each.count(" ") > 1)
