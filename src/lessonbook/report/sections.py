"""The figures as sentences, tables and tasks, so that every rendering says the same.

Cells and tasks may hold anyone's text, and each rendering keeps them inert. All else is our own
wording, where backticks mark a command.
"""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook.actions.flags import FAILED, Flag, FlaggedLesson
from lessonbook.journal.claims import describe_claims
from lessonbook.journal.comparison import SMALL_DIFFERENCE
from lessonbook.report.figures import CURATE_QUIET_DAYS, NODE_QUIET_DAYS, Activity, Report
from lessonbook.text import one_line

NO_DATA = "no data"
_MOST_ROWS = 25
_MOST_FLAGS = 5
_LONGEST_DETAIL = 2500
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
    """A table of names and numbers."""
    shown = [
        [one_line(cell, 120) if isinstance(cell, str) else number(cell) for cell in row]
        for row in rows[:_MOST_ROWS]
    ]
    return Table(title, head, range(1, len(head)), shown, _note(len(rows), note, empty or note))


def _note(rows: int, note: str, empty: str) -> str:
    if rows > _MOST_ROWS:
        return f"{rows - _MOST_ROWS:,} more are in `lessons report --json`. {note}"
    return note if rows else empty


def _activity(done: Activity) -> _Row:
    return (
        percent((done.repetition or {}).get("rate")),
        percent((done.searches or {}).get("hit_rate")),
        (done.commands or {}).get("total"),
        percent((done.commands or {}).get("failure_rate")),
        sum(done.tools.values()) if done.tools else None,
        compact(sum(done.tokens.values()) if done.tokens else None),
    )


class Task(NamedTuple):
    title: str
    details: Sequence[str]
    step: str  # a command; it decides nothing unless something is filled in


class Group(NamedTuple):
    title: str
    size: int
    tasks: Sequence[Task]
    note: str  # what can be done after the first step, or else why there is no task


def what_waits(report: Report) -> list[Group]:
    """What waits for a maintainer. Flags come first, as agents act on those lessons now."""
    return [_flagged(report.flagged), *_queue(report), _gaps(report), _quiet(report)]


def _group(title: str, tasks: Sequence[Task], note: str, empty: str) -> Group:
    shown = [
        Task(one_line(name) or "Untitled", [one_line(d, _LONGEST_DETAIL) for d in details], step)
        for name, details, step in tasks[:_MOST_ROWS]
    ]
    return Group(title, len(tasks), shown, _note(len(tasks), note, empty))


def _command(start: str, *operands: str) -> str:
    dashes = ["--"] if any(each.startswith("-") for each in operands) else []
    return f"lessons {start} {shlex.join([*dashes, *(one_line(o, 500) for o in operands)])}"


def _flagged(lessons: Sequence[FlaggedLesson]) -> Group:
    tasks = []
    for lesson in lessons:
        details = ["Hooks no longer show it."] if lesson.silenced else []
        details += map(_flag, lesson.flags[-_MOST_FLAGS:])
        if earlier := lesson.flags[:-_MOST_FLAGS]:
            details.append(f"And {counted(len(earlier), 'earlier flag')}.")
        tasks.append(Task(lesson.title, details, _command("show --history", lesson.id)))
    mend = "Then `lessons edit ID`, `lessons retract ID --why TEXT`"
    note = f"{mend} or `lessons review dismiss ID --why TEXT`."
    return _group("Flagged lessons", tasks, note, "No lesson is flagged.")


def _flag(flag: Flag) -> str:
    version = ", before its last edit" if flag.earlier_version else ""
    said = f"{flag.reason.capitalize()}, says {one_line(flag.agent, 40)} ({flag.at[:10]}{version})"
    label = "Its error" if flag.reason == FAILED else "Shown for"
    shown_for = f" {label}: {flag.failure}" if flag.failure else ""
    return f"{said}: “{flag.note}”{shown_for}" if flag.note else f"{said}.{shown_for}"


def _queue(report: Report) -> list[Group]:
    if report.review_queue is None:
        why = "No data. It needs a Git corpus whose remote answers: try `lessons review list`."
        return [Group("Proposals and notes", 0, (), why)]
    groups, tasks = defaultdict(list), defaultdict[str, list[Task]](list)
    for each in report.review_queue:
        groups["returned" if each.waits_for_author else each.kind, each.group].append(each)
    for (kind, _), same in groups.items():
        authors = ", ".join(sorted({each.author for each in same}))
        said = f"{len(same):,} identical notes from" if same[1:] else "From"
        step = _command("review show", *(each.id for each in same))
        tasks[kind].append(Task(same[0].title, [f"{said} {authors}."], step))
    after_proposal = (
        "Then `lessons review approve ID`, with `--edit` to mend it first, or "
        "`lessons review request-changes ID --why TEXT`, or `lessons review reject ID --why TEXT`."
    )
    after_note = "Then `lessons review accept ID` or `lessons review reject ID --why TEXT`."
    notes = _group("Notes", tasks["note"], after_note, "No note waits for review.")
    return [
        _group("Proposals", tasks["proposal"], after_proposal, "No proposal waits for review."),
        notes._replace(size=sum(each.kind == "note" for each in report.review_queue)),
        _group("Back with their authors", tasks["returned"], "Wait for the changes.", ""),
    ]


def _gaps(report: Report) -> Group:
    gaps, tasks = report.gaps, []
    for miss in gaps.misses:
        seen = f"No lesson. Seen {miss.count:,} times, by {counted(len(miss.agents), 'agent')}."
        title = shlex.quote(one_line(miss.error, 100))
        tasks.append(Task(miss.error, [seen], f"lessons new --title={title}"))
    for why, start, groups in (
        ("Agents disagree", 'claim resolve --why ""', gaps.divergences),
        ("Nobody is sure", "claim set --certainty NUMBER", gaps.weak_claims),
    ):
        for claims in groups:
            step = _command(start, claims.key, "VALUE")
            tasks.append(Task(claims.key, [f"{why}: {describe_claims(claims)}."], step))
    unknown = "No data on gaps. Searches, hooks (`lessons install`) and `lessons run` provide it."
    empty = "No gaps are known." if report.nodes else unknown
    return _group("Gaps (unreviewed)", tasks, "`lessons gaps` lists them too.", empty)


def _quiet(report: Report) -> Group:
    agents = {node.node: ", ".join(node.agents) for node in report.nodes}
    silent = {node.node: node.last for node in report.nodes if node.quiet}
    late = [job for job in report.jobs if job.quiet]
    quiet = [(job.job, job.last, job.job) for job in late if job.job == "curate"]
    quiet += [(f"node {node} ({agents[node]})", last, "status") for node, last in silent.items()]
    for job in (each for each in late if each.job != "curate" and each.node not in silent):
        quiet.append((f"{job.job} on {job.node} ({agents[job.node or '']})", job.last, job.job))
    tasks = [Task(what, [f"Last heard {minute(at)}."], f"lessons {run}") for what, at, run in quiet]
    unheard = " or ".join(f"`lessons {job.job}`" for job in report.jobs if job.last is None)
    never = f" No data on {unheard}: no run is in the journal." if unheard else ""
    rule = f"Quiet means {NODE_QUIET_DAYS} days of silence, or {CURATE_QUIET_DAYS} for curate."
    note = f"{rule} Run the command on the node that is named.{never}"
    alive = f"Heard from {counted(len(agents), 'node')}, and none is quiet.{never}"
    empty = alive if agents else "No data on nodes. `lessons sync` fetches their events."
    return _group("Gone quiet", tasks, note, empty)
