import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.actions.import_ import ImportReport, import_notes, propose_import
from lessonbook.cli.commands.propose import state_lines
from lessonbook.cli.options import Redact, Why
from lessonbook.cli.output import Reply, count, finding_lines, show_progress, warn
from lessonbook.cli.session import Session
from lessonbook.records.lint import Finding, has_errors

_MOST_LISTED = 10
_MOST_ALIKE = 3


def command(
    session: Session,
    paths: Annotated[
        list[Path], typer.Argument(help="Markdown, MDX or YAML files, or folders of them.")
    ],
    redact: Redact = False,
    propose: Annotated[
        bool, typer.Option("--propose", help="Send the drafts that are ready as one proposal.")
    ] = False,
    why: Why = "",
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Also send those that resemble a lesson.")
    ] = False,
) -> Reply:
    """Turn existing notes into drafts, dropping no text. Exit 1 means that a file was left out."""
    progress = partial(show_progress, text="Importing {:,} of {:,} files", every=100)
    report = import_notes(session.corpus, paths, redact=redact, progress=progress)
    if propose:
        report = propose_import(session.corpus, report, session.agent, why, allow_duplicate)
    if report.proposed and not session.as_json:
        warn(report.proposed.warnings)
    listed = report.drafts if len(report.drafts) <= _MOST_LISTED else ()
    lines = [*finding_lines(_condensed(report.findings)), *(draft.path for draft in listed)]
    return Reply(report, [*lines, *_summary(report, propose)], int(has_errors(report.findings)))


def _condensed(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A warning that many files share is printed once. `--json` has them all."""
    alike = defaultdict(list)
    for each in findings:
        alike[each.level, re.split(r"(?<=\w): | in “|\. ", each.message)[0]].append(each)
    for (level, _), (first, *others) in alike.items():
        if level == "error" or len(others) < _MOST_ALIKE:
            yield from (first, *others)
        else:
            more = f"(And {len(others)} like it; --json lists them.)"
            yield replace(first, message=f"{first.message} {more}")


def _summary(report: ImportReport, is_proposing: bool) -> Iterator[str]:
    total = count(report.new + report.updated + report.unchanged, "lesson")
    counts = f"{report.new} new, {report.updated} updated, {report.unchanged} unchanged"
    yield f"Imported {total}: {counts}."
    if waiting := len(report.drafts) - len(report.ready):
        yield f"{count(waiting, 'draft')} must be completed first, with `lessons edit ID`."
    if sent := report.proposed:
        yield f"The proposal holds {count(len(sent.records), 'lesson')}."
        yield from state_lines(sent.proposal, sent.state, sent.url)
    elif is_proposing:
        yield "There is nothing to propose."
    elif report.ready:
        ready = count(len(report.ready), "draft")
        yield f"{ready} can be proposed. Run this again with --propose to send one proposal."
