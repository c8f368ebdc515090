"""The one reading of a failure: which lines say why, whose work it is, and how it recurs."""

import re
from typing import NamedTuple

from lessonbook.failures import identity
from lessonbook.failures import lines as scoring
from lessonbook.failures.lines import LIKELY, Line, distinct_lines, names_failed_test, weigh
from lessonbook.failures.ranking import got_past, is_ending, ranked

_MOST_CAUSES = 3
_FAR_BEHIND = 4.0  # a line that is worth this much less than the best is no rival of it
_OWN_WORK, _SURELY_OWN_WORK = 1.0, 2.0
_A_TEST = 1.5  # a failed test is work in progress, until several conversations meet it
_LESS_A_WORD = 0.15  # the longer a line is, the less often it comes by chance
_FEW_LINES, _FEW_WORDS = 3, 2
_IN_A_SHORT_OUTPUT = -4.5  # a line of unknown words scores more than this
_MOSTLY = 0.75
_LONGEST_QUERY = 400
_VARIABLE = r"(?m)^\s*(?:export |declare -x )?[A-Z_][A-Z_\d]*=.*"  # ERROR_PAGE=… is no error


class Cause(NamedTuple):
    """A line that may say why a command failed."""

    text: str
    score: float
    own_score: float  # the logarithm of the odds that it is in the agent's own work

    @property
    def is_own_work(self) -> bool:
        """Whether it reads as a typo, a wrong path, a failed assertion or a fault in new code."""
        return self.own_score > _OWN_WORK

    @property
    def can_recur(self) -> bool:
        """Whether meeting it twice means anything. Unrelated slips read alike, as endings do."""
        words = self.text.count(" ")
        least = _SURELY_OWN_WORK + _LESS_A_WORD * words if words > _FEW_WORDS else _OWN_WORK
        is_telling = self.own_score <= least or identity.is_particular(self.text)
        return is_telling and not is_ending(self.text)


class Sign(NamedTuple):
    """A form in which a failure's line is known when it recurs."""

    key: str
    line: str  # as it was printed
    is_best: bool
    is_own_work: bool


class Failure(NamedTuple):
    """What an output says. Programs may rely on `line` and `lines`."""

    causes: tuple[Cause, ...] = ()  # the best first
    read: tuple[Line, ...] = ()  # the whole output
    passed: frozenset[str] = frozenset()  # the lines with errors that the job got past

    def __repr__(self) -> str:
        return f"Failure(lines={self.lines!r})"

    @property
    def line(self) -> str:
        """The line that best names the cause, as it was printed. It is empty if there is none."""
        return self.causes[0].text if self.causes else ""

    @property
    def lines(self) -> tuple[str, ...]:
        """Up to three lines that may name the cause, the best first."""
        return tuple(cause.text for cause in self.causes)

    @property
    def is_reported(self) -> bool:
        """Whether `line` reads as an error. If not, it is only the least unlikely line."""
        return bool(self.causes) and self.causes[0].score > LIKELY

    @property
    def is_certain(self) -> bool:
        """Whether the output shows a failure, whatever the exit code was."""
        return any(scoring.shows_failure(cause.text, cause.score) for cause in self.causes)

    @property
    def is_slip(self) -> bool:
        return not self.causes or self.causes[0].is_own_work

    @property
    def signs(self) -> list[Sign]:
        """The forms in which it can recur. A short output counts in any words or language."""
        found: dict[str, Sign] = {}
        least = _IN_A_SHORT_OUTPUT if len(self.read) <= _FEW_LINES else LIKELY
        for cause in (each for each in self.causes if each.score > least and each.can_recur):
            is_best = not found
            exact, *general = map(identity.key_of, identity.forms(cause.text))
            for key in filter(None, [exact] if cause.is_own_work else [exact, *general]):
                found.setdefault(key, Sign(key, cause.text, is_best, cause.is_own_work))
        return list(found.values())

    @property
    def key(self) -> str:
        """The hash by which it is counted. A slip has none."""
        signs = [] if self.is_slip else self.signs
        return signs[0].key if signs else ""

    @property
    def signature(self) -> str:
        """A looser hash than `key`, which is the same whatever names the line quotes."""
        return identity.signature_of(self.line)

    def is_same_as(self, other: "Failure") -> bool:
        """Whether both have one signature, or their lines differ only in an unquoted value."""
        is_alike = self.signature == other.signature
        return bool(self.line) and (is_alike or identity.differ_in_a_value(self.line, other.line))

    def repeats(self, earlier: "Failure") -> bool:
        """Whether its causes hold most words of an earlier failure's line."""
        wanted = set(identity.wording(earlier.line))
        said = {word for line in self.lines for word in identity.wording(line)}
        return len(wanted & said) > _MOSTLY * len(wanted)


def read_failure(output: str, command: str = "") -> Failure:
    """Find the lines of an output that say why its command failed."""
    lines = scoring.read_lines(_without_printed_files(output, command) if command else output)
    if not lines:
        return Failure()
    order = ranked(lines)
    best = next(iter(order))
    passed = got_past(lines, best)
    causes: dict[str, Cause] = {}
    for at, worth in order.items():
        line = lines[at]
        is_rival = line.score > LIKELY and worth > order[best] - _FAR_BEHIND and at not in passed
        if (at == best or is_rival) and len(causes) < _MOST_CAUSES:
            own = _A_TEST if names_failed_test(line.text) else weigh(line.signals, "own")
            cause = Cause(line.text.strip(), line.score, own)
            causes.setdefault(identity.comparable(cause.text), cause)
    texts = frozenset(lines[at].text.strip() for at in passed)
    return Failure(tuple(causes.values()), tuple(lines), texts)


def _without_printed_files(output: str, command: str) -> str:
    """If a command only prints files, its failure is in the lines that it or the shell signs."""
    from lessonbook.shell.triggers import printers_of  # a search has no command

    if not (programs := printers_of(command)):
        return output
    names = "|".join([*map(re.escape, programs), r"\w*sh", r"\(eval\)"])
    signed = (line for line in distinct_lines(output) if re.match(rf"(\S*/)?({names}):", line))
    return "\n".join(signed)


def error_lines(output: str) -> str:
    """The lines that may leave a node, in their order. The rest can hold whatever was read."""
    failure = read_failure(re.sub(_VARIABLE, "", output))
    kept = set(filter(scoring.reads_as_error, failure.lines))
    return "\n".join(text for line in failure.read if (text := line.text.strip()) in kept)


def query_lines(query: str) -> str:
    """What of a query may leave a node. One line is a question, and several are pasted output."""
    lines = distinct_lines(query)
    is_question = len(lines) == 1 and len(lines[0]) <= _LONGEST_QUERY
    return lines[0] if is_question else error_lines(query)
