from pathlib import Path
from typing import Annotated

import typer

from lessonbook.actions.import_ import import_notes
from lessonbook.cli.options import Redact
from lessonbook.cli.output import Reply, count, finding_lines
from lessonbook.cli.session import Session
from lessonbook.records.lint import has_errors


def command(
    session: Session,
    paths: Annotated[
        list[Path], typer.Argument(help="Markdown or YAML files, or folders of them.")
    ],
    redact: Redact = False,
) -> Reply:
    """Turn existing notes into drafts, dropping no text. Exit 1 means that a file was left out."""
    report = import_notes(session.corpus, paths, redact=redact)
    lines = [*finding_lines(report.findings), *(draft.path for draft in report.drafts)]
    summary = f"Imported {count(len(report.drafts), 'draft')}. Send one with `lessons propose ID`."
    return Reply(report, [*lines, summary], int(has_errors(report.findings)))
