"""Reproduce the starter lessons' failures, and write them as labelled queries."""

import argparse
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tests.starter import scenarios


def rows() -> Iterator[dict[str, object]]:
    for name in scenarios.NAMES:
        with suppress(scenarios.Unavailable):
            for variant in scenarios.forms(name):
                output = scenarios.reproduce(name, variant).output
                answer = scenarios.lesson_id(name)
                yield {"id": f"{name}-{variant}", "query": output, "relevant": [answer]}
    others = (scenarios.HERE / "other_failures.txt").read_text(encoding="utf-8")
    for number, run in enumerate(others.strip().split("\n\n")):
        yield {"id": f"other-{number}", "query": run, "relevant": []}
        yield {"id": f"other-{number}-output", "query": run.partition("\n")[2], "relevant": []}


def write(file: Path) -> None:
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows()), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="where to write the queries")
    write(parser.parse_args().file)
