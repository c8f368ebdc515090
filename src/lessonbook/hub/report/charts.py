"""The geometry of the page's charts, in percent: they fit any width, and text keeps its size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from lessonbook.hub.report.activity import Activity
from lessonbook.hub.report.figures import Report
from lessonbook.hub.report.wording import compact
from lessonbook.text import one_line

_MOST_COLUMNS = 60
_FEWEST_COLUMNS = 7
_MOST_BARS = 8
_STEPS = {1: "day", 7: "week", 28: "4 weeks"}
_Series = Mapping[str, str]  # the colour of each, from the base of a stack outwards


@dataclass(frozen=True)
class Piece:
    colour: str
    start: float
    size: float


@dataclass(frozen=True)
class Stack:
    label: str
    total: str
    detail: str
    pieces: tuple[Piece, ...]


@dataclass(frozen=True)
class Chart:
    title: str
    series: _Series
    stacks: tuple[Stack, ...]
    ticks: tuple[str, ...] = ()  # from the top down; a chart of bars has its totals instead


def charts(report: Report) -> list[Chart]:
    """Those that have data."""
    failures = {"Known already": "orange", "New": "grey"}
    searches = {"Hit": "blue", "Possible": "grey", "Missed": "orange"}
    kinds = {"Input": "blue", "Cache read": "grey", "Cache write": "orange", "Output": "green"}
    tokens = {agent: tuple(vars(used).values()) for agent, used in report.tokens.items()}
    tools = {name: (calls,) for name, calls in (report.fleet.tools or {}).items()}
    drawn = [
        _columns(report, "Failures", failures, _failures),
        _columns(report, "Searches", searches, _searches),
        _bars("Tokens by agent", kinds, tokens),
        _bars("Calls by tool", {"Calls": "blue"}, tools),
    ]
    return [chart for chart in drawn if chart]


def _failures(day: Activity) -> Sequence[int]:
    seen = day.repetition
    return (seen.repeated, seen.failures - seen.repeated) if seen else ()


def _searches(day: Activity) -> Sequence[int]:
    asked = day.searches
    return (asked.match, asked.possible, asked.none) if asked else ()


def _columns(
    report: Report, title: str, series: _Series, read: Callable[[Activity], Sequence[int]]
) -> Chart | None:
    today = report.generated[:10]
    last = _ordinal(min(report.period.until or today, today))
    days = {_ordinal(day): read(each) for day, each in report.days.items()}
    days = {day: values for day, values in days.items() if values and day <= last}
    if not days:
        return None
    since = report.period.since
    span = last - (_ordinal(since) if since else min(days)) + 1
    step = next((step for step in _STEPS if span <= step * _MOST_COLUMNS), max(_STEPS))
    count = min(max(math.ceil(span / step), 1 if since else _FEWEST_COLUMNS), _MOST_COLUMNS)
    starts = range(last + 1 - count * step, last + 1, step)
    sums = [[0] * len(series) for _ in starts]
    for day, values in days.items():
        if day >= starts[0]:
            for index, value in enumerate(values):
                sums[(day - starts[0]) // step][index] += value
    top = _round_up(max(map(sum, sums)))
    stacks = (
        _stack(date.fromordinal(max(1, start)).isoformat(), series, values, top)
        for start, values in zip(starts, sums, strict=True)
    )
    ticks = (compact(top), compact(top / 2), "0")
    return Chart(f"{title} per {_STEPS[step]}", series, tuple(stacks), ticks)


def _bars(title: str, series: _Series, rows: Mapping[str, Sequence[int]]) -> Chart | None:
    largest = sorted(rows.items(), key=lambda row: sum(row[1]), reverse=True)[:_MOST_BARS]
    if not largest:
        return None
    top = sum(largest[0][1])
    stacks = tuple(_stack(one_line(name, 28), series, values, top) for name, values in largest)
    cut = f" (top {len(stacks)} of {len(rows):,})" if len(rows) > len(stacks) else ""
    return Chart(title + cut, series, stacks)


def _stack(label: str, series: _Series, values: Sequence[int], top: int) -> Stack:
    pieces = tuple(
        Piece(colour, round(100 * sum(values[:i]) / top, 2), round(100 * values[i] / top, 2))
        for i, colour in enumerate(series.values())
        if values[i]
    )
    detail = ", ".join(f"{name} {value:,}" for name, value in zip(series, values, strict=True))
    return Stack(label, compact(sum(values)), detail, pieces)


def _round_up(value: int) -> int:
    """A round number whose half is whole."""
    unit: int = 10 ** max(0, len(str(value)) - 2)
    return next(n * unit for n in (2, 4, 6, 8, 10, 20, 30, 40, 60, 80, 100) if n * unit >= value)


def _ordinal(day: str) -> int:
    return date.fromisoformat(day).toordinal()
