"""Twenty nodes propose at once on a bare remote, while some are offline and many are killed."""

import json
import os
import random
import signal
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.nodes import scratch_home
from tests.fleet import Fleet, Node, git

NODES, LESSONS_EACH, KILLS_EACH = 20, 5, 7
POLL_SECONDS, APPROVALS = 1, 10


def descendants(pid: int) -> list[int]:
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, file.read_text().split()):
                found += [child, *descendants(child)]
    return found


class Worker:
    def __init__(self, fleet: Fleet, number: int) -> None:
        self.chance, self.offline = random.Random(number), number % 3 == 0
        self.link = fleet.folder / f"link-{number}.git"
        self.link.symlink_to(fleet.remote)
        self.node = Node(f"n{number}", fleet.folder / f"home-{number}", fleet.folder / f"n{number}")
        self.node("join", f"file://{self.link}", self.node.root)
        self.drafts = [self._draft() for _ in range(LESSONS_EACH)]
        self.acknowledged: dict[str, str] = {}
        self.kills: Counter[str] = Counter()
        self.errors: list[str] = []
        self._usual_seconds = 5.0

    def _draft(self) -> dict[str, str]:
        def words() -> str:
            return " ".join("".join(self.chance.choices("bdfgklmaeiou", k=7)) for _ in range(6))

        return self.node.draft(title=words(), problem=words(), cause=words(), solution=words())

    def work(self) -> None:
        if self.offline:
            self.link.rename(away := self.link.with_suffix(".away"))
        for number, draft in enumerate(self.drafts, 1):
            if self.offline and number == LESSONS_EACH - 1:
                away.rename(self.link)
            reply = None
            while reply is None:  # an agent whose command dies runs it again
                due = self.kills.total() < KILLS_EACH * number / LESSONS_EACH
                if due and self.chance.random() < 0.3:
                    self._run("sync", kill=True)
                else:
                    reply = self._run("propose", draft["path"], kill=due)
            if reply.get("state") in ("queued", "sent"):
                self.acknowledged[draft["id"]] = reply["proposal"]
        self._run("sync", kill=False)

    def _run(self, *arguments: str, kill: bool) -> dict[str, str] | None:
        start, process = time.monotonic(), self.node.start(*arguments, "--json")
        try:
            patience = self.chance.uniform(0.2, 1) * self._usual_seconds if kill else None
            out, complaint = process.communicate(timeout=patience)
        except subprocess.TimeoutExpired:
            # Half of the kills wait for git to run, and take it along, the remote's side included.
            children, with_git = [], self.chance.random() < 0.5
            while with_git and not children and process.poll() is None:
                time.sleep(0.01)
                children = descendants(process.pid)
            if process.returncode is not None:
                return self._reply(process, *process.communicate())
            for pid in [process.pid, *children]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.communicate()
            self.kills["with git" if children else "alone"] += 1
            return None
        self._usual_seconds = time.monotonic() - start
        return self._reply(process, out, complaint)

    def _reply(self, process: subprocess.Popen, out: bytes, complaint: bytes) -> dict[str, str]:
        reply = json.loads(out) if out else {"error": complaint.decode()}
        self.errors += [reply["error"]] if process.returncode else []
        return reply


def approval_delays(fleet: Fleet) -> list[float]:
    reader, delays = fleet.join("reader"), []
    watcher = reader.start("sync", "--watch", "--interval", POLL_SECONDS, stdout=subprocess.DEVNULL)
    try:
        for proposal in fleet.owner("review", "list")["proposals"][:APPROVALS]:
            time.sleep(random.uniform(0, POLL_SECONDS))
            fleet.owner("review", "approve", proposal["id"], "--yes")
            # The approving command goes on for a moment, so time from the ref's own change.
            approved = (fleet.remote / "refs" / "heads" / "main").stat().st_mtime
            while not reader.hits(proposal["title"].partition(": ")[2]):
                time.sleep(0.05)
            delays.append(time.time() - approved)
    finally:
        watcher.kill()
        watcher.communicate()
    return delays


def main() -> None:
    with scratch_home() as folder:
        fleet = Fleet(folder)
        workers = [Worker(fleet, number) for number in range(NODES)]
        with ThreadPoolExecutor(NODES) as pool:
            list(pool.map(Worker.work, workers))
        arrived = Counter(
            git(fleet.remote, "diff", "--name-only", "main", b) for b in fleet.branches()
        )
        acknowledged = [f"lessons/{id}.md" for worker in workers for id in worker.acknowledged]
        stuck = [
            worker.node.name
            for worker in workers
            if worker.node.run("sync").code
            or (s := worker.node("status"))["queued"]
            or s["warnings"]
        ]
        kills = sum((worker.kills for worker in workers), Counter[str]())
        errors = [error for worker in workers for error in worker.errors]
        delays = approval_delays(fleet)
    rows = {
        "Nodes; offline for a while": f"{NODES}; {sum(worker.offline for worker in workers)}",
        "kill -9; of which with running git children": f"{kills.total()}; {kills['with git']}",
        "Proposals acknowledged": len(acknowledged),
        "Arrived exactly once": sum(arrived[path] == 1 for path in acknowledged),
        "Branches beyond those": arrived.total() - len(acknowledged),
        "Commands that failed without being killed": len(errors),
        "Clones that need repair": len(stuck),
        f"Approval to a hit, polling every {POLL_SECONDS} s: median; worst of {APPROVALS}": (
            f"{statistics.median(delays):.1f} s; {max(delays):.1f} s"
        ),
    }
    print("| | |\n|---|---|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")
    print(*errors, sep="\n")


if __name__ == "__main__":
    main()
