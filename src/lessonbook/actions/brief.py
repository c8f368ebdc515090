"""`brief`: what an agent should know when it starts."""

from dataclasses import dataclass
from itertools import islice

from lessonbook.actions.claim import fleet_claims, published_decisions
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


_HEADINGS = ("Open handoffs:", "New decisions:", "Open divergences:", "Your recent work:")
_MORE = "{} more did not fit; see `lessons memory list` and `lessons gaps`."


def brief(
    corpus: LocalCorpus, agent: str, budget: int = DEFAULT_BUDGET, *, unasked: bool = False
) -> Brief:
    """`text` holds at most `budget` characters, the most pressing items first.

    What is given `unasked` is only what concerns this agent, and unreviewed only with `trust`.
    """
    if budget < _MIN_BUDGET:
        raise LessonsError(f"The budget is in characters, and must be at least {_MIN_BUDGET}.")
    sections = _brief_sections(corpus, agent, min(500, budget // 4), unasked)
    reviewed_only = unasked and not corpus.settings.trust
    allowed = [[i for i in items if i.reviewed or not reviewed_only] for items in sections]
    room = budget - len(_MORE) - 8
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
    text = "\n".join([*lines, *([_MORE.format(total - shown)] if total > shown else [])])
    handoffs, decisions, divergences, recent = map(tuple, kept)
    withheld = sum(map(len, sections)) - total
    return Brief(handoffs, decisions, divergences, recent, total - shown, withheld, text)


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
