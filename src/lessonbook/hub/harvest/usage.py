"""Usage by session and day. The journal gets what a total has grown by since it last heard."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lessonbook.journal.events import UsageEvent
from lessonbook.journal.store import Journal

TOKENS = ("input", "cache_read", "cache_write", "output")
MODEL_COUNTS = (*TOKENS, "calls")
_COUNTS = (*MODEL_COUNTS, "commands", "successes", "failures", "seconds")
_MAX_TOOLS = 200


@dataclass
class Tally:
    agent: str
    host: str
    session: str
    at: str
    project: str = ""
    counts: dict[str, float] = field(default_factory=dict)
    tools: dict[str, int] = field(default_factory=dict)

    def add(self, name: str, amount: float = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + amount

    def add_tool(self, name: str) -> None:
        name = name if name in self.tools or len(self.tools) < _MAX_TOOLS else "other"
        self.tools[name] = self.tools.get(name, 0) + 1


def publish_usage(journal: Journal, tallies: Sequence[Tally]) -> list[UsageEvent]:
    by_agent = defaultdict(list)
    for tally in tallies:
        if growth := _growth(journal, tally):
            totals = json.dumps([tally.counts, tally.tools], sort_keys=True)
            once = f"{tally.session} {tally.at[:10]} {totals}"
            by_agent[tally.agent].append(
                UsageEvent(
                    subject=tally.session,
                    host=tally.host,
                    **growth,
                    project=tally.project,
                    once=once,
                    at=tally.at,
                )
            )
    return [event for agent, seen in by_agent.items() for event in journal.capture(agent, seen)]


def _growth(journal: Journal, tally: Tally) -> dict[str, Any]:
    day = tally.at[:10]
    events = journal.events(UsageEvent, subject=tally.session, agent=tally.agent, since=day)
    known = [event for event in events if event.at.startswith(day)]
    counts = {
        name: round(max(round(tally.counts.get(name, 0), 3) - _sum(known, name), 0), 3)
        for name in _COUNTS
    }
    tools = Counter(tally.tools)
    for event in known:
        tools -= Counter(event.tools)
    return {**counts, "tools": dict(tools)} if tools or any(counts.values()) else {}


def _sum(events: Sequence[UsageEvent], name: str) -> float:
    amounts: list[float] = [getattr(event, name) for event in events]
    return sum(amounts)
