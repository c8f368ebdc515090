"""`lessons hook ci`: a failed step's log comes in, and its lesson goes into the job's summary."""

import os
import re
from collections import deque
from pathlib import Path
from typing import BinaryIO

from lessonbook.actions.setup import join_for_project
from lessonbook.actions.sync import sync
from lessonbook.advice.adviser import Adviser, Conversation
from lessonbook.advice.text import ci_text
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.forge.tokens import leave_gh_login_alone
from lessonbook.hosts.moments import HookOptions, hook_options
from lessonbook.project import Project, project_in, project_name
from lessonbook.records.layout import random_id
from lessonbook.records.markdown import fenced
from lessonbook.records.secrets import Gate
from lessonbook.text import visible
from lessonbook.waiting import network_limit

_NETWORK_SECONDS = 60
_CHUNK_BYTES = 1 << 18
_TIME_OF_LINE = r"(?m)^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z "  # in a log from the forge
_NOT_SHARED = "The failure stays on this machine. See `share` and `projects` in lessons.toml."


def run_ci(argv: list[str], stdin: BinaryIO) -> str:
    """What to print. Nothing that goes wrong here may change the job's result."""
    lines: list[str] = []
    try:
        # The error is at the end, and a whole log may be larger than the memory.
        chunks = () if stdin.isatty() else iter(lambda: stdin.read(_CHUNK_BYTES), b"")
        end = b"".join(deque(chunks, maxlen=2)).decode("utf-8-sig", "replace")
        log = re.sub(_TIME_OF_LINE, "", visible(end))
        if not log.strip():
            raise LessonsError("There is no log. Give it on stdin: lessons hook ci < build.log")
        with network_limit(_NETWORK_SECONDS):
            _look_up(hook_options(argv), log, lines)
    except Exception as error:
        lines.append(f"lessons: {Gate().redact(str(error))}")
    # A runner obeys such marks in what a step prints, and a lesson may quote them.
    printed = "".join(f"{line}\n" for line in lines)
    return re.sub(r"##(?=\w*\[)", "## ", re.sub(r"(?m)^(?=\s*::)", "| ", printed))


def _look_up(options: HookOptions, log: str, lines: list[str]) -> None:
    project = project_in(".")
    if not project.is_repository and (name := os.environ.get("GITHUB_REPOSITORY")):
        project = Project(project_name(name), True)
    if options.corpus:
        leave_gh_login_alone()
        corpus, _ = join_for_project(options.corpus, project)
    else:
        corpus = LocalCorpus(options.repo, project)
    agent = corpus.agent(options.agent or os.environ.get("LESSONS_AGENT") or "ci")
    adviser = Adviser(corpus, agent, Conversation(random_id(16)), via="ci")
    answers = adviser.answers(options.command or "", log)
    for answer in answers:
        told = ci_text(answer.record, answer.is_reviewed, answer.error, answer.standing)
        lines.append(told)
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
                # Nothing in the text can close this fence, so none of it is rendered.
                file.write(f"\n### This failure is known\n\n{fenced(told)}\n")
    if not answers:
        lines.append("lessons: no lesson fits this failure.")
    shares_failures = corpus.is_shared and corpus.share in ("counts", "all")
    if not (shares_failures and corpus.may_name(corpus.project.name)):
        lines.append(f"lessons: {_NOT_SHARED}")
    elif not corpus.journal.unsent():
        lines.append("lessons: The failure could not be recorded. Check LESSONS_HOME.")
    else:
        report = sync(corpus)
        causes = " ".join((*report.failures, *report.warnings))
        fate = f"was not sent. {causes}" if corpus.journal.unsent() else "was sent to the fleet."
        lines.append(f"lessons: The failure {fate}")
