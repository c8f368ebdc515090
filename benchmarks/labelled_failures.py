"""Outputs whose causes are marked. docs/measurements.md says where each set is from."""

import csv
import hashlib
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from benchmarks.agent_logs import read_tasks
from lessonbook.records.parser import parse
from lessonbook.shell.triggers import only_reads
from tests.starter import scenarios

EXAMPLES = Path(__file__).with_name("examples")
_RAISED = r"(?m)^[\w.]*(?:Error|Exception)(?:: .+|$)"
_SLIPS = ("SyntaxError", "IndentationError", "NameError", "AssertionError")
_KINDS = {"trap": "lasting", "rule": "lasting", "own": "own"}


class Labelled(NamedTuple):
    data: str  # the data set
    group: str  # a project or a cause, whose outputs resemble each other
    kind: str  # lasting, own, none for a success, or "" where nobody said
    output: str
    is_cause: Callable[[str], bool] | None  # None where no line is marked


def _holding(*texts: str) -> Callable[[str], bool]:
    return lambda line: any(text in line for text in texts)


def marked_outputs(file: Path, data: str) -> Iterator[Labelled]:
    """Each is `=== KIND`, `$ COMMAND`, and its lines behind `! ` for a cause or two spaces."""
    for number, block in enumerate(re.split(r"(?m)^=== ", file.read_text("utf-8"))[1:]):
        kind, _, *lines = block.splitlines()
        marked = [line[2:].strip() for line in lines if line.startswith("! ")]
        output = "\n".join(line[2:] for line in lines)
        yield Labelled(data, f"{file.stem} {number}", kind.strip(), output, _holding(*marked))


def examples() -> Iterator[Labelled]:
    for file in sorted(EXAMPLES.glob("*.txt")):
        yield from marked_outputs(file, "examples")


def starter() -> Iterator[Labelled]:
    for row in scenarios.recorded():
        lesson = parse(scenarios.lesson_path(row["name"]).read_bytes(), row["name"])
        yield Labelled("starter", row["name"], "lasting", row["output"], _holding(*lesson.errors))


def agent(clone: Path) -> Iterator[Labelled]:
    """The cause is taken to be the last exception."""
    for task in read_tasks(clone):
        for step in task.steps:
            if step.exit and (raised := re.findall(_RAISED, step.output)):
                kind = "own" if raised[-1].startswith(_SLIPS) else ""
                is_cause = _holding(raised[-1].strip())
                yield Labelled("agent", task.project, kind, step.output, is_cause)


def teams(folder: Path) -> Iterator[Labelled]:
    for file in sorted(folder.glob("*.jsonl")):
        with file.with_suffix(".tsv").open(encoding="utf-8") as table:
            rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
            labels = {row["id"]: row for row in rows}
        tasks = map(json.loads, file.read_text("utf-8").splitlines())
        for step in (step for task in tasks for step in task["steps"]):
            label = labels.get(step["id"], {"kind": "none"})
            if kind := _KINDS.get(label["kind"]):
                is_cause = _holding(label["quote"]) if label["quote"] else None
                yield Labelled(file.stem, label["cause"] or kind, kind, step["output"], is_cause)
            elif label["kind"] == "none" and not step["exit"] and not only_reads(step["command"]):
                yield Labelled(file.stem, "none", "none", step["output"], _holding())


def ci_logs(clone: Path) -> Iterator[Labelled]:
    """Half of LogChunks' projects, chosen by a hash. The other half is kept for checking."""

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True)
        return done.stdout.decode(errors="replace")

    paths = git("ls-tree", "-r", "--name-only", "HEAD")
    for path in re.findall(r"(?m)^.*LogChunks/build-failure-reason/.*\.xml$", paths):
        project, top = Path(path).stem, path.partition("build-failure-reason/")[0]
        if hashlib.sha256(project.encode()).digest()[0] % 2 == 0:
            for each in ElementTree.fromstring(git("show", f"HEAD:{path}")):
                if log := git("show", f"HEAD:{top}logs/{each.findtext('Log', '').strip()}"):
                    yield Labelled("CI logs", project, "", log, _within(each.findtext("Chunk", "")))


def _within(chunk: str) -> Callable[[str], bool]:
    """The marked parts have lost some characters, so only letters and digits are compared."""
    marked = _letters(chunk)
    return lambda line: len(letters := _letters(line)) >= 8 and letters[:60] in marked


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.sub(r"\x1b?\[[0-9;]*[mK]", "", text).lower())
