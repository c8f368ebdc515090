"""A pasted failure or a description becomes weighted terms. None of it is syntax."""

import math
import re
from collections import Counter
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.failures.identity import wording
from lessonbook.failures.lines import LIKELY, ORDINARY, Line, alarming_words, reads_as_error
from lessonbook.failures.reading import Failure, read_failure
from lessonbook.search.analysis import terms, whole_words

MAX_QUERY_BYTES = 16 * 1024 * 1024
LONGEST_TELLING = 400
_TELLING_LINES = 4
_PLAIN, _NOISE = 0.5, 0.15  # the weights of lines, against 1 for an error
_RISING_OVER = 3.0  # a line's weight rises from plain to 1 over this much of a score below LIKELY
_WRAPPED = range(51, 140)  # the widths at which tools break lines
_INCIDENTAL_WEIGHT = 0.5
_OVERLAPPING_WEIGHT = 0.75
_STATUS_DIGITS = 3
_FIRST_IDEOGRAPHIC = "\u2e80"
_REPEAT_WEIGHT = 0.2
_MOST_REPEATS = 10
_MOST_CHARACTERS = 12_000
# The folders of an absolute path, a time, a version or an address, and a line number.
_INCIDENTAL = re.compile(r"(?<![\w/:])[/\\](?:[\w.@+-]+[/\\]+){2,}|\d+(?:[-.:]\d+)+|line \d+")
_PLACE = r"(?<!\S)\S+\.\w{1,6}(?=[:(]\d)\S+"  # such as src/app.py:12:5
_FRAME = r"\.\w+[:(]\d|, line \d|:\d+:\d"  # a file with a line number
_UNDERLINE = r"~*\^[~^]*"
_NUMBERED_CODE = r">? ?\d+(?::| +\|)(?: |$)"


class WeightedLine(NamedTuple):
    text: str
    weight: float
    terms: list[str]


class Query:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_QUERY_BYTES or len(text.encode(errors="replace")) > MAX_QUERY_BYTES:
            raise LessonsError("The query is over the limit of 16 MiB. Search for its last lines.")
        self.failure = read_failure(text)
        if not self.failure.read:
            raise LessonsError("The query is empty. Give an error message or describe the failure.")
        self.lines = _weighted(self.failure)
        self.weights: dict[str, float] = {}
        for line in sorted(self.lines, key=lambda line: line.weight):
            lasting = set(terms(_INCIDENTAL.sub(" ", line.text)))
            whole = whole_words(line.text)
            for term in dict.fromkeys(line.terms):
                weight = line.weight * _own_weight(term, term in whole)
                weight *= 1 if term in lasting else _INCIDENTAL_WEIGHT
                self.weights[term] = max(weight, self.weights.get(term, 0))
        telling = [line for line in self.lines if line.weight >= _PLAIN]  # the rest is noise
        self.said = [line.text for line in telling]
        self.said_terms = [term for line in telling for term in line.terms]
        for term, count in Counter(term for line in telling for term in set(line.terms)).items():
            self.weights[term] *= 1 + _REPEAT_WEIGHT * math.log(min(count, _MOST_REPEATS))

    @cached_property
    def telling(self) -> str:
        """The error line with the lines that go on from it, and the command if there is room."""
        worded = [line for line in self.said if terms(line)]
        start = worded.index(self.failure.line) if self.failure.line in worded else 0
        kept = worded[start : start + _TELLING_LINES]
        opening = self.lines[0].text
        if start and opening in worded and len("\n".join([opening, *kept])) <= LONGEST_TELLING:
            kept.insert(0, opening)
        return "\n".join(kept)[:LONGEST_TELLING]

    @cached_property
    def printed_error(self) -> list[str]:
        """The terms of the most telling line of a program's output. A description has none."""
        line = self.failure.line
        is_output = len(self.lines) > 1 or (": " in line and reads_as_error(line))
        return terms(_INCIDENTAL.sub(" ", line)) if is_output else []

    @cached_property
    def fixed_error_words(self) -> set[str]:
        """That line's whole words, without the values that the program filled in."""
        return whole_words(" ".join(wording(self.failure.line)))

    @cached_property
    def words(self) -> dict[str, str]:
        """For each term, a word of the query that gave it."""
        typed = re.findall(r"\w+(?:\+\+)?", " ".join(line.text for line in self.lines))
        return {term: word[:60] for word in dict.fromkeys(reversed(typed)) for term in terms(word)}


def lasting_terms(text: str) -> list[str]:
    """The terms, without the places, times and numbers that differ when a failure recurs."""
    found = terms(_INCIDENTAL.sub(" ", re.sub(_PLACE, " ", text)))
    return [term for term in found if not term.isdigit() or len(term) == _STATUS_DIGITS]


def _own_weight(term: str, is_whole: bool) -> float:
    if term.isdigit() and len(term) != _STATUS_DIGITS:
        return _INCIDENTAL_WEIGHT
    # The parts of an identifier, and the character pairs of an unspaced script, overlap.
    return 1 if is_whole and term < _FIRST_IDEOGRAPHIC else _OVERLAPPING_WEIGHT


def _weighted(failure: Failure) -> list[WeightedLine]:
    """The lines that are searched for, in their order, each with its weight."""
    lines = [line.text.strip() for line in failure.read]
    depths = [len(line.text) - len(line.text.lstrip()) for line in failure.read]
    cause, noise = lines.index(failure.line), _frames_and_code(failure, lines, depths)
    weights: list[float] = []
    for at, line in enumerate(lines):
        # The first line is usually the command that was run, or a summary.
        if at == cause or not (at or line.endswith(":")):
            weight = 1.0
        elif at in noise:
            weight = _NOISE
        else:
            weight, before = _weight_of(failure.read[at]), lines[at - 1]
            is_open = at and len(before) in _WRAPPED and before[-1] not in ".!?)]"
            if is_open and depths[at] == depths[at - 1] and " " in line and not line[0].isupper():
                weight = max(weight, weights[-1])  # it goes on with a sentence that was wrapped
        weights.append(weight)
    # Of a long log, the weightiest lines are kept, and of those the ones nearest to an end.
    order = sorted(range(len(lines)), key=lambda n: (-weights[n], min(3 * n, len(lines) - n)))
    sizes = accumulate(len(lines[at]) for at in order)
    kept = [at for at, size in zip(order, sizes, strict=True) if size <= _MOST_CHARACTERS]
    return [WeightedLine(lines[at], weights[at], terms(lines[at])) for at in sorted(kept)]


def _weight_of(line: Line) -> float:
    """Any sentence scores fairly well, so it takes a word that tells of an error to count more."""
    if alarming_words().isdisjoint(line.signals):
        return _PLAIN
    if line.text.partition(": ")[0].strip().lower() in alarming_words():  # it is labelled so
        return 1
    shortfall = min(max(LIKELY - line.score, 0) / _RISING_OVER, 1)
    return 1 - (1 - _PLAIN) * shortfall


def _frames_and_code(failure: Failure, lines: list[str], depths: list[int]) -> set[int]:
    """The places of stack frames and quoted source code, which only their layout tells."""
    found = set()
    is_ordinary = [line.score < ORDINARY for line in failure.read]
    has_pointer = any("^" in line for line in lines)
    for at, line in enumerate(lines[1:], 1):
        if depths[at] and is_ordinary[at] and re.search(_FRAME, line):
            found.add(at)
            if is_ordinary[at - 1] and lines[at - 1][-1] == ":" and depths[at - 1] < depths[at]:
                found.add(at - 1)  # the heading of the stack
            if at + 1 < len(lines) and depths[at + 1] > depths[at]:
                found.add(at + 1)  # the frame's code
        elif at > 1 and re.fullmatch(_UNDERLINE, line):
            found.add(at - 1)
        elif has_pointer and re.match(_NUMBERED_CODE, line):
            found.add(at)
    return found
