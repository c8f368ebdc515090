"""The tables and the plot of the speed benchmark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timings:
    """In seconds, for one size of corpus."""

    size: int
    warm: float
    rank_bm25: float
    bm25s: float
    typer: float
    process: float
    megabytes: float
    after_sync: float
    after_change: float
    build: float
    load: float


def print_tables(timings: Sequence[Timings]) -> None:
    smallest = timings[0]
    rows: dict[str, Callable[[Timings], str]] = {
        "Warm query": lambda t: f"{t.warm * 1000:.1f} ms",
        "The same with rank-bm25": lambda t: f"{t.rank_bm25 * 1000:,.0f} ms",
        "The same with bm25s (scores only)": lambda t: f"{t.bm25s * 1000:.1f} ms",
        "**Times faster than rank-bm25**": lambda t: f"{t.rank_bm25 / t.warm:.0f}",
        "Whole `lessons search` process": lambda t: f"{t.process * 1000:.0f} ms",
        '**Against `python -c "import typer"`**': lambda t: f"{t.process / t.typer:.2f}",
        f"**Against {smallest.size:,} lessons**": lambda t: f"{t.process / smallest.process:.2f}",
        "**Its peak memory**": lambda t: f"{t.megabytes:.0f} MB",
        "First search after a sync changes one lesson": lambda t: f"{t.after_sync * 1000:.0f} ms",
        "**Against an ordinary search**": lambda t: f"{t.after_sync / t.process:.1f}",
        "The same if the search must update the index": lambda t: f"{t.after_change * 1000:.0f} ms",
        "**That against an ordinary search**": lambda t: f"{t.after_change / t.process:.1f}",
        "Full build": lambda t: f"{t.build:.1f} s",
        "python-frontmatter into rank-bm25": lambda t: f"{t.load:.1f} s",
        "**Build against that load**": lambda t: f"{t.build / t.load:.1f}",
    }
    print("| Lessons |", " | ".join(f"{each.size:,}" for each in timings), "|")
    print("|---" * (len(timings) + 1) + "|")
    for name, cell in rows.items():
        print(f"| {name} |", " | ".join(map(cell, timings)), "|")


def plot(timings: Sequence[Timings], path: Path) -> None:
    from matplotlib.figure import Figure

    panels = {
        "One query": {
            "warm": "lessons, warm",
            "process": "lessons, whole process",
            "rank_bm25": "rank-bm25, warm",
            "bm25s": "bm25s, warm, scores only",
        },
        "Building": {"build": "lessons", "load": "python-frontmatter into rank-bm25"},
    }
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    sizes = [each.size for each in timings]
    for axes, (title, lines) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for field, label in lines.items():
            axes.loglog(sizes, [getattr(each, field) for each in timings], "o-", label=label)
        axes.set(title=title, xlabel="lessons", ylabel="seconds")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
