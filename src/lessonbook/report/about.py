"""`report --about`: what steered one agent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from lessonbook.actions.memory import fleet_claims
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import NotFoundError
from lessonbook.journal.claims import claim_key
from lessonbook.journal.events import ClaimEvent, DoneEvent, FailureEvent, MemoryEvent
from lessonbook.journal.incidents import Trail, failure_behind, failure_line, trail
from lessonbook.journal.queries import last_heard
from lessonbook.journal.standing import solution_version
from lessonbook.report.figures import Period
from lessonbook.search.index.reader import LANES
from lessonbook.search.results import Entry
from lessonbook.text import composed, name_key, one_line

_WARNING = "preflight"  # the `via` of a serving before a command
_Row = dict[str, object]


def about(corpus: LocalCorpus, agent: str, period: Period) -> _Row:
    """The object that docs/report.md describes. Each list has the newest first."""
    journal, names = corpus.journal, _spellings(corpus, agent)
    past = trail(journal, None, names, period.bounds)
    subjects = {event.subject for event in (*past.servings, *past.feedback)}
    found = corpus.searcher.of_subjects([*filter(None, subjects)], LANES)
    entries = {e.record.subject: e for e in sorted(found, key=lambda e: e.lane == "reviewed")}
    feedback = []
    for event in past.feedback:
        told = _fields(event, "outcome", "note", "at", failure=failure_behind(journal, event))
        feedback.append(told | {"record": _named(event.subject, entries)})
    return {
        "about": names[0],
        "period": period,
        "share": corpus.share,
        "served": [*_servings(past, entries, warned=False)],
        "warned": [*_servings(past, entries, warned=True)],
        "feedback": feedback,
        "inherited_claims": [*_inherited(corpus, names, period)],
        "handoffs": [*_handoffs(corpus, names[0], period)],
    }


def _fields(item: object, *names: str, **more: object) -> _Row:
    return {name: getattr(item, name) for name in names} | more


def _spellings(corpus: LocalCorpus, agent: str) -> list[str]:
    """The agent's name in each letter case that its events, or handoffs to it, have."""
    known = {composed(e.agent) for e in last_heard(corpus.journal, "~") if e.job != "curate"}
    known |= {e.to for e in corpus.journal.events(MemoryEvent, subject="handoff") if e.to}
    if names := sorted(name for name in known if name_key(name) == name_key(agent.strip())):
        return names
    near = ", ".join(one_line(name, 40) for name in get_close_matches(agent, known, 8, 0))
    raise NotFoundError(
        f"This node's journal has no agent named {one_line(agent)!r}. "
        + (f"It knows {near}{', and others' if len(known) > 8 else ''}. " if near else "")
        + "`lessons sync` fetches other nodes' events."
    )


def _named(subject: str, entries: dict[str, Entry]) -> _Row:
    """A record as it stands now."""
    if not (entry := entries.get(subject)):
        return {"id": subject, "title": "", "status": "unknown", "reviewed": False}
    state = {"status": entry.status, "reviewed": entry.lane == "reviewed"}
    return _fields(entry.record, "id", title=one_line(entry.record.title), **state)


def _servings(past: Trail, entries: dict[str, Entry], *, warned: bool) -> Iterator[_Row]:
    by_subject, occasions = defaultdict(list), defaultdict(list)
    for event in (each for each in past.servings if (each.via == _WARNING) == warned):
        by_subject[event.subject].append(event)
    for seen in () if warned else past.showings:
        command = one_line(seen.command) if isinstance(seen, FailureEvent) else ""
        for subject in seen.shown if (text := failure_line(seen)) else ():
            row = _fields(seen, "at", "kind", "project", text=text, command=command)
            occasions[subject].append(row)
    for subject, same in by_subject.items():
        record, last = entries[subject].record if subject in entries else None, same[0]
        yield {
            "record": _named(subject, entries),
            "times": sum(event.times for event in same),
            "last": last.at,
            "via": sorted({one_line(event.via, 20) for event in same if event.via}),
            "edited_since": bool(record and last.version not in ("", solution_version(record))),
            "occasions": occasions[subject],
            "triggers": record.triggers if record and warned else (),
        }


def _inherited(corpus: LocalCorpus, names: Sequence[str], period: Period) -> Iterator[_Row]:
    claims = fleet_claims(corpus)
    for event in reversed(corpus.journal.events(ClaimEvent)):
        if event.inherited_from and event.agent in names and period.holds(event.at):
            held = claims.held_by(event.agent).get(claim_key(event.subject))
            is_held = bool(held and (held.origin, held.value) == ("inherited", event.value))
            origin = {"key": event.subject, "source": event.inherited_from}
            yield _fields(event, "value", "at", **origin, still_held=is_held)


def _handoffs(corpus: LocalCorpus, agent: str, period: Period) -> Iterator[_Row]:
    """The handoffs that the agent wrote, got or closed, and the open ones for anyone."""
    closers = {event.subject: event.agent for event in corpus.journal.events(DoneEvent)}
    for e in reversed(corpus.journal.events(MemoryEvent, subject="handoff")):
        id = f"handoff:{e.id}"
        closer = closers.get(id)
        is_involved = name_key(agent) in map(name_key, (e.agent, e.to, closer or ""))
        if period.holds(e.at) and (is_involved or not (e.to or closer)):
            yield _fields(e, "text", "next", "to", "at", id=id, author=e.agent, done_by=closer)
