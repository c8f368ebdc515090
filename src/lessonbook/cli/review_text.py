"""The inbox, a proposal, a note and a flagged lesson, as a maintainer reads them."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from lessonbook.actions.flags import FAILED, Flag, FlaggedLesson
from lessonbook.actions.inbox import Inbox, InboxItem
from lessonbook.actions.review import Reviewed
from lessonbook.cli.output import Line, Styled, count, finding_lines, quoted, table
from lessonbook.journal import events, memories
from lessonbook.records.lint import Finding
from lessonbook.review.forms import without_unanswered
from lessonbook.review.inspection import Inspection, is_control
from lessonbook.review.proposals import FiledNote
from lessonbook.text import one_line

_FLAGS_LISTED = 5


def item_heading(item: InboxItem) -> str:
    met = f", met in {count(item.recurrences, 'conversation')}" if item.recurrences else ""
    return f"{item.kind} {' '.join(item.ids)} ({_age(item.since)}{met})"


def _age(since: str) -> str:
    if not since:
        return "?"
    seconds = (datetime.now(UTC) - datetime.fromisoformat(since)).total_seconds()
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{int(seconds // n)}{unit}" for unit, n in units if seconds >= n), "now")


def inbox_lines(inbox: Inbox, *, whole_ids: bool = False) -> Iterator[Line]:
    if not inbox.items:
        yield "Nothing waits for review."
        return
    flags = {lesson.id: lesson.flags for lesson in inbox.flags}
    ids = [id for item in inbox.items for id in item.ids]
    names = {id: id for id in ids} if whole_ids else _short_names(ids)
    rows = [_row(item, names[item.ids[0]]) for item in inbox.items]
    heading, *lines = table([("", "ID", "AGE", "FROM", ""), *rows])
    yield Styled(heading, "faint")
    for item, line in zip(inbox.items, lines, strict=True):
        yield Styled(line, "faint") if item.waits_for_author else line
        for detail in _details(item, flags[item.ids[0]] if item.kind == "flag" else (), names):
            yield Styled(f"{'':10}{detail}", "caution" if item.kind == "flag" else "faint")
    proposals = count(len(inbox.queue.proposals), "proposal")
    if returned := sum(item.waits_for_author for item in inbox.items):
        proposals += f" ({returned} back with {'its author' if returned == 1 else 'their authors'})"
    notes, flagged = count(len(inbox.queue.notes), "note"), count(len(flags), "flagged lesson")
    yield f"{proposals}, {notes} and {flagged}."
    if mistakes := sum(len(item.ids) for item in inbox.items if item.kind == "mistake"):
        yield f"{count(mistakes, 'recorded mistake')}, in search as unreviewed unless rejected."
    yield "Next: lessons review show ID, or at a terminal: lessons review"


def _short_names(ids: Sequence[str]) -> dict[str, str]:
    """By id, its random ending if no other item shares that, and otherwise the id."""
    endings = {id: id.rpartition("-")[2] for id in ids}
    random = {id: end for id, end in endings.items() if re.fullmatch("[0-9a-f]{6,}", end)}
    unique = {id: end for id, end in random.items() if sum(i.endswith(end) for i in ids) == 1}
    return {id: unique.get(id, id) for id in ids}


def _row(item: InboxItem, name: str) -> tuple[str, ...]:
    first, *others = item.authors
    authors = one_line(first, 20) + (f" +{len(others)}" if others else "")
    marks = ["not checked"] if item.concerns is None else list(item.concerns)
    if item.requests:
        marks.insert(0, "changes requested" if item.waits_for_author else "reworked")
    summary = f"[{', '.join(marks)}] {item.title}" if marks else item.title
    return item.kind, name, _age(item.since), authors, summary


def _details(item: InboxItem, flags: Sequence[Flag], names: dict[str, str]) -> Iterator[str]:
    if item.recurrences:
        yield f"Its failure was met in {count(item.recurrences, 'conversation')}."
    if len(item.ids) > 1:
        yield f"{len(item.ids)} identical {item.kind}s: {' '.join(names[id] for id in item.ids)}"
    for flag in flags[-_FLAGS_LISTED:]:
        yield f"{_flag_heading(flag)}: {one_line(flag.note, 300) or 'no note'}"
    if len(flags) > _FLAGS_LISTED:
        yield f"and {len(flags) - _FLAGS_LISTED} earlier flags"


def _flag_heading(flag: Flag) -> str:
    if flag.reason == FAILED:
        return f"failed for {one_line(flag.agent, 60)}"
    earlier = ", of an earlier version" if flag.earlier_version else ""
    return f"{flag.reason}, says {one_line(flag.agent, 60)}{earlier}"


def flag_lines(lessons: Sequence[FlaggedLesson]) -> Iterator[Line]:
    for lesson in lessons:
        against, backing = len(lesson.flags), lesson.confirmations
        standing = f"{count(against, 'flag')} and {count(backing, 'confirmation')}"
        silenced = " Hooks no longer show it." if lesson.silenced else ""
        yield Styled(f"{lesson.id} has {standing}.{silenced}", "caution")
        for flag in lesson.flags:
            label = "Its error" if flag.reason == FAILED else "It was shown for"
            failure = f"\n{label}: {flag.failure}" if flag.failure else ""
            said = (flag.note or "(no note)") + failure
            yield from quoted(f"{_flag_heading(flag)} ({flag.at[:10]})", said)


def note_lines(note: FiledNote) -> Iterator[Line]:
    yield Styled(f"Note {note.id} from {note.author}: {note.title}", "strong")
    yield from quoted("Unreviewed text", without_unanswered(note.body))


def mistake_lines(told: events.MistakeEvent) -> Iterator[Line]:
    where = one_line(told.project) or "every project"
    yield Styled(f"mistake:{told.id} from {one_line(told.agent, 60)}, for {where}", "strong")
    yield from quoted("Unreviewed text", memories.mistake_record(told).body)
    if told.subject:
        yield f"Its warning is for `{one_line(told.subject)}`."


def proposal_lines(found: Reviewed) -> Iterator[Line]:
    proposal, inspection = found.proposal, found.inspection
    yield Styled(proposal.title, "strong")
    account = proposal.account and f"account {proposal.account}"
    facts = [f"by {proposal.author}", account, proposal.commit[:10], proposal.url]
    yield " | ".join(filter(None, facts))
    if control := [each for each in inspection.findings if is_control(each)]:
        yield Styled("This changes the settings, the workflows or the maintainers:", "caution")
        yield from finding_lines(control)
    yield from quoted("Commit message", inspection.message)
    yield from _diff_lines(inspection.diff)
    yield ""
    for request in found.requests:
        state = "reworked since" if request.reworked else "not reworked yet"
        label = f"{request.by} asked for changes on {request.at[:10]} ({state})"
        yield from quoted(label, request.why or "(no text)")
    if found.since_request:
        yield Styled("Changed since the request:", "strong")
        yield from _diff_lines(found.since_request)
        yield ""
    elif any(request.reworked for request in found.requests):
        yield "The remote no longer has the version that was returned, so it cannot be compared."
    yield from flag_lines(found.flags)
    yield from check_lines(inspection, shown=control)


def _diff_lines(diff: str) -> Iterator[Line]:
    for line in diff.split("\n"):
        style = {"+": "added", "-": "bad", "@": "faint"}.get(line[:1])
        yield Styled(line, style) if style else line


def check_lines(inspection: Inspection, shown: Sequence[Finding] = ()) -> Iterator[Line]:
    yield from finding_lines(each for each in inspection.findings if each not in shown)
    if not inspection.findings:
        yield "No findings in lint, secrets, hidden text, commands, sign-off or evidence."
    for each in inspection.duplicates:
        where = "published" if each.reviewed else "also proposed"
        yield Styled(f"Likely duplicate: {each.of} resembles {each.id} ({where}).", "caution")
    for trial in inspection.search_trials:
        result = trial.result
        if result.found:
            yield f"{trial.id} is found by its own error text, at rank {result.rank}."
        else:
            yield Styled(f"{trial.id} is not found by its own error text. Add `errors`.", "caution")
        if result.displaces:
            yield Styled(f"It takes first place from {', '.join(result.displaces)}.", "caution")
