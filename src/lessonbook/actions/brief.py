"""`brief`: what an agent should know when it starts, and the maintainers' news for it.

A hook reads this at every start, so it uses only what the last sync left on the node.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from lessonbook.actions.recording import capture
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.database import JournalError
from lessonbook.journal.events import ClaimEvent, MemoryEvent, NoticeEvent, days_ago
from lessonbook.journal.memories import open_handoffs, recent_memories
from lessonbook.journal.queries import subjects, was_served
from lessonbook.records.model import Record
from lessonbook.review.known_queue import KnownProposal, KnownQueue, Told, read_queue
from lessonbook.search.results import Filters
from lessonbook.state import short_hash
from lessonbook.text import name_key, one_line

if TYPE_CHECKING:
    from lessonbook.actions.brief_results import News

_RECORDS_NAMED = 5
DEFAULT_BUDGET = 2000
LEAST_BUDGET = 200
_RECENT_DAYS = 14
_RECENT_ITEMS = 5
_HANDOFFS_READ = 100
_HEADINGS = ("Open handoffs:", "New decisions:", "Open divergences:", "Your recent work:")
_NEWS_HEADING = "From the maintainers:"
_MORE_NEWS = "{} more from the maintainers did not fit; see `lessons brief`."
_SHORTEST_REASON = 40
_MORE = "{} more did not fit; see `lessons memory list` and `lessons gaps`."


class Item(NamedTuple):
    id: str
    text: str
    agent: str
    reviewed: bool = False

    @property
    def line(self) -> str:
        mark = "reviewed" if self.reviewed else f"unreviewed, from {one_line(self.agent, 60)}"
        return f"- {self.id} ({mark}): {self.text}"


class Briefing(NamedTuple):
    sections: list[list[Item]]  # one for each heading
    omitted: int
    text: str
    news: tuple["News", ...]
    waiting: str


def brief(
    corpus: LocalCorpus, agent: str, budget: int, *, unasked: bool = False, with_news: bool = True
) -> Briefing:
    """A brief whose `text` has at most `budget` characters, the most pressing items first.

    What is given `unasked` is only what concerns this agent, and unreviewed only with `trust`.
    A maintainer's decisions need no `trust`, and count as told once they have fitted.
    """
    if budget < LEAST_BUDGET:
        raise LessonsError(f"The budget is in characters, and must be at least {LEAST_BUDGET}.")
    allowed = _brief_sections(corpus, agent, min(500, budget // 4), unasked)
    room = budget - len(_MORE) - 8
    waiting = "" if unasked else waiting_line(corpus, agent)
    untold = list(_untold_news(corpus, agent)) if with_news else []
    news, lines = _fitted_news(untold, room - len(waiting), budget // 3)
    lines = [waiting, *lines] if waiting else lines
    room -= sum(len(line) + 1 for line in lines)
    kept: list[list[Item]] = [[] for _ in allowed]
    # Sections take turns, so that a long one does not crowd the others out.
    for turn in range(max(map(len, allowed))):
        for heading, items, chosen in zip(_HEADINGS, allowed, kept, strict=True):
            if turn < len(items):
                cost = len(items[turn].line) + 1 + (0 if chosen else len(heading) + 1)
                if cost <= room:
                    room -= cost
                    chosen.append(items[turn])
    total, shown = sum(map(len, allowed)), sum(map(len, kept))
    for heading, items in zip(_HEADINGS, kept, strict=True):
        lines += [heading, *(item.line for item in items)] if items else []
    text = "\n".join([*lines, _MORE.format(total - shown)] if total > shown else lines)
    Told(corpus.state.told, agent).note(*(each.key for each in news))
    # Where servings are shared, so is this, or each new node of the agent's would say it again.
    retractions = [each.key for each in news if each.kind == "retracted"]
    capture(corpus, agent, [NoticeEvent(subject=key, once=key) for key in retractions])
    return Briefing(kept, total - shown + len(untold) - len(news), text, tuple(news), waiting)


def published_decisions(corpus: LocalCorpus) -> list[Record]:
    wanted = Filters(kinds=("decision",), lanes=("reviewed",), published_only=True)
    return [entry.record for entry in corpus.searcher.records(wanted)]


def changes_requested(corpus: LocalCorpus, queue: KnownQueue, agent: str) -> Iterator["News"]:
    for proposal in queue.returned_to(agent):
        if not _is_dealt_with(corpus, proposal):
            for request in proposal.unanswered:
                key = _key("changes", proposal.id, request.commit, request.at, request.why)
                id, step = _plain(proposal.id), _how_to_rework(proposal)
                yield _news("changes requested", id, request.why, step, key, request.by)


def waiting_line(corpus: LocalCorpus, agent: str) -> str:
    """What waits for a maintainer's review. Empty if nothing does, or for another agent."""
    queue = read_queue(corpus.state.known_queue)
    if not queue.is_maintainer(agent):
        return ""
    from lessonbook.actions.flags import open_flags  # no hook needs it

    counts = {"proposal": sum(not p.unanswered for p in queue.proposals), "note": queue.notes}
    with suppress(JournalError):
        counts["flagged lesson"] = len(open_flags(corpus, with_failures=False))
    parts = [f"{n} {noun}s" if n > 1 else f"1 {noun}" for noun, n in counts.items() if n]
    return f"Waiting for your review: {', '.join(parts)}. Run `lessons review`." if parts else ""


def _untold_news(corpus: LocalCorpus, agent: str) -> Iterator["News"]:
    """The news that the agent has not been told, the most pressing first."""
    told, queue = Told(corpus.state.told, agent), read_queue(corpus.state.known_queue)
    with suppress(JournalError):
        for record in corpus.searcher.retracted():
            key = _key("retracted", record.subject, record.reason)
            is_told = told.has(key) or corpus.journal.events(NoticeEvent, subject=key, agent=agent)
            if not is_told and was_served(corpus.journal, record.subject, agent):
                step = "Do not rely on it, and check what you did because of it."
                yield _news("retracted", _plain(record.id), record.reason, step, key)
    yield from (each for each in changes_requested(corpus, queue, agent) if not told.has(each.key))
    for kind, decided in (("published", queue.too_late), ("rejected", queue.rejections)):
        for each in reversed(decided):
            key = _key(kind, each.id, each.reason)
            if name_key(each.agent) == name_key(agent) and not told.has(key):
                yield _news(kind, each.id, each.reason, _what_is_left(kind, each.drafts), key)


def _news(*fields: Any) -> "News":
    from lessonbook.actions.brief_results import News  # most starts have none

    return News(*fields)


def _what_is_left(kind: str, records: Sequence[str]) -> str:
    id = _plain(records[0]) if len(records) == 1 else "ID"
    if kind == "published":
        return f"To take it back: `lessons retract {id} --why TEXT`."
    if not records:
        return "Do not send it again as it is."
    return (
        f"Search now leaves its draft out. `lessons discard {id}` deletes that; to try again, use "
        "`lessons edit` and `lessons propose` with the same id, or the `rework` tool."
    )


def _is_dealt_with(corpus: LocalCorpus, proposal: KnownProposal) -> bool:
    """Whether it was revised, withdrawn or decided on this node since the queue was read."""
    from lessonbook.review.outbox import Outbox  # most starts have no request

    item = Outbox(corpus.state.outbox).get(proposal.id)
    if not item:
        return False
    return item.state not in ("sent", "conflict") or proposal.commit in item.commits[:-1]


def _how_to_rework(proposal: KnownProposal) -> str:
    records = [_plain(id) for id in proposal.records]
    if not proposal.is_from_outbox or not records:
        return "Push a new commit to its branch."
    giving_up = f"To give it up: `lessons discard {proposal.id}`, or the `withdraw` tool."
    if proposal.is_retraction:
        return f"To rework it: `lessons retract {records[0]} --why TEXT`. {giving_up}"
    id = records[0] if len(records) == 1 else "ID"
    named = [*records[:_RECORDS_NAMED], "…"] if len(records) > _RECORDS_NAMED else records
    among = f" Its ids: {', '.join(named)}." if len(records) > 1 else ""
    return (
        f"To rework it: `lessons edit {id}`, change the file that it names, then "
        f"`lessons propose {id}`; or the `rework` tool with that id.{among} {giving_up}"
    )


def _key(*parts: str) -> str:
    return short_hash(ascii(parts))


def _plain(id: str) -> str:
    """The id if it is safe in a command. Whoever proposes a file or a branch chooses its id."""
    return id if re.fullmatch(r"\w[\w./:-]{0,150}", id) else "ID"


def _fitted_news(untold: list["News"], room: int, width: int) -> tuple[list["News"], list[str]]:
    """The news that fits, and its lines. Only the first has its reason cut to make it fit."""
    left = room - len(_NEWS_HEADING) - len(_MORE_NEWS) - 8
    kept: dict[News, str] = {}
    for each in untold:
        line = each.line(width)
        if len(line) > left and not kept:
            line = each.line(max(_SHORTEST_REASON, left - len(each.line(1)) - 1))
        if len(line) < left:
            kept[each], left = line, left - len(line) - 1
    lines = [_NEWS_HEADING, *kept.values()] if kept else []
    more = _MORE_NEWS.format(len(untold) - len(kept))
    return list(kept), [*lines, more] if len(kept) < len(untold) and len(more) < room else lines


def _brief_sections(corpus: LocalCorpus, agent: str, width: int, unasked: bool) -> list[list[Item]]:
    def item(memory: MemoryEvent) -> Item:
        details = {"Next": memory.next, "Task": memory.task, "Findings": memory.findings}
        text = " ".join([memory.text, *(f"{name}: {v}" for name, v in details.items() if v)])
        return Item(f"{memory.subject}:{memory.id}", one_line(text, width), memory.agent)

    journal, since = corpus.journal, days_ago(_RECENT_DAYS)
    published = published_decisions(corpus)
    new = (record for record in published if record.updated >= since[:10])
    decisions = [Item(each.id, one_line(each.title, width), each.author, True) for each in new]
    if unasked and not corpus.settings.trust:
        return [[], decisions, [], []]
    project = corpus.project.name if corpus.project.is_repository else None
    decided = recent_memories(journal, project, since, _RECENT_ITEMS, kind="decision")
    decisions += [item(each) for each in decided if each.agent != agent]
    handoffs = open_handoffs(journal, agent, _HANDOFFS_READ, project)
    listed = {event.id for event in handoffs}
    own = recent_memories(journal, project, since, _RECENT_ITEMS, author=agent)
    recent = [e for e in own if e.id not in listed and not (unasked and e.subject == "handoff")]
    keys = None
    if unasked and (keys := subjects(journal, ClaimEvent, agent=agent)):
        keys &= subjects(journal, ClaimEvent, since=since)
    divergences = []
    if keys or not unasked:
        from lessonbook.journal.claims import Claims, describe_claims  # most agents make none

        divergences = [
            Item(one_line(each.key, 80), one_line(describe_claims(each), width), "several agents")
            for each in Claims(journal, published, keys).divergences()
            if not unasked or any(claim.agent == agent for claim in each.claims)
        ]
    return [list(map(item, handoffs)), decisions, divergences, list(map(item, recent))]
