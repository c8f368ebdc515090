"""Replays the starter lessons' real failures across ten scripted agents, with and without sharing.

    python -m benchmarks.replay [--times 10] [--seed 1]

The fleet begins with an empty `init --fleet` corpus. In each session one agent, drawn at random,
runs a command that fails and then its fix, through the Claude Code hooks, and writes a transcript.
That is harvested when the same agent next starts, as after `lessons install`. What the start hook
runs in the background is run at once. A maintainer approves whatever curate proposes.
"""

import argparse
import hashlib
import json
import os
import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from unittest import mock

from lessonbook.actions.preflight import preflight
from lessonbook.corpus.local import LocalCorpus
from lessonbook.hosts.hook import run_hook
from tests.fleet import Fleet, Node
from tests.hosts.transcripts import CWD, claude_call, write_lines
from tests.starter.scenarios import HERE, NAMES, Reproduction, Unavailable, reproduce

AGENTS = 10
VARIANTS = 4
SESSIONS_A_CURATION = 90
TARGET = 0.05
CACHE = Path(tempfile.gettempdir()) / f"lessons-replay-{os.getuid()}"
ADVICE = re.compile(r"the (?:unreviewed report|reviewed lesson) ([^\s,]+)")
Scenes = dict[tuple[str, int], Reproduction]


@dataclass(frozen=True)
class Incident:
    failure: str
    is_repeat: bool
    is_new_variant: bool
    is_harvested: bool  # an earlier occurrence
    before: list[str]  # the failure that each piece of advice came from
    after: list[str]

    @property
    def helped(self) -> bool:
        return self.failure in self.before + self.after


def scenes() -> Scenes:
    """Each failure with real programs, a few times over with other names. Slow, so it is kept."""
    CACHE.mkdir(0o700, exist_ok=True)
    found = {}
    for name in NAMES:
        script = (HERE / "stage.sh").read_bytes() + (HERE / "scripts" / f"{name}.sh").read_bytes()
        with suppress(Unavailable):
            for variant in range(VARIANTS):
                file = CACHE / f"{name}-{variant}-{hashlib.sha256(script).hexdigest()[:8]}.json"
                if not file.exists():
                    file.write_text(json.dumps(asdict(reproduce(name, variant))))
                found[name, variant] = Reproduction(**json.loads(file.read_text()))
    return found


class Replay:
    def __init__(self, folder: Path, scenes: Scenes, *, sharing: bool) -> None:
        self.fleet, self.scenes, self.lessons = Fleet(folder, "--fleet"), scenes, 0
        self.nodes = [
            self.fleet.join(
                f"agent-{number}",
                CLAUDE_CONFIG_DIR=str(folder / f"claude-{number}"),
                LESSONS_SHARE="all" if sharing else "off",
            )
            for number in range(AGENTS)
        ]

    def run(self, times: int, seed: int) -> list[Incident]:
        chance = random.Random(seed)
        order = list(dict.fromkeys(name for name, _ in self.scenes)) * times
        chance.shuffle(order)
        incidents, met, seen, harvested, last = [], set(), set(), set(), {}
        for number, name in enumerate(order, 1):
            scene = name, chance.randrange(VARIANTS)
            node = chance.choice(self.nodes)
            harvested.add(last.get(node.name))
            last[node.name] = name
            history = name in met, scene not in seen, name in harvested
            advice = self.session(node, str(number), self.scenes[scene])
            incidents.append(Incident(name, *history, *advice))
            met.add(name)
            seen.add(scene)
            if number % SESSIONS_A_CURATION == 0:
                self.review()
        return incidents

    def session(self, node: Node, id: str, scene: Reproduction) -> tuple[list[str], list[str]]:
        def hook(event: str, command: str = "", **more: object) -> list[str]:
            payload = {"session_id": id, "hook_event_name": event, "tool_name": "Bash", **more}
            stdin = json.dumps(payload | {"tool_input": {"command": command}}).encode()
            reply = run_hook(["claude-code", "--harvest", CWD], stdin)
            if (log := node.home / "hook-errors.log").exists():
                raise SystemExit(log.read_text())
            return [] if event == "SessionStart" else [*map(self.origin, ADVICE.findall(reply))]

        error = f"Exit code {scene.exit_code}\n{scene.output}"
        with (
            mock.patch.dict(os.environ, node.environment),
            mock.patch("lessonbook.actions.background.spawn", lambda _, *words: node(*words)),
            mock.patch("lessonbook.hosts.hook.DEADLINE_SECONDS", 120),
        ):
            LocalCorpus().state.sync_stamp.unlink(
                missing_ok=True
            )  # real sessions are minutes apart
            hook("SessionStart")
            before = hook("PreToolUse", scene.command)
            after = hook("PostToolUseFailure", scene.command, error=error)
            hook("PostToolUse", scene.fix_command, tool_response={"stdout": scene.fix_output})
        rows = claude_call(f"{id}a", "Bash", {"command": scene.command}, error, True)
        rows += claude_call(f"{id}b", "Bash", {"command": scene.fix_command}, scene.fix_output)
        transcript = Path(node.variables["CLAUDE_CONFIG_DIR"], "projects", "app", f"{id}.jsonl")
        now = {"sessionId": id, "timestamp": time.time()}
        write_lines(transcript, [row | now for row in rows])
        return before, after

    def origin(self, id: str) -> str:
        """The failure that a mistake or a lesson was made from, by the output that it quotes."""
        problem = LocalCorpus().entry(id, ("reviewed", "journal")).record.problem.split()
        said = f" {' '.join(problem)} "
        names = {
            name
            for (name, _), scene in self.scenes.items()
            if f" $ {' '.join(f'{scene.command} {scene.output}'.split())[:500]}" in said
        }
        (name,) = names
        return name

    def review(self) -> None:
        for proposal in self.fleet.owner("curate", "--limit", 100)["proposals"]:
            self.fleet.owner("review", "approve", proposal["id"], "--yes")
            self.lessons += proposal["kind"] == "lesson"

    def false_alarms(self) -> str:
        lines = Path(__file__).with_name("harmless_commands.txt").read_text().splitlines()
        commands = [line for line in lines if line.strip() and not line.startswith("#")]
        self.nodes[0]("sync")
        with mock.patch.dict(os.environ, self.nodes[0].environment):
            corpus = LocalCorpus()
            return share([bool(preflight(corpus, command)) for command in commands])


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.1%})"


def figures(replay: Replay, incidents: list[Incident]) -> dict[str, str]:
    repeats = [each for each in incidents if each.is_repeat]
    return {
        "**Repeats with neither a warning before nor the right advice after**": share(
            [not each.helped for each in repeats]
        ),
        "The same, of repeats in a variant not seen before": share(
            [not each.helped for each in repeats if each.is_new_variant]
        ),
        "The same, of repeats after an earlier one was harvested": share(
            [not each.helped for each in repeats if each.is_harvested]
        ),
        "Repeats warned before": share([each.failure in each.before for each in repeats]),
        "Repeats with the right advice after": share([e.failure in e.after for e in repeats]),
        "Failures with wrong advice after": share(
            [bool(set(each.after) - {each.failure}) for each in incidents]
        ),
        "Failures with a warning about another failure of the command": share(
            [bool(set(each.before) - {each.failure}) for each in incidents]
        ),
        "Harmless commands that get a warning at the end": replay.false_alarms(),
        "Lessons proposed and approved": str(replay.lessons),
    }


def measure(
    reproduced: Scenes, times: int, seed: int, sharing: bool
) -> tuple[dict[str, str], Counter[str]]:
    """The figures, and the repeats without help by failure."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, {"HOME": folder, "PATH": os.environ["PATH"]}, clear=True),
    ):
        Path(folder, ".gitconfig").write_text("[user]\nname = owner\nemail = owner@example.com")
        replay = Replay(Path(folder), reproduced, sharing=sharing)
        incidents = replay.run(times, seed)
        missed = Counter(
            each.failure + "".join(f" taken for {other}" for other in each.after)
            for each in incidents
            if each.is_repeat and not each.helped
        )
        return figures(replay, incidents), missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10, help="how often each failure occurs")
    parser.add_argument("--seed", type=int, default=1)
    options, reproduced = parser.parse_args(), scenes()
    with ProcessPoolExecutor(2) as pool:
        arm = partial(measure, reproduced, options.times, options.seed)
        (on, missed), (off, _) = pool.map(arm, (True, False))
    failures = len({name for name, _ in reproduced})
    print(
        f"{AGENTS} scripted agents meet {failures} real failures {options.times} times each, in "
        f"{VARIANTS} variants (seed {options.seed}). The target for the first row is under "
        f"{TARGET:.0%}.\n\n| | Sharing on | Sharing off |\n|---|---|---|"
    )
    for name in on:
        print(f"| {name} | {on[name]} | {off[name]} |")
    print(f"\nMissed with sharing on: {', '.join(f'{n} ({c})' for n, c in missed.most_common())}.")


if __name__ == "__main__":
    main()
