"""What an agent should know when it starts, and what the fleet does not know yet."""

from collections import defaultdict
from dataclasses import dataclass

from lessonbook.actions.claiming import fleet_claims, published_decisions
from lessonbook.actions.remembering import as_memory
from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.journal.claims import KeyedClaims
from lessonbook.journal.events import Event, days_ago
from lessonbook.journal.memories import open_handoffs
from lessonbook.records.text import one_line
from lessonbook.search.failures import error_line
from lessonbook.search.results import Filters

DEFAULT_BUDGET = 2000
_MIN_BUDGET = 200
_RECENT_DAYS = 14
_RECENT_ITEMS = 5
_WEAK_CERTAINTY = 0.5
_MAX_MISSES = 50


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


@dataclass(frozen=True)
class Miss:
    error: str
    count: int
    agents: tuple[str, ...]
    last: str


@dataclass(frozen=True)
class Gaps:
    misses: tuple[Miss, ...]
    divergences: tuple[KeyedClaims, ...]
    weak_claims: tuple[KeyedClaims, ...]


_HEADINGS = ("Open handoffs:", "New decisions:", "Open divergences:", "Your recent work:")
_MORE = "{} more did not fit; see `lessons memory list` and `lessons gaps`."


def brief(
    corpus: Corpus, agent: str, budget: int = DEFAULT_BUDGET, *, reviewed_only: bool = False
) -> Brief:
    """`text` holds at most `budget` characters, the most pressing items first."""
    if budget < _MIN_BUDGET:
        raise LessonsError(f"The budget is in characters, and must be at least {_MIN_BUDGET}.")
    sections = _brief_sections(corpus, agent, width=min(500, budget // 4))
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


def _brief_sections(corpus: Corpus, agent: str, width: int) -> list[list[BriefItem]]:
    def item(event: Event) -> BriefItem:
        memory = as_memory(event, set())
        details = {"Next": memory.next, "Task": memory.task, "Findings": memory.findings}
        text = " ".join([memory.text, *(f"{name}: {v}" for name, v in details.items() if v)])
        return BriefItem(memory.id, one_line(text, width), memory.agent)

    journal, since = corpus.journal, days_ago(_RECENT_DAYS)
    decisions = [
        BriefItem(record.id, one_line(record.title, width), record.author, True)
        for record in published_decisions(corpus)
        if record.updated >= since[:10]
    ]
    recorded = journal.events("memory", subject="decision", since=since, last=_RECENT_ITEMS)
    decisions += [item(event) for event in reversed(recorded) if event.agent != agent]
    divergences = [
        BriefItem(one_line(group.key, 80), one_line(describe(group), width), "several agents")
        for group in fleet_claims(corpus).divergences()
    ]
    own = journal.events("memory", agent=agent, since=since, last=_RECENT_ITEMS)
    handoffs = open_handoffs(journal, agent)
    recent = [item(event) for event in reversed(own) if event not in handoffs]
    return [[item(event) for event in reversed(handoffs)], decisions, divergences, recent]


def describe(group: KeyedClaims) -> str:
    return "; ".join(
        f"{claim.source if claim.reviewed else claim.agent} holds {one_line(claim.value)} "
        f"({claim.certainty:g})"
        for claim in group.claims
    )


def gaps(corpus: Corpus) -> Gaps:
    fleet = fleet_claims(corpus)
    return Gaps(_misses(corpus), tuple(fleet.divergences()), tuple(fleet.weak(_WEAK_CERTAINTY)))


def _misses(corpus: Corpus) -> tuple[Miss, ...]:
    """Failures that found no lesson more than once, and still find none."""
    journal, since = corpus.journal, days_ago(corpus.settings.decay_days)
    missed = [e for e in journal.events("search", since=since) if e.text("verdict") != "match"]
    missed += [e for e in journal.events("failure", since=since) if not e.text("lesson")]
    groups = defaultdict(list)
    for event in sorted(missed, key=lambda event: event.at):
        groups[event.text("signature")].append(event)
    published, found = Filters(lanes=("reviewed",), published_only=True), []
    for events in sorted(groups.values(), key=len, reverse=True)[:_MAX_MISSES]:
        text = events[-1].text("query") or events[-1].text("output")
        if len(events) < 2 or not text.strip():
            continue
        if corpus.catalog.search(text, limit=1, filters=published).verdict != "match":
            agents = tuple(sorted({event.agent for event in events}))
            found.append(Miss(one_line(error_line(text)), len(events), agents, events[-1].at))
    return tuple(found)
