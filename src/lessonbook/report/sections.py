"""The figures as sentences and tables, so that every rendering says the same.

Cells may hold anyone's text, and each rendering keeps them inert. All else is our own wording,
where backticks mark a command.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lessonbook.journal.comparison import SMALL_DIFFERENCE
from lessonbook.report.activity import Activity
from lessonbook.report.figures import Report
from lessonbook.text import one_line

NO_DATA = "no data"
_MOST_ROWS = 25
_NO_FAILURES = "No data. Hooks (`lessons install`) and `lessons run` record failures."
_VERDICTS = {
    "fewer": "With lessons at the start, fewer conversations meet a known failure",
    "more": "With lessons at the start, more conversations meet a known failure",
    "same": f"Lessons at the start make a difference of under {SMALL_DIFFERENCE * 100:g} points",
    "too_few": "Do lessons at the start help? So far, too few to tell",
    "no_control": "Do lessons at the start help? There is no control to tell by",
}


def number(value: float | None) -> str:
    return NO_DATA if value is None else f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def compact(value: float | None) -> str:
    if value is None:
        return NO_DATA
    rounded = float(f"{value:.3g}")
    for size, unit in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return f"{rounded:g}"


def percent(rate: float | None) -> str:
    """Rounding never turns a few into none, or most into all."""
    if rate is None:
        return NO_DATA
    if 0 < rate < 0.01:
        return "<1%"
    return ">99%" if 0.99 < rate < 1 else f"{rate:.0%}"


def minute(at: str | None) -> str:
    return at[:16].replace("T", " ") if at else NO_DATA


def scope(report: Report) -> str:
    made = f"Made {minute(report.generated)} from this node's journal; times are UTC."
    if report.share in ("counts", "all"):
        return made
    return f"""{made} Other nodes' counts reach it only with `share = "counts"` in lessons.toml."""


_Row = Sequence[str | float | None]


class Table(NamedTuple):
    title: str
    head: Sequence[str]
    numeric: Sequence[int]  # of columns
    rows: Sequence[Sequence[str]]
    note: str  # under the rows, or in their place


def leading(report: Report) -> list[Table]:
    """Whether lessons at the start help, and the failures to fix for good."""
    proof = report.proof
    arms = {"Given lessons": proof.given, "Held out": proof.held_out}
    rows = [
        (name, a.conversations, a.met, percent(a.rate), compact(a.commands), compact(a.tokens))
        for name, a in arms.items()
        if a.conversations
    ]
    head = ("Conversations", "All", "Met a known failure", "Share", "Mean commands", "Mean tokens")
    costly = [
        (each.title, each.project, each.id, each.conversations, each.failed_commands)
        for each in report.fix_for_good
    ]
    none = "No failure that has a lesson was met." if report.fleet.repetition else _NO_FAILURES
    columns = ("Its lesson", "Project", "Id", "Conversations", "Failed commands")
    advice = "These cost most although they have a lesson. `lessons gaps ID` shows one."
    return [
        _table(_VERDICTS[proof.verdict], head, rows, "", _difference(report)),
        _table("Failures to fix for good", columns, costly, none, advice)._replace(numeric=(3, 4)),
    ]


def _difference(report: Report) -> str:
    proof, left_out = report.proof, counted(report.proof.left_out, "conversation")
    if proof.verdict == "no_control":
        return f"{left_out} had nothing to be compared with. Set `hold_out = 0.1` under `[hooks]`."
    if proof.difference is None or proof.interval is None:
        none = "Hooks (`lessons install`) record each conversation that has lessons for its start."
        return f"{left_out} so far, all in one arm." if proof.left_out else f"No data. {none}"
    difference, low, high = (100 * each for each in (proof.difference, *proof.interval))
    said = f"Difference: {difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f})."
    if proof.verdict == "too_few" and low * high > 0:
        said += " A verdict takes more, since a report that is read often shows that by chance."
    if proof.left_out:
        said += f" Left out: {left_out} under a `hold_out` that gave no control."
    if proof.given.commands or proof.given.tokens:
        said += " Commands and tokens are means where known, and may differ by chance."
    return said


def by_agent(report: Report) -> list[Table]:
    projects = [
        (name or "no project", r["failures"], r["repeated"], r["answered"], percent(r["rate"]))
        for name, r in report.projects.items()
    ]
    rule = "A failure counts once in a conversation. Typos and failed assertions do not count."
    head = ("Project", "Failures", "Repeats", "Had a lesson", "Rate")
    everyone = [("Whole fleet", report.fleet), *report.agents.items()] if report.agents else []
    agents = [(one_line(name, 40), *_activity(each)) for name, each in everyone]
    columns = ("Agent", "Repeats", "Searches hit", "Commands", "Failed", "Tool calls", "Tokens")
    usage = "`lessons harvest` reads commands, tools and tokens from transcripts."
    return [
        _table("Repetition by project", head, projects, _NO_FAILURES, rule),
        _table("Activity", columns, agents, f"No data. {usage}", f"{usage} `--json` has more."),
    ]


def _table(title: str, head: Sequence[str], rows: Sequence[_Row], empty: str, note: str) -> Table:
    """A table of names and numbers, with `empty` in place of the note if it has no rows."""
    if (more := len(rows) - _MOST_ROWS) > 0:
        note = f"{more:,} more are in `lessons report --json`. {note}".strip()
    shown = [
        [one_line(cell, 120) if isinstance(cell, str) else number(cell) for cell in row]
        for row in rows[:_MOST_ROWS]
    ]
    return Table(title, head, range(1, len(head)), shown, note if rows else empty or note)


def _activity(done: Activity) -> _Row:
    return (
        percent((done.repetition or {}).get("rate")),
        percent((done.searches or {}).get("hit_rate")),
        (done.commands or {}).get("total"),
        percent((done.commands or {}).get("failure_rate")),
        sum(done.tools.values()) if done.tools else None,
        compact(sum(done.tokens.values()) if done.tokens else None),
    )
