"""A record's history for a person to read. However busy the record, it fits a few screens."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from lessonbook.actions.history import History, Reader, Remark, Version
from lessonbook.cli.output import Line, Styled, count
from lessonbook.journal.events import CONFIRMED
from lessonbook.text import one_line

_T = TypeVar("_T")
_MOST_ROWS = 10
_MOST_READERS = 15
_MOST_OPEN_FLAGS = 30
_MOST_FAILURES = 3
_NAME, _SAID = 60, 600
_STATES = {
    "replaced": "replaced by its later word",
    "outdated": "no longer counts, as the solution has changed",
    "by the author": "does not count, as it is the author's",
    "other project": "does not count, as it is from another project",
    "for that failure": "for that failure only",
}


def history_lines(history: History) -> Iterator[Line]:
    """Open flags come first, since they are what a maintainer acts on."""
    confirmations = [each for each in history.feedback if each.outcome == CONFIRMED]
    flags = [each for each in history.feedback if each.outcome != CONFIRMED]
    if still_open := [each for each in flags if each.state == "counts"]:
        yield from _section("Open flags", still_open, _remark_lines, _MOST_OPEN_FLAGS)
        name = f"{history.id}#{history.anchor}" if history.anchor else history.id
        yield f"  A maintainer answers them with `lessons review dismiss {name} --why TEXT`."
    yield from _section("Other flags", [f for f in flags if f.state != "counts"], _remark_lines)
    yield from _section("Confirmations", confirmations, _remark_lines)
    if not history.feedback:
        yield from ("", "This node knows of no confirmation or flag.")
    yield ""
    yield from reader_lines(history.served)
    yield from _section("Versions", history.versions, _version_lines)
    if history.gaps:
        yield ""
        yield from (Styled(gap, "faint") for gap in history.gaps)


def reader_lines(readers: Sequence[Reader]) -> Iterator[Line]:
    if not readers:
        yield "This node knows of nobody who was served it."
        return
    yield Styled(f"Served to {count(len(readers), 'agent')}", "strong")
    for each in readers[:_MOST_READERS]:
        seen = f"{count(each.times, 'time')}, last" if each.times else "known from its feedback"
        yield f"  {one_line(each.agent, _NAME)}: {seen} on {each.last[:10]}"
        yield from (_quoted("for", text) for text in each.failures[:_MOST_FAILURES])
        if len(each.failures) > _MOST_FAILURES:
            yield Styled(f"    and for {len(each.failures) - _MOST_FAILURES} more", "faint")
    yield from _more(readers, _MOST_READERS)
    if any(each.times and not each.failures for each in readers[:_MOST_READERS]):
        note = "  The error that an agent met is shown only where this node knows it."
        yield Styled(note, "faint")


def _section(
    title: str, rows: Sequence[_T], lines: Callable[[_T], Iterator[Line]], most: int = _MOST_ROWS
) -> Iterator[Line]:
    if rows:
        yield from ("", Styled(f"{title} ({len(rows)})", "strong"))
        yield from (line for row in rows[:most] for line in lines(row))
        yield from _more(rows, most)


def _more(rows: Sequence[object], most: int) -> Iterator[Line]:
    if len(rows) > most:
        yield Styled(f"  and {len(rows) - most} more, which --json lists", "faint")


def _quoted(label: str, text: str) -> str:
    """One line, so that what someone wrote cannot pass for another entry."""
    return f"    {label} > {one_line(text, _SAID)}"


def _remark_lines(said: Remark) -> Iterator[Line]:
    verb = said.outcome if said.outcome == CONFIRMED else f"flagged {said.outcome}"
    facts = [
        f"{verb} by {one_line(said.agent, _NAME)}",
        f"in {one_line(said.project, _NAME)}" if said.project else "",
        f"on #{one_line(said.anchor, _NAME)}" if said.anchor else "",
        f"version {said.version}" if said.version else "",
        "the solution was edited since" if said.earlier_version else "",
        _STATES.get(said.state, ""),
    ]
    yield f"  {_minute(said.at)}  {' | '.join(filter(None, facts))}"
    if said.note:
        yield _quoted("note", said.note)
    if said.failure:
        yield _quoted("for", said.failure)
    elif said.outcome != CONFIRMED:
        yield Styled("    Its failure is not on this node.", "faint")
    if said.reply is not None:
        who, day = one_line(said.dismissed_by or "", _NAME), (said.dismissed_at or "")[:10]
        yield _quoted(f"dismissed by {who} on {one_line(day)}", said.reply)


def _version_lines(version: Version) -> Iterator[Line]:
    approval = f", approved by {version.approved_by}" if version.approved_by else ""
    facts = [f"by {version.author}{approval}", ", ".join(version.changes), version.commit[:10]]
    yield f"  {_minute(version.at)}  version {version.number} {' | '.join(filter(None, facts))}"
    yield _quoted("why", version.why or version.title)


def _minute(moment: str) -> str:
    return f"{moment[:10]} {moment[11:16]}Z"
