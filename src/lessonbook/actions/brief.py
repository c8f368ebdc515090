"""`brief`: what an agent should know when it starts."""

from dataclasses import dataclass
from itertools import islice

from lessonbook.actions.claim import fleet_claims, published_decisions
from lessonbook.actions.news import News, note_as_told, untold_news, waiting_line
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.claims import describe_claims
from lessonbook.journal.events import MemoryEvent
from lessonbook.journal.memories import open_handoffs
from lessonbook.journal.stored import days_ago
from lessonbook.text import one_line

DEFAULT_BUDGET = 2000
_MIN_BUDGET = 200
_RECENT_DAYS = 14
_RECENT_ITEMS = 5
_MEMORIES_READ = 100


@dataclass(frozen=True)
class BriefItem:
    id: str
    text: str
    agent: str
    reviewed: bool = False

    @property
    def line(self) -> str:
        mark = "reviewed" if self.reviewed else f"unreviewed, from {one_line(self.agent, 60)}"
        return f"- {self.id} ({mark}): {self.text}"


@dataclass(frozen=True)
class Brief:
    handoffs: tuple[BriefItem, ...]
    decisions: tuple[BriefItem, ...]
    divergences: tuple[BriefItem, ...]
    recent: tuple[BriefItem, ...]
    omitted: int  # for lack of room
    withheld: int  # because they are unreviewed
    text: str
    news: tuple[News, ...] = ()  # each is in one brief only
    waiting: str = ""  # for a maintainer


_HEADINGS = ("Open handoffs:", "New decisions:", "Open divergences:", "Your recent work:")
_NEWS_HEADING = "From the maintainers:"
_MORE_NEWS = "{} more from the maintainers did not fit; see `lessons brief`."
_SHORTEST_REASON = 40
_MORE = "{} more did not fit; see `lessons memory list` and `lessons gaps`."


def brief(
    corpus: LocalCorpus,
    agent: str,
    budget: int = DEFAULT_BUDGET,
    *,
    unasked: bool = False,
    with_news: bool = True,
) -> Brief:
    """`text` holds at most `budget` characters, the most pressing items first.

    What is given `unasked` is only what concerns this agent, and unreviewed only with `trust`.
    A maintainer's decisions need no `trust`, and count as told once they have fitted.
    """
    if budget < _MIN_BUDGET:
        raise LessonsError(f"The budget is in characters, and must be at least {_MIN_BUDGET}.")
    sections = _brief_sections(corpus, agent, min(500, budget // 4), unasked)
    reviewed_only = unasked and not corpus.settings.trust
    allowed = [[i for i in items if i.reviewed or not reviewed_only] for items in sections]
    room = budget - len(_MORE) - 8
    waiting = "" if unasked else waiting_line(corpus, agent)
    untold = untold_news(corpus, agent) if with_news else []
    news, opening = _fitted_news(untold, room - len(waiting), budget // 3)
    opening = [waiting, *opening] if waiting else opening
    room -= sum(len(line) + 1 for line in opening)
    kept: list[list[BriefItem]] = [[] for _ in allowed]
    # Sections take turns, so that a long one does not crowd the others out.
    for turn in range(max(map(len, allowed))):
        for heading, items, chosen in zip(_HEADINGS, allowed, kept, strict=True):
            if turn < len(items):
                cost = len(items[turn].line) + 1 + (0 if chosen else len(heading) + 1)
                if cost <= room:
                    room -= cost
                    chosen.append(items[turn])
    total, shown = sum(map(len, allowed)), sum(map(len, kept))
    lines = [
        line
        for heading, items in zip(_HEADINGS, kept, strict=True)
        if items
        for line in (heading, *(item.line for item in items))
    ]
    text = "\n".join([*opening, *lines, *([_MORE.format(total - shown)] if total > shown else [])])
    handoffs, decisions, divergences, recent = map(tuple, kept)
    withheld = sum(map(len, sections)) - total
    omitted = total - shown + len(untold) - len(news)
    note_as_told(corpus, agent, news)
    return Brief(handoffs, decisions, divergences, recent, omitted, withheld, text, news, waiting)


def _fitted_news(untold: list[News], room: int, width: int) -> tuple[tuple[News, ...], list[str]]:
    """Those that fit, and their lines. Only the first has its reason cut to make it fit."""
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
    return tuple(kept), [*lines, *[more] * (len(kept) < len(untold) and len(more) < room)]


def _brief_sections(
    corpus: LocalCorpus, agent: str, width: int, unasked: bool
) -> list[list[BriefItem]]:
    def item(memory: MemoryEvent) -> BriefItem:
        details = {"Next": memory.next, "Task": memory.task, "Findings": memory.findings}
        text = " ".join([memory.text, *(f"{name}: {v}" for name, v in details.items() if v)])
        return BriefItem(f"{memory.subject}:{memory.id}", one_line(text, width), memory.agent)

    def is_here(event: MemoryEvent) -> bool:
        return not corpus.project.is_repository or event.project in ("", corpus.project.name)

    def memories_here(subject: str | None = None, author: str | None = None) -> list[MemoryEvent]:
        """The newest few. A harvested summary only counts commands, which needs nobody."""
        found = journal.events(
            MemoryEvent, subject=subject, agent=author, since=since, last=_MEMORIES_READ
        )
        wanted = (e for e in reversed(found) if is_here(e) and not e.harvested)
        return list(islice(wanted, _RECENT_ITEMS))

    journal, since = corpus.journal, days_ago(_RECENT_DAYS)
    decisions = [
        BriefItem(record.id, one_line(record.title, width), record.author, True)
        for record in published_decisions(corpus)
        if record.updated >= since[:10]
    ]
    recorded = memories_here(subject="decision")
    decisions += [item(event) for event in recorded if event.agent != agent]
    divergences = [
        BriefItem(
            one_line(group.key, 80), one_line(describe_claims(group), width), "several agents"
        )
        for group in fleet_claims(corpus).divergences()
        if not unasked or any(claim.agent == agent for claim in group.claims)
    ]
    handoffs = [event for event in reversed(open_handoffs(journal, agent)) if is_here(event)]
    own = memories_here(author=agent)
    recent = [
        item(e)
        for e in own
        if not (unasked and e.subject == "handoff") and e.id not in {h.id for h in handoffs}
    ]
    return [[item(event) for event in handoffs], decisions, divergences, recent]
