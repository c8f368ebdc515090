"""Puts an output's lines in order, by their own scores and by what stands around them."""

import math
import re
from bisect import bisect_left, bisect_right

from lessonbook.failures.lines import (
    LIKELY,
    ORDINARY,
    Line,
    names_failed_test,
    split_prefix,
    weights,
)

LONG = 80  # lines; a whole job's log is ranked by other weights than one command's output
_CANDIDATES = 40
_NEAR, _NEARBY, _FAR = 3, 20, 200  # lines
_LOWEST, _HOPELESS, _BEYOND_DOUBT = -8.0, -5.0, 3.0  # scores
_RIVAL = 2.5  # a line that scores within this of the best is one of the output's errors
_PLACE = r"\S+\.\w+[:(]\d|E  "
_ENDING = r"(?:\bexit(?:ed)?(?: with)?(?: (?:status|code))?|\*\*\* .*error)[ :(]+[1-9]\d{0,2}\b"


def ranked(lines: list[Line]) -> dict[int, float]:
    """The places of the lines that may be the cause, each with its worth, the best first."""
    weight = weights("long" if len(lines) > LONG else "short")
    worth = {
        at: sum(weight[name] * value for name, value in signals.items())
        for at, signals in candidates(lines).items()
    }
    return dict(sorted(worth.items(), key=lambda each: -each[1]))


def candidates(lines: list[Line]) -> dict[int, dict[str, float]]:
    """The places of the lines that may be the cause, each with the signals that rank it."""
    size, scores = len(lines), [max(line.score, _LOWEST) for line in lines]
    least = max(min(max(scores) - _RIVAL, 0), ORDINARY)
    errors = [at for at, score in enumerate(scores) if score > least]
    endings = [at for at, line in enumerate(lines) if is_ending(line.text)]
    steps = [at for at, line in enumerate(lines) if line.text.startswith("$ ")]
    failing = [at for at, line in enumerate(lines) if "fail" in line.text.lower()]
    reds, last = [at for at, line in enumerate(lines) if line.is_red], _last_error(lines, LIKELY)
    to_end = [_next(endings, at, size) - at for at in range(size)]
    hopeful = [at for at, score in enumerate(scores) if score > _HOPELESS] or range(size)
    likeliest = sorted(hopeful, key=lambda at: math.log(to_end[at]) - scores[at])
    found = {}
    for at in sorted(likeliest[:_CANDIDATES]):
        line, score, earlier = lines[at], scores[at], _previous(errors, at, at)
        later_endings = len(endings) - bisect_right(endings, at)
        word, nearby = line.text.split()[0], lines[max(at - _NEARBY, 0) : at + _NEARBY + 1]
        alike = sum(each.text.lstrip().startswith(word) for each in nearby)  # as in a list
        found[at] = {
            "score": score,
            "score beyond doubt": max(score - _BEYOND_DOUBT, 0),
            "better later": max(scores[at:]) - score,
            "better earlier": max(scores[: at + 1]) - score,
            "best just before": max(scores[max(at - _NEAR, 0) : at], default=_LOWEST),
            "best just after": max(scores[at + 1 : at + 1 + _NEAR], default=_LOWEST),
            "errors before": math.log1p(bisect_left(errors, at)),
            "errors after": math.log1p(len(errors) - bisect_right(errors, at)),
            "last error": at == last,
            "progress before": math.log1p(_progress(lines, earlier, at)),
            "progress after": math.log1p(_progress(lines, at, _next(errors, at, at))),
            "progress to the last error": math.log1p(_progress(lines, at, last)),
            "under an error": _depth(line) > _depth(lines[earlier]),
            "has details": at + 1 < size and _depth(lines[at + 1]) > _depth(line),
            "lines since a fail": math.log(min(at - _previous(failing, at, -_FAR), _FAR)),
            "lines to a fail": math.log(min(_next(failing, at, at + _FAR) - at, _FAR)),
            "is an ending": at in endings,
            "lines to the ending": math.log(to_end[at]),
            "near the ending": to_end[at] <= 10,
            "endings after": math.log1p(later_endings),
            "after all endings": bool(endings) and not later_endings,
            "in an earlier step": _next(steps, at, size) < at + to_end[at],
            "lines after": math.log(size - at),
            "red lines near": math.log1p(bisect_left(reds, at + 5) - bisect_left(reds, at - 5)),
            "times": math.log(line.times),
            "failed test": names_failed_test(line.text),
            "indented": line.text[0].isspace(),
            "lines that begin alike": math.log(alike),
        }
    return found


def is_ending(line: str) -> bool:
    """Whether a shell, a runner or a build tool says here with which code a step has ended."""
    lowered = line.lower()
    return ("exit" in lowered or "***" in line) and bool(re.search(_ENDING, lowered))


def got_past(lines: list[Line], cause: int) -> set[int]:
    """The places of the errors after which the job went on, to stop at another one.

    An indented error, or one with a place in a file, is an item of a list, and the list goes on.
    """
    last = _last_error(lines, 0)
    return {
        at
        for at, line in enumerate(lines[: max(cause, last)])
        if line.score > ORDINARY
        and not (_depth(line) or re.match(_PLACE, split_prefix(line.text)[1]))
        and (_progress(lines, at, cause) or _progress(lines, at, last) > 1)
    }


def _last_error(lines: list[Line], least: float) -> int:
    places = (at for at, line in enumerate(lines) if line.score > least)
    return max((at for at in places if not is_ending(lines[at].text)), default=0)


def _progress(lines: list[Line], start: int, end: int) -> int:
    """How many ordinary lines of their own stand between two places. They show a job going on."""
    between = lines[start + 1 : min(end, start + 30)]
    return sum(line.score < ORDINARY and not _depth(line) for line in between)


def _next(places: list[int], at: int, otherwise: int) -> int:
    following = bisect_right(places, at)
    return places[following] if following < len(places) else otherwise


def _previous(places: list[int], at: int, otherwise: int) -> int:
    earlier = bisect_left(places, at)
    return places[earlier - 1] if earlier else otherwise


def _depth(line: Line) -> int:
    rest = split_prefix(line.text)[1]
    return len(rest) - len(rest.lstrip())
