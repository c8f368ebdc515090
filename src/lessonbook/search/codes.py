"""Tools name their own pages, by a code or a link. Here both sides get one spelling."""

import re
from collections.abc import Iterable, Iterator

from lessonbook.records.model import Record
from lessonbook.search.analysis import file_name

_NAME = r"[A-Za-z][\w-]{1,60}+"
_CODE = r"(?<![\w./-])[A-Z]{1,8}-?\d{3,5}(?![\w/-]|\.\w)"  # E0502, TS2307, ORA-00942
_LABEL = rf"(?:@?[\w-]{{1,40}}+(?:/|::)){{0,2}}(?:-W)?({_NAME})"  # a plug-in's name may go before
# Where any word is a name. Elsewhere `[index]` is a subscript, and `[docker]` a log's prefix.
_IN_BRACKETS = (
    rf"(?<!\S)\[(?:\w+=)?{_LABEL}(?:\]|, .*\])$",
    rf"(?i:error|warning) ?\[{_LABEL}\]",
)
# Where a word of several parts is one: in a last column or aside, or after `code:` or `rule:`.
_SET_APART = (
    rf"(?:^|\s\s|\t){_LABEL}$",
    rf"(?<!\S)\({_LABEL}\)$",
    rf"(?<!\S)\[{_LABEL}\]",
    rf"""\b(?i:code|rule)["']?[:=] ?["']?{_LABEL}""",
)
_LINK = r"https?://[^\s/]++(/[^\s<>'\"`)\]]*+)"
# A link that stands in a sentence without these is the address that failed, not a page on it.
_POINTS_TO_HELP = r"(?i)\b(?:see|visit|more|further|help|doc(?:s|umentation)|details?|info\w*)\b"
_MOST_NAMES = 20


def names_of(record: Record) -> set[str]:
    """A page goes by its file's name, and by a code that is, opens or closes its title."""
    title = record.title.strip("`")
    in_title = re.findall(rf"^({_NAME})$|^({_CODE})|\[({_NAME})\]$|\(({_CODE})\)$", title)
    names = [file_name(record), *map("".join, in_title)] if record.path else []
    return {_spelled(name) for name in names if re.fullmatch(_NAME, name)}


def names_in(lines: Iterable[str]) -> list[str]:
    """The names that an output sets apart from its message."""
    found = dict.fromkeys(_spelled(name) for line in lines for name in _names_in_line(line))
    return list(found)[:_MOST_NAMES]


def _names_in_line(line: str) -> Iterator[str]:
    yield from re.findall(_CODE, line)
    if "[" in line:
        yield from (name for form in _IN_BRACKETS for name in re.findall(form, line))
    apart = (name for form in _SET_APART for name in re.findall(form, line))
    yield from (name for name in apart if re.search("[a-zA-Z][-_][a-zA-Z]|[a-z][A-Z]", name))
    if "://" in line:
        words = re.sub(_LINK, "", line)
        if not re.search(r"\w", words) or re.search(_POINTS_TO_HELP, words):
            yield from filter(None, map(_link_ending, re.findall(_LINK, line)))


def _link_ending(path: str) -> str:
    path, _, anchor = path.rstrip(".,;:").partition("#")
    last = path.partition("?")[0].rstrip("/").rpartition("/")[2]
    name = anchor or re.sub(r"\.(?:html?|md)$", "", last)
    return name if re.fullmatch(_NAME, name) else ""


def _spelled(name: str) -> str:
    return re.sub("[-_]", "", name).casefold()
