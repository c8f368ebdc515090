"""The geometry of the page's charts, in percent: they fit any width, and text keeps its size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from lessonbook.hub.report.activity import Activity
from lessonbook.hub.report.figures import Report
from lessonbook.hub.report.wording import compact
from lessonbook.records.text import one_line

_MOST_COLUMNS = 60
_FEWEST_COLUMNS = 7
_MOST_BARS = 8
_STEPS = {1: "day", 7: "week", 28: "4 weeks"}


@dataclass(frozen=True)
class Piece:
    series: int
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
    series: tuple[str, ...]
    stacks: tuple[Stack, ...]
    ticks: tuple[str, ...] = ()  # from the top down; a chart of bars has its totals instead


def charts(report: Report) -> list[Chart]:
    """Those that have data."""
    kinds = ("Input", "Cache read", "Cache write", "Output")
    tokens = {agent: tuple(vars(used).values()) for agent, used in report.tokens.items()}
    tools = {name: (calls,) for name, calls in (report.fleet.tools or {}).items()}
    drawn = [
        _columns(report, "Failures", ("No lesson yet", "Already had a lesson"), _failures),
        _columns(report, "Searches", ("Hit", "Missed", "Possible"), _searches),
        _bars("Tokens by agent", kinds, tokens),
        _bars("Calls by tool", ("Calls",), tools),
    ]
    return [chart for chart in drawn if chart]


def _failures(day: Activity) -> Sequence[int]:
    seen = day.repetition
    return (seen.failures - seen.repeated, seen.repeated) if seen else ()


def _searches(day: Activity) -> Sequence[int]:
    asked = day.searches
    return (asked.match, asked.none, asked.possible) if asked else ()


def _columns(
    report: Report, title: str, series: tuple[str, ...], read: Callable[[Activity], Sequence[int]]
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
        for index, value in enumerate(values if day >= starts[0] else ()):
            sums[(day - starts[0]) // step][index] += value
    top = _round_up(max(map(sum, sums)))
    stacks = (
        _stack(date.fromordinal(max(1, start)).isoformat(), series, values, top)
        for start, values in zip(starts, sums, strict=True)
    )
    ticks = (compact(top), compact(top / 2), "0")
    return Chart(f"{title} per {_STEPS[step]}", series, tuple(stacks), ticks)


def _bars(title: str, series: tuple[str, ...], rows: Mapping[str, Sequence[int]]) -> Chart | None:
    largest = sorted(rows.items(), key=lambda row: sum(row[1]), reverse=True)[:_MOST_BARS]
    if not largest:
        return None
    top = sum(largest[0][1])
    stacks = tuple(_stack(one_line(name, 28), series, values, top) for name, values in largest)
    cut = f" (top {len(stacks)} of {len(rows):,})" if len(rows) > len(stacks) else ""
    return Chart(title + cut, series, stacks)


def _stack(label: str, series: Sequence[str], values: Sequence[int], top: int) -> Stack:
    pieces = tuple(
        Piece(index, round(100 * sum(values[:index]) / top, 2), round(100 * value / top, 2))
        for index, value in enumerate(values)
        if value
    )
    detail = ", ".join(f"{name} {value:,}" for name, value in zip(series, values, strict=True))
    return Stack(label, compact(sum(values)), detail, pieces)


def _round_up(value: int) -> int:
    """A round number whose half is whole."""
    unit: int = 10 ** max(0, len(str(value)) - 2)
    return next(n * unit for n in (2, 4, 6, 8, 10, 20, 30, 40, 60, 80, 100) if n * unit >= value)


def _ordinal(day: str) -> int:
    return date.fromisoformat(day).toordinal()
