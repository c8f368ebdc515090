"""An output as lines, each with a score for how much it reads like the cause of a failure.

The score is the sum of the fitted weights of a line's signals. A hook runs this after every piped
command, so it imports little.
"""

import json
import os
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

# A score is the logarithm of the odds that a line names a cause.
LIKELY = -1.5  # it reads as an error
ORDINARY = -3.5  # below this it is progress, a stack frame or quoted source code
_CERTAIN = 1.0
_FAILED_TEST = -1.0
_LONGEST_LINE = 1000
_MOST_LINES = 4000
_NO_DIGITS = str.maketrans("", "", "0123456789")
_ONLY_WORDS = dict.fromkeys((code for code in range(128) if not chr(code).isalpha()), " ")
_ONLY_WORDS |= dict.fromkeys(map(ord, "‘’“”«»„…：，。、（）"), " ")
_ALARMING = 0.6  # the least weight of a word that tells of an error
_UNMISTAKABLE = 2.0
_EXCEPTION_SHAPES = frozenset({"first a.A:", "first AaA:"})
# A numbered excerpt, a statement or a call, perhaps in a diff. It may quote the error's very words.
_SOURCE_CODE = (
    r"""[\s>+-]*(?:\d+ +[|│] |(?:raise|throw|return|assert|except) """
    r"""|[\w.]+\(f?["'`].*(?:\);?| \{)$)"""
)
_RED = r"\x1b\[(?:\d+;)*[39]1(?:;\d+)*m"
_MOST_WORDS = 32
_OPENING, _CLOSING = "([{<*_'\"`‘“«„", ")]}>*_'\"`’”»,.;:!?"
_QUOTES = "'\"`‘“«„"
_FIRST_IDEOGRAPHIC = "\u2e80"
_FAILED_MARKS = frozenset({"FAIL", "FAILED", "(fail)", "[FAIL]", "[FAILED]", "✗", "✘", "✕", "×"})
_LENGTHS = (0, 1, 2, 3, 3, 5, 5, 5, 8, 8, 8, 8, 8, 8, 14)
# Runners put a time, a task's name or a step's number before each line that they pass on.
_RUNNER = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d[\d:.,+]+Z? "
    r"| ?\[(?!Errno)[^\]\n]{1,40}\]:? "
    r"|#\d+ |\d+\.\d\d+ "
    r"|[a-z@][\w@/.-]*:[a-z][\w:-]*: "
    r"|[a-z][\w.-]* +\| "
    r"|[a-z][\w.-]*/[\w./-]+ [a-z][\w:-]*: (?=\S+ )"
    r"|[│┃] |remote: |npm (?:error|ERR!) )*"
)


class Line(NamedTuple):
    text: str  # with its indentation, and without colour codes
    signals: list[str]
    score: float
    times: int = 1  # how often it was printed, perhaps with other numbers
    is_red: bool = False


@cache
def _stored_weights() -> dict[str, list[tuple[float, str]]]:
    """The file lists each model's signals by weight, as numbers are slow to read."""
    path = os.path.join(os.path.dirname(__file__), "weights.json")  # noqa: PTH118, PTH120
    with open(path, encoding="utf-8") as file:  # noqa: PTH123 (pathlib is slow to load)
        return dict(json.load(file))


@cache
def weights(model: str) -> dict[str, float]:
    groups = _stored_weights()[model]
    return {name: weight for weight, names in groups for name in names.split("\t")}


def weigh(signals: Iterable[str], model: str) -> float:
    return sum(filter(None, map(weights(model).get, signals)))


def both_ends(lines: list[str], most: int) -> list[str]:
    """Output starts with its context and ends with its error."""
    return lines if len(lines) <= most else lines[: most // 4] + lines[most // 4 - most :]


def distinct_lines(output: str) -> list[str]:
    """Each line once, without colour codes. One that is very long comes in pieces."""
    pieces = (piece for line in output.splitlines() for piece in _pieces(line))
    return list(dict.fromkeys(piece.strip() for piece in pieces))


def word_pairs(text: str) -> list[str]:
    """Each word and each pair of neighbouring words, which is how lessons' errors are looked up."""
    words = text.lower().translate(_ONLY_WORDS).split()
    return [*words, *map(" ".join, pairwise(words))]


@cache
def alarming_words() -> frozenset[str]:
    fitted = weights("cause").items()
    return frozenset(word for word, weight in fitted if weight >= _ALARMING and word.isalpha())


def read_lines(output: str) -> list[Line]:
    """In their order. Of lines that differ only in numbers, the first stands for all."""
    printings: dict[str, list[str]] = {}
    red = set()
    for printed in output.splitlines():
        for piece in _pieces(printed):
            pattern = piece.lstrip().translate(_NO_DIGITS)
            printings.setdefault(pattern, []).append(piece)
            if "\x1b" in printed and re.search(_RED, printed):
                red.add(pattern)
    patterns = list(printings)
    if len(patterns) > _MOST_LINES:  # scoring all of a huge log would take too long
        ends, alarming = set(both_ends(patterns, _MOST_LINES // 2)), alarming_words()
        patterns = [p for p in patterns if p in ends or not alarming.isdisjoint(word_pairs(p))]
        patterns = both_ends(patterns, _MOST_LINES)
    texts = [printings[pattern][0] for pattern in patterns]
    return [
        line._replace(times=len(printings[pattern]), is_red=pattern in red)
        for pattern, line in zip(patterns, scored(texts), strict=True)
    ]


def scored(texts: list[str]) -> list[Line]:
    """A line is scored by its own signals, and by the outlines of its two neighbours."""
    read = [line_signals(text) for text in texts]
    lines = []
    for at, (signals, _) in enumerate(read):
        if at:
            signals += [f"after {each}" for each in read[at - 1][1]]
        if at + 1 < len(read):
            signals += [f"before {each}" for each in read[at + 1][1]]
        lines.append(with_score(Line(texts[at], signals, 0), weigh(signals, "cause")))
    return lines


def with_score(line: Line, score: float) -> Line:
    if names_failed_test(line.text):  # its name may be all that is left of the failure
        score = max(score, _FAILED_TEST)
    is_code = score >= ORDINARY and is_source_code(line.text)
    return line._replace(score=ORDINARY - 1 if is_code else score)


def shows_failure(text: str, score: float) -> bool:
    """Whether the line is enough to call a command failed, although its exit code was lost."""
    return score > _CERTAIN or (score >= _FAILED_TEST and names_failed_test(text))


def is_source_code(text: str) -> bool:
    return bool(re.match(_SOURCE_CODE, text))


@lru_cache(1024)
def reads_as_error(text: str) -> bool:
    """Whether a line is an error by itself. Any sentence scores fairly well, so it takes a word."""
    (line,) = scored([text])
    is_alarming = not (alarming_words() | _EXCEPTION_SHAPES).isdisjoint(line.signals)
    return line.score > (LIKELY if is_alarming else _UNMISTAKABLE)


def _pieces(line: str) -> list[str]:
    if not line.replace("\t", "").isprintable():
        from lessonbook.text import visible

        line = visible(line)
    pieces, start = [], 0
    while len(line) - start > _LONGEST_LINE:
        end = line.rfind(" ", start + 1, start + _LONGEST_LINE) + 1 or start + _LONGEST_LINE
        pieces.append(line[start:end])
        start = end
    return [piece.rstrip() for piece in (*pieces, line[start:]) if piece.strip()]


@lru_cache(maxsize=20_000)
def split_prefix(line: str) -> tuple[str, str]:
    """What runners have put before the line, and the rest."""
    match = re.match(_RUNNER, line)
    end = match.end() if match else 0
    return line[:end], line[end:]


@lru_cache(maxsize=20_000)
def read_word(text: str) -> tuple[str, tuple[str, ...]]:
    """The shape of a run of characters between spaces, and the words in it."""
    core = text.lstrip(_OPENING).rstrip(_CLOSING)
    ending = ":" if text[-1] in ":：" else ""
    if not core.isascii() and max(core) >= _FIRST_IDEOGRAPHIC:
        pairs = [a + b for a, b in pairwise(core) if min(a, b) >= _FIRST_IDEOGRAPHIC]
        return "a" + ending, tuple(pairs)
    if not any(map(str.isalnum, core)):
        return text[0], ()
    if text[0] in _QUOTES and text.rstrip(",.;:)?")[-1:] in _CLOSING:
        return "'a'" + ending, ()
    if core.replace("'", "").replace("-", "a").isalpha() and core[0] != "-":
        return _read_letters(core, ending)
    return _read_value(core, ending)


def _read_letters(core: str, ending: str) -> tuple[str, tuple[str, ...]]:
    if core.isupper():
        return "A" + ending, (core.lower(),)
    if core[1:] == core[1:].lower():
        return ("a" if core[0].islower() else "Aa") + ending, (core.lower(),)
    # The last part of a name says what it is, as in KeyError. A whole name may mean more.
    last = max(at for at, letter in enumerate(core) if letter.isupper())
    return "AaA" + ending, (core[last:].lower(), core.lower())


def _read_value(core: str, ending: str) -> tuple[str, tuple[str, ...]]:
    name, _, place = core.replace("(", ":").partition(":")
    last = core.rpartition(".")[2].rpartition("::")[2]
    if core[0].isdigit() and "/" not in core:
        return "9" + ending, ("0" if core == "0" else "9",)
    if "." in name and place[:1].isdigit():
        return "a.a:9" + ending, ()
    if "/" in core or "\\" in core:
        return ("url" if "://" in core else "a/a") + ending, ()
    if core[0] == "-":
        return "-a" + ending, ()
    if last.isalpha() and last[0].isupper():
        return "a.A" + ending, _read_letters(last, "")[1]
    if core.isupper():
        return ("A9" if core[-1].isdigit() else "A_A") + ending, ()
    mark = next((each for each in "=([._" if each in core), "9")
    first = core.partition(mark)[0].lower()
    return f"a{mark}a{ending}", (first,) if mark == "[" else ()


def names_failed_test(line: str) -> bool:
    """Whether a test runner marks one test as failed here, and not a file, a package or a build."""
    words = line.split()
    if _FAILED_MARKS.isdisjoint(word.rstrip(":") for word in (*words[:2], *words[-1:])):
        return False
    shapes = [read_word(word)[0] for word in words]
    is_described = shapes.count("a") > 2 and "A:" not in shapes  # after `FAILED:` comes a reason
    return "::" in line or "AaA" in shapes or "a_a" in shapes or is_described


def line_signals(line: str) -> tuple[list[str], list[str]]:
    """The signals of the line itself, and the few of them that its neighbours are given too."""
    prefix, rest = split_prefix(line)
    read = [read_word(each) for each in rest.split(None, _MOST_WORDS)[:_MOST_WORDS]]
    shapes = [shape for shape, _ in read]
    words = [word for _, found in read for word in found]
    signals = ["constant"]
    signals += [f"prefix {word}" for each in prefix.split() for word in read_word(each)[1]]
    signals += words
    signals += [f"{first} {second}" for first, second in pairwise(words)]
    signals += [f"{found[0]}:" for shape, found in read if found and shape[-1] == ":"]
    signals += [f"has {shape}" for shape in shapes]
    signals.append(f"begins {' '.join(shapes[:2])}")
    signals.append(f"words {_LENGTHS[min(len(words), len(_LENGTHS) - 1)]}")
    signals.append(f"worded {round(3 * len(words) / max(len(read), len(words), 1))}")
    first, last = (read[0] if read else ("", ())), rest.rstrip()[-1:]
    outline = [
        f"first {first[0]}",
        f"opens {''.join(first[1][:1])}",
        f"last {'a' if last.isalnum() else last}",
        f"indented {rest[:1].isspace()}",
    ]
    return list(dict.fromkeys(signals + outline)), outline
