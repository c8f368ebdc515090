"""What steered one agent, for a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from lessonbook.cli.output import Line, Styled
from lessonbook.hub.report.about import About, Handoff, Inherited, Said, Shown, Subject
from lessonbook.hub.report.wording import counted, days, minute
from lessonbook.text import one_line

_MOST_ITEMS = 25
_MOST_OCCASIONS = 3
_T = TypeVar("_T")


def about_lines(found: About, today: str) -> Iterator[Line]:
    yield Styled(f"What steered {one_line(found.about)}, {days(found.period, today)}", "strong")
    yield from _section("Served", found.served, _shown)
    yield from _section("Warned of before a command", found.warned, _shown)
    yield from _section("Confirmed or flagged", found.feedback, _said)
    yield from _section("Inherited claims", found.inherited_claims, _inherited)
    yield from _section("Handoffs", found.handoffs, _handoff)
    scope = "From this node's journal; times are UTC. Failures, notes and handoffs are unreviewed."
    yield Styled(f"\n{scope}", "faint")
    if found.share != "all":
        rule = 'What was served on other nodes is here only with `share = "all"` in lessons.toml.'
        yield Styled(rule, "faint")


def _section(
    title: str, items: Sequence[_T], lines: Callable[[_T], Iterable[str]]
) -> Iterator[Line]:
    yield Styled(f"\n{title}", "strong")
    for item in items[:_MOST_ITEMS]:
        first, *rest = (one_line(line, 400) for line in lines(item))
        yield f"  {first}"
        yield from (f"      {line}" for line in rest)
    if not items:
        yield Styled("  None recorded.", "faint")
    if (more := len(items) - _MOST_ITEMS) > 0:
        yield Styled(f"  {more:,} earlier ones are in --json.", "faint")


def _named(record: Subject) -> str:
    if record.status == "unknown":
        return f"{record.id} [no longer on this node]"
    state = "unreviewed" if not record.reviewed else f"now {record.status}"
    return f"{record.title} ({record.id})" + ("" if state == "now published" else f" [{state}]")


def _shown(shown: Shown) -> Iterator[str]:
    yield _named(shown.record)
    way = f" by {', '.join(shown.via)}" if shown.via else ""
    edited = "; its solution has been edited since" if shown.edited_since else ""
    yield f"{counted(shown.times, 'time')}{way}, last {minute(shown.last)}{edited}"
    if shown.triggers:
        yield f"its triggers: {', '.join(shown.triggers)}"
    distinct = list(dict.fromkeys((o.kind, o.text, o.command) for o in shown.occasions))
    for kind, text, command in distinct[:_MOST_OCCASIONS]:
        yield f"for the {kind}: {text}" + (f" (after: {command})" if command else "")
    if (more := len(distinct) - _MOST_OCCASIONS) > 0:
        yield f"and for {more:,} more, in --json"


def _said(said: Said) -> Iterator[str]:
    verb = said.outcome if said.outcome == "confirmed" else f"flagged as {said.outcome}"
    yield f"{minute(said.at)} {verb}: {_named(said.record)}"
    yield from (f"{k}: {v}" for k, v in (("note", said.note), ("shown for", said.failure)) if v)


def _inherited(claim: Inherited) -> Iterator[str]:
    state = "" if claim.still_held else "; since replaced"
    yield f"{claim.key} = {claim.value} (from {claim.source}, {minute(claim.at)}{state})"


def _handoff(handoff: Handoff) -> Iterator[str]:
    state = f"closed by {handoff.done_by}" if handoff.done_by else "open"
    route = f"{handoff.author} to {handoff.to or 'anyone'}"
    yield f"{minute(handoff.at)} {route}, {state} ({handoff.id})"
    yield handoff.text
    if handoff.next:
        yield f"next: {handoff.next}"
