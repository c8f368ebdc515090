"""Which nodes and jobs have gone quiet."""

from collections import defaultdict
from dataclasses import dataclass

from lessonbook.journal.queries import last_heard, last_runs
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import days_ago

NODE_QUIET_DAYS = 7
CURATE_QUIET_DAYS = 3
_CLOCK_SKEW_DAYS = 1  # an event from further ahead would keep its node alive for ever


@dataclass(frozen=True)
class Node:
    node: str
    agents: tuple[str, ...]
    last: str
    quiet: bool


@dataclass(frozen=True)
class Job:
    """All but `job` is None for one that the journal has never heard of."""

    job: str
    node: str | None = None
    last: str | None = None
    quiet: bool | None = None


def nodes(journal: Journal) -> tuple[Node, ...]:
    """The longest silent first. A runner that only curates is new each day, and is left out."""
    heard = defaultdict[str, dict[str, str]](dict)
    for node, agent, last in last_heard(journal, days_ago(-_CLOCK_SKEW_DAYS)):
        heard[node][agent] = last
    cutoff, found = days_ago(NODE_QUIET_DAYS), []
    for node, agents in heard.items():
        last = max(agents.values())
        found.append(Node(node, tuple(sorted(agents)), last, last < cutoff))
    return tuple(sorted(found, key=lambda each: each.last))


def jobs(journal: Journal) -> tuple[Job, ...]:
    """Every node harvests for itself, while one curate anywhere serves the fleet."""

    def runs(job: str, quiet_days: int) -> list[Job]:
        rows = last_runs(journal, job, days_ago(-_CLOCK_SKEW_DAYS))
        cutoff = days_ago(quiet_days)
        return [Job(job, node, last, last < cutoff) for node, last in rows] or [Job(job)]

    return (runs("curate", CURATE_QUIET_DAYS)[-1], *runs("harvest", NODE_QUIET_DAYS))
