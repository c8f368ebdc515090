"""An hour of open sessions on one account, counted at the GitHub stand-in on a simulated clock."""

import argparse
import os
import random
import time
from collections import Counter
from unittest import mock

from benchmarks.nodes import scratch_home
from lessonbook.corpus.local import LocalCorpus
from lessonbook.hosts.sync import sync_and_link
from tests.forge.github_fleet import GitHubFleet
from tests.forge.github_server import github

QUOTA = 5000


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now


def background_sync(node):
    """One round of the MCP server's loop. It stands for the sender after an event too."""
    with mock.patch.dict(os.environ, node.environment):
        report = sync_and_link(LocalCorpus(node.root), background=True)
    assert report.online and not report.failures and not report.warnings, report
    return report


def work(fleet, nodes, minute, chance, waiting):
    """A proposal every 2 minutes, a decision every 3 and a note every 6."""
    if minute % 2 == 0:
        title = f"Failure number {minute}"
        waiting.append(chance.choice(nodes).propose("port", "--allow-duplicate", title=title))
    if minute % 3 == 2:
        verdict = ("reject", "--why", "No") if minute % 4 == 0 else ("approve", "--yes")
        fleet.owner("review", verdict[0], waiting.pop(0)["proposal"], *verdict[1:])
    if minute % 6 == 0:
        chance.choice(nodes)("intake", f"It broke in minute {minute}")


def busy_hour(fleet, nodes, clock):
    chance, waiting, pushes, delays = random.Random(1), [], [], []
    starts = {node.name: chance.randrange(60) for node in nodes}
    recorded = {node.name: [] for node in nodes}
    for minute in range(60):
        before = fleet.server.pushes
        work(fleet, nodes, minute, chance, waiting)
        for node in nodes:
            clock.now += 60 / len(nodes)
            if chance.random() < 1 / 5:
                node("memory", "add", "--kind", "summary", f"{node.name} in minute {minute}")
                recorded[node.name].append(minute)
            sent = background_sync(node).events_sent
            if starts[node.name] == minute:  # the hook at the start of a session
                sent += node("sync")["events_sent"]
            if sent:
                delays += [minute - then for then in recorded[node.name]]
                recorded[node.name].clear()
        pushes.append(fleet.server.pushes - before)
    return pushes, sorted(delays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=50)
    sessions, clock = parser.parse_args().sessions, Clock()
    with scratch_home() as folder, github() as server, mock.patch("time.time", clock):
        fleet, nodes = GitHubFleet(server, folder, "--fleet"), []
        for number in range(sessions):
            clock.now += 15 * 60 / sessions
            nodes.append(fleet.member("agent", f"node{number}"))
            nodes[-1]("intake", f"An open note of node {number}")
        server.quota_used = Counter()
        pushes, delays = busy_hour(fleet, nodes, clock)
        busy = server.quota_used.copy()
        for _ in range(2):  # the first round sends what is left, and the second hears of it
            for node in nodes:
                node("sync")
        server.quota_used = Counter()
        for node in nodes:
            node("sync")
        idle = server.quota_used.total()
    share = f"{busy['agent']:,} ({busy['agent'] / QUOTA:.0%} of {QUOTA:,})"
    print(f"| {sessions} sessions | |\n|---|---|")
    print(f"| Quota of the agents' account used in the hour | {share} |")
    print(f"| Quota of the maintainer's | {busy['maint']} |")
    print(f"| Quota for one more `sync` of every node, once all are idle | {idle} |")
    print(f"| Pushes a minute: mean; most | {sum(pushes) / 60:.1f}; {max(pushes)} |")
    waits = f"{delays[len(delays) // 2]}; {delays[-1]}"
    print(f"| Minutes until an event was pushed: median; most | {waits} |")


if __name__ == "__main__":
    main()
