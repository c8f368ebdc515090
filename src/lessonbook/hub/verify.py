"""Verify: run a lesson's verification commands, once someone has agreed to, as evidence."""

import os
import re
import select
import subprocess
import time
from typing import NamedTuple

from lessonbook.actions.recording import excerpt
from lessonbook.actions.show import withdrawal
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import VerifyEvent
from lessonbook.journal.standing import solution_version
from lessonbook.records.markdown import fenced
from lessonbook.records.model import Record
from lessonbook.records.risky import Risk, code_blocks, risky_commands
from lessonbook.waiting import kill_group, started

_TOKEN_VARIABLE = re.compile(r"(?:LESSONS|GH|GITHUB|GITEA)_\w*TOKEN")
_KEPT_BYTES = 32 * 1024
_LARGEST_PIPE = 1024 * 1024
_Result = tuple[int | None, str, bool]  # exit code (None at the time limit), output, whether in CI


class VerificationPlan(NamedTuple):
    """The commands as they were shown. They run even if a sync changes the lesson meanwhile."""

    record: Record
    commands: tuple[str, ...]  # a script for each code block
    risks: tuple[Risk, ...]
    warnings: tuple[str, ...]


def plan_verification(corpus: LocalCorpus, name: str) -> VerificationPlan:
    entry = corpus.entry(name, ("reviewed", "draft"))
    record = entry.record
    commands = tuple(code_blocks(record.verification))
    if not commands:
        raise LessonsError(
            f"{record.id} has nothing to run: its verification holds no block of shell commands. "
            f"Follow `lessons show {record.id}` by hand, then `lessons confirm` or `lessons flag`.",
            id=record.id,
            commands=(),
        )
    warnings = [withdrawal(entry)] if entry.hidden else []
    warnings += [] if entry.lane == "reviewed" else [f"{record.id} is an unreviewed draft."]
    risks = risky_commands(fenced("\n".join(commands), "sh"))
    return VerificationPlan(record, commands, tuple(risks), tuple(warnings))


def verify(corpus: LocalCorpus, agent: str, plan: VerificationPlan, seconds: float) -> _Result:
    """Run the blocks in the current folder until one fails. `seconds` is for all of them."""
    if not seconds > 0:
        raise LessonsError("The time limit must be more than 0 seconds. Nothing was run.")
    deadline, tail = time.monotonic() + seconds, bytearray()
    codes = (_run(script, deadline, tail) for script in plan.commands)
    code = next((code for code in codes if code != 0), 0)
    ci = os.environ.get("CI", "").strip().lower() not in ("", "0", "false", "no")
    version = solution_version(plan.record)
    event = VerifyEvent(subject=plan.record.subject, version=version, passed=code == 0, ci=ci)
    corpus.journal.record(agent, event)
    return code, excerpt(corpus, tail.decode(errors="replace"), 8000), ci


def _run(script: str, deadline: float, tail: bytearray) -> int | None:
    """The exit code, or None at the time limit. `tail` gets the end of the output."""
    env = {name: v for name, v in os.environ.items() if not _TOKEN_VARIABLE.fullmatch(name)}
    words = ["bash", "-e", "-c", "--", script]
    with started(words, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        try:
            while True:
                # This is asked first, so that the read after it has all that the script printed.
                code, chunk = child.poll(), b""
                if select.select([child.stdout], [], [], 0)[0]:
                    chunk = os.read(child.stdout.fileno(), _LARGEST_PIPE)
                tail[:] = (tail + chunk)[-_KEPT_BYTES:]
                if code is not None or time.monotonic() > deadline:
                    return code
                time.sleep(0 if chunk else 0.01)
        finally:  # also on success and on Ctrl-C: nothing that it started may stay behind
            kill_group(child.pid)
