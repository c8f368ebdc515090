from typing import Annotated

import typer

from lessonbook.actions.drafts import file_named
from lessonbook.actions.lint import lint_paths
from lessonbook.cli.output import Reply, count, finding_lines
from lessonbook.cli.session import Session


def command(
    session: Session,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Files, folders or drafts. Default: the corpus.")
    ] = None,
) -> Reply:
    """Check records strictly. Exit 1 means errors."""
    files = [file_named(session.corpus, name) for name in paths or ()]
    report = lint_paths(session.corpus, files)
    errors = sum(finding.level == "error" for finding in report.findings)
    totals = f"{count(errors, 'error')}, {count(len(report.findings) - errors, 'warning')}"
    summary = f"Checked {count(report.checked, 'file')}: {totals}."
    return Reply(report, [*finding_lines(report.findings), summary], int(errors > 0))
