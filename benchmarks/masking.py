"""What the secret gate takes from real text that holds no secret.

    python -m benchmarks.masking [CLONE [PROSE...]] [--teams FOLDER] [--show]

CLONE is the repository that agent_logs.py reads. Each of its failed commands is given to the API
on a node that shares everything, once with the gate and once with a gate that finds nothing, and
the events that the two remotes receive are compared. Every difference counts as a loss.

FOLDER holds teams' conversations as NAME.jsonl, with their labelled failures in NAME.tsv. A line
is an error line if it holds a label's quote, or if a node would share it. Those in which a secret
or personal data is masked are counted. Only reading them tells whether that was right.

PROSE is a folder of Markdown or reStructuredText, or a file of JSON lines with `text` or `query`.
A document counts if the gate would refuse it. --show prints all that was found, for reading.
"""

import argparse
import csv
import json
import os
import subprocess
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from unittest import mock

import lessonbook
from benchmarks.agent_logs import Step, read_tasks
from benchmarks.nodes import scratch_home
from lessonbook.failures.reading import error_lines
from lessonbook.records.secrets import Gate
from lessonbook.text import visible
from tests.fleet import Fleet
from tests.hooks import checkout


def failures_sent(steps: list[Step]) -> list[dict]:
    with scratch_home() as home:
        fleet = Fleet(home, "--fleet")
        with mock.patch.dict(os.environ, fleet.join("node").environment):
            corpus = lessonbook.Corpus(
                project=checkout(home / "app", "https://example.com/acme/app")
            )
            for step in steps:
                corpus.after_command(step.command, step.output, step.exit)
            corpus.sync()
        show = ["git", "-C", fleet.remote, "cat-file", "--batch-all-objects", "--batch"]
        lines = subprocess.check_output(show).split(b"\n")
    events = (json.loads(line) for line in lines if line.startswith(b'{"v":'))
    return sorted((e for e in events if e["kind"] == "failure"), key=lambda e: e["at"])


def measure_failures(steps: list[Step], show: bool) -> None:
    sent = failures_sent(steps)
    with mock.patch.object(Gate, "find", return_value=[]):
        whole = failures_sent(steps)
    commands = [(a["command"], b["command"]) for a, b in zip(whole, sent, strict=True)]
    lines = [
        pair
        for a, b in zip(whole, sent, strict=True)
        for pair in zip_longest(a.get("output", "").splitlines(), b.get("output", "").splitlines())
    ]
    print("| Sent | In all | With a loss |\n|---|---|---|")
    for name, pairs in (("Commands", commands), ("Error lines", lines)):
        lost = sum(before != after for before, after in pairs)
        print(f"| {name} | {len(pairs):,} | {lost} ({lost / len(pairs):.2%}) |")
    printed = sum(len(step.output) for step in steps if step.exit)
    print(f"\nOutput sent: {sum(len(e.get('output', '')) for e in sent):,} characters.")
    print(f"The commands with a failing exit code alone printed {printed:,}.\n")
    for before, after in [*commands, *lines] if show else ():
        if before != after:
            print(
                *(f"  {line}" for line in (after or "").split("\n") if line not in (before or ""))
            )


def labelled_error_lines(conversations: Path) -> Iterator[str]:
    with conversations.with_suffix(".tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        quotes = {row["id"]: row["quote"] for row in rows}
    for task in map(json.loads, conversations.read_bytes().splitlines()):
        for step in task["steps"]:
            if (quote := quotes.pop(step["id"], None)) is not None:
                output = visible(step["output"])
                quoted = [line.strip() for line in output.split("\n") if quote and quote in line]
                yield from dict.fromkeys([*quoted, *error_lines(output).splitlines()])


def measure_teams(folder: Path, show: bool) -> None:
    gate = Gate()
    print("| Team | Error lines | With a secret masked | With anything masked |\n|---|---|---|---|")
    for conversations in sorted(folder.glob("*.jsonl")):
        lines = list(labelled_error_lines(conversations))
        secret = sum(gate.redact(line) != line for line in lines)
        pairs = [(line, gate.without_personal_data(gate.redact(line))) for line in lines]
        changed = [(before, after) for before, after in pairs if before != after]
        print(f"| {conversations.stem} | {len(lines):,} | {secret} | {len(changed)} |")
        for before, after in dict.fromkeys(changed) if show else ():
            print(f"  - {before}\n  + {after}")


def documents(source: Path) -> Iterator[str]:
    if source.is_file():
        for row in map(json.loads, source.read_bytes().splitlines()):
            yield "\n".join(row.get(name, "") for name in ("title", "text", "query"))
    else:
        files = (file for file in sorted(source.rglob("*")) if file.suffix in (".md", ".rst"))
        yield from (file.read_text("utf-8", "replace") for file in files)


def measure_refusals(name: str, texts: list[str], show: bool) -> None:
    gate = Gate()
    found = [(text, gate.find(text)) for text in map(visible, texts)]
    print(f"| {name} | {len(texts):,} | {sum(bool(secrets) for _, secrets in found)} |")
    for text, secrets in found if show else ():
        for kind, start, end, _ in secrets:
            parts = text[max(start - 40, 0) : start], text[start:end][:80], text[end : end + 12]
            print(f"    {kind}: " + repr("{}«{}»{}".format(*parts)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("clone", type=Path, nargs="?")
    parser.add_argument("--teams", type=Path, metavar="FOLDER")
    parser.add_argument("prose", type=Path, nargs="*")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    if options.teams:
        measure_teams(options.teams, options.show)
    if not options.clone:
        return
    steps = [step for task in read_tasks(options.clone) for step in task.steps]
    measure_failures(steps, options.show)
    print("| Text | Documents | Refused |\n|---|---|---|")
    measure_refusals("Every command of the logs", [step.command for step in steps], options.show)
    for source in options.prose:
        measure_refusals(str(source), list(documents(source)), options.show)


if __name__ == "__main__":
    main()
