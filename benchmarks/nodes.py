"""What the fleet benchmarks share: a scratch machine, and timed `lessons` processes."""

import compileall
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

import lessonbook
from tests.fleet import Node


@contextmanager
def scratch_home() -> Iterator[Path]:
    compileall.compile_dir(Path(lessonbook.__file__).parent, quiet=1)  # as an install does
    # A command in this process starts no sender, which would outlast it and go by the real clock.
    no_sender = mock.patch("lessonbook.actions.recording.send_soon")
    # Started in another repository, a node would send nothing of what it records.
    with tempfile.TemporaryDirectory() as folder, no_sender, chdir(folder):
        Path(folder, ".gitconfig").write_text("[user]\nname = owner\nemail = owner@example.com\n")
        os.environ["HOME"] = folder
        yield Path(folder)


def seconds(node: Node, *arguments: str) -> float:
    start = time.perf_counter()
    process = node.start(*arguments)
    _, complaint = process.communicate()
    if process.returncode > 1:
        raise SystemExit(f"lessons {arguments[0]} failed: {complaint.decode()}")
    return time.perf_counter() - start


def medians(cases: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The cases take turns, so that the machine's moods fall on all alike."""
    times = [[case() for case in cases.values()] for _ in range(rounds)]
    return dict(zip(cases, map(statistics.median, zip(*times, strict=True)), strict=True))
