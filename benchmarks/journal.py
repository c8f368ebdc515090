"""What a large journal costs search, preflight and sync, and how often preflight cries wolf."""

import random
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.nodes import medians, scratch_home, seconds
from lessonbook.actions.mistake import new_mistake
from lessonbook.actions.preflight import preflight
from lessonbook.corpus.local import LocalCorpus
from lessonbook.corpus.location import STARTER
from lessonbook.journal.standing import solution_version
from lessonbook.journal.stored import StoredEvent, days_ago
from lessonbook.records.model import Record
from tests.fleet import Fleet, Node

NODES, EVENTS_A_BATCH, ROUNDS = 100, 20, 21
HARMLESS = Path(__file__).with_name("harmless_commands.txt")
QUERY = "fatal: detected dubious ownership in repository at '/srv/shop'"
MIX = {"served": 35, "search": 20, "failure": 15, "feedback": 10, "usage": 8}
MIX |= {"mistake": 5, "memory": 5, "claim": 2}


def harmless_commands() -> list[str]:
    return [line for line in HARMLESS.read_text().splitlines() if line and line[0] != "#"]


def events(lessons: list[Record], agent: str) -> Iterator[StoredEvent]:
    """All are about the starter lessons and everyday commands, so they crowd the same queries."""
    chance, commands = random.Random(agent), harmless_commands()
    while True:
        lesson, command = chance.choice(lessons), chance.choice(commands)
        (kind,) = chance.choices(list(MIX), list(MIX.values()))
        about = {"subject": lesson.subject, "version": solution_version(lesson)}
        fields = {
            "served": about,
            "feedback": about | {"outcome": "confirmed"},
            "search": {"verdict": "none", "query": lesson.problem},
            "failure": {"command": command, "output": lesson.problem},
            "usage": {"input": 1000, "output": 100},
            "memory": {"subject": "summary", "text": lesson.cause},
            "claim": {"subject": f"key{chance.randrange(200)}", "value": "1", "certainty": 0.8},
        }.get(kind) or new_mistake(
            command, lesson.problem, lesson.cause, lesson.solution
        ).stored_fields()
        yield StoredEvent(
            f"{chance.getrandbits(64):016x}", days_ago(chance.uniform(0, 90)), agent, kind, fields
        )


def joined_after(folder: Path, count: int, lessons: list[Record]) -> tuple[Node, Node]:
    """Two nodes of a fleet whose journal holds `count` events."""
    folder.mkdir()
    fleet, script = Fleet(folder, "--fleet", "--starter"), []
    for node in range(NODES if count else 0):
        made = events(lessons, f"agent{node}")
        for batch in range(count // NODES // EVENTS_A_BATCH):
            data = "".join(f"{next(made).line()}\n" for _ in range(EVENTS_A_BATCH)).encode()
            head = f"commit refs/lessons/journal/n{node}\ncommitter B <> 0 +0000\ndata 0\n"
            script.append(
                f"{head}M 644 inline 2026/{batch}/b.jsonl\ndata {len(data)}\n".encode() + data
            )
    importer = ["git", "-C", fleet.remote, "fast-import", "--quiet"]
    subprocess.run(importer, input=b"\n".join(script), check=True)
    return fleet.join("reader"), fleet.join("writer")


def sync_of_ten(reader: Node, writer: Node) -> float:
    """The reader takes ten events in and sends ten."""
    for node in (writer, reader):
        for number in range(10):
            node("memory", "add", "--kind", "summary", f"Note {number}")
    writer("sync")
    return seconds(reader, "sync")


def main() -> None:
    with scratch_home() as folder:
        starter = LocalCorpus(STARTER)
        lessons = [entry.record for entry in starter.searcher.records()]
        warned = [command for command in harmless_commands() if preflight(starter, command)]
        pairs = {
            count: joined_after(folder / str(count), count, lessons) for count in (0, 2000, 100_000)
        }
        print("| Events | 0 | 2,000 | 100,000 | Last against first |\n|---|---|---|---|---|")
        commands = {
            "search": ("search", QUERY),
            "preflight": ("preflight", "git push --force origin main"),
        }
        cases = {
            f"`{name}`": {
                str(n): partial(seconds, pair[0], *arguments) for n, pair in pairs.items()
            }
            for name, arguments in commands.items()
        }
        cases["`sync` of ten new events each way"] = {
            str(count): partial(sync_of_ten, *pair) for count, pair in pairs.items()
        }
        for name, case in cases.items():
            times = list(medians(case, ROUNDS if "sync" not in name else 5).values())
            cells = " | ".join(f"{each * 1000:.0f} ms" for each in times)
            print(f"| {name} | {cells} | {times[-1] / times[0]:.2f} |", flush=True)
    total = len(harmless_commands())
    print(f"\nStarter lessons warn on {len(warned)} of {total} ({len(warned) / total:.1%}).")


if __name__ == "__main__":
    main()
