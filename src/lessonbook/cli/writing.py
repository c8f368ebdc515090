"""new, edit, discard, lint and import."""

from pathlib import Path
from typing import Annotated

import typer

from lessonbook.actions import authoring, editing, importing, linting
from lessonbook.actions.offering import offer_draft
from lessonbook.cli.output import Reply, as_dict, count, finding_lines
from lessonbook.cli.sending import proposed_reply
from lessonbook.cli.session import RecordId, Redact, Session, Tags, text_option
from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.records.lint import has_errors

Title = Annotated[str, text_option("The failure, in one line.")]
Domain = Annotated[str, text_option("One word for the field, such as git.")]
Cause = Annotated[str, text_option("Why it happened.")]
Solution = Annotated[str, text_option("What fixed it.")]
Verification = Annotated[str, text_option("How to see that it worked.")]
AndPropose = Annotated[bool, typer.Option("--propose", help="Send the draft at once.")]
UseEditor = Annotated[bool, typer.Option("--editor", help="Open $EDITOR, even without a terminal.")]


def new(
    session: Session,
    title: Title = "",
    domain: Domain = "",
    tags: Tags = None,
    problem: Annotated[str, text_option("What happened, with the exact error.")] = "",
    cause: Cause = "",
    solution: Solution = "",
    verification: Verification = "",
    errors: Annotated[
        list[str] | None, typer.Option("--error", help="Error text, letter for letter.")
    ] = None,
    triggers: Annotated[
        list[str] | None, typer.Option("--trigger", help="A command to warn before.")
    ] = None,
    check: Annotated[str, text_option("The question that the warning asks.")] = "",
    editor: UseEditor = False,
    and_propose: AndPropose = False,
    redact: Redact = False,
) -> Reply:
    """Write a lesson as a draft: from flags, or in $EDITOR."""
    corpus = session.corpus
    sections = (problem, cause, solution, verification)
    lesson = NewLesson(
        title, domain, tags or (), *sections, errors or (), triggers or (), check, session.agent
    )
    if editor or (session.interactive and not title):
        start = lesson.render() if title or any(sections) else None
        draft = editing.type_new(corpus, start, redact=redact)
    elif title:
        draft = authoring.draft_lesson(corpus, lesson, redact=redact)
    else:
        raise LessonsError(
            "A lesson needs --title, with --domain, --problem, --cause, --solution and "
            "--verification. In a terminal, `lessons new` alone opens $EDITOR."
        )
    if not and_propose:
        return _draft_reply(draft)
    sent = proposed_reply(offer_draft(corpus, draft, session.agent))
    return sent._replace(data=as_dict(draft) | as_dict(sent.data))


def edit(
    session: Session, name: RecordId, editor: UseEditor = False, redact: Redact = False
) -> Reply:
    """Make a draft of a published record. Proposing it cannot undo a newer change."""
    corpus = session.corpus
    draft = authoring.edit(corpus, name)
    if editor or session.interactive:
        draft = editing.type_edit(corpus, draft, redact=redact)
    return _draft_reply(draft)


def _draft_reply(draft: authoring.Drafted) -> Reply:
    first = "Correct the errors in that file, then run" if has_errors(draft.findings) else "Next:"
    lines = [f"Draft {draft.id}", draft.path, *finding_lines(draft.findings)]
    return Reply(draft, [*lines, f"{first} lessons propose {draft.id}"])


def discard(session: Session, name: RecordId) -> Reply:
    """Delete one of your drafts, and its proposal if that is still queued."""
    draft = authoring.discard(session.corpus, name)
    return Reply(draft, [f"Deleted the draft {draft.id}."])


def lint(
    session: Session,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Files, folders or drafts. Default: the corpus.")
    ] = None,
) -> Reply:
    """Check records strictly. Exit 1 means errors."""
    files = [authoring.file_named(session.corpus, name) for name in paths or ()]
    report = linting.lint_paths(session.corpus, files)
    errors = sum(finding.level == "error" for finding in report.findings)
    totals = f"{count(errors, 'error')}, {count(len(report.findings) - errors, 'warning')}"
    summary = f"Checked {count(report.checked, 'file')}: {totals}."
    return Reply(report, [*finding_lines(report.findings), summary], int(errors > 0))


def import_notes(
    session: Session,
    paths: Annotated[
        list[Path], typer.Argument(help="Markdown or YAML files, or folders of them.")
    ],
    redact: Redact = False,
) -> Reply:
    """Turn existing notes into drafts, dropping no text. Exit 1 means that a file was left out."""
    report = importing.import_notes(session.corpus, paths, redact=redact)
    lines = [*finding_lines(report.findings), *(draft.path for draft in report.drafts)]
    summary = f"Imported {count(len(report.drafts), 'draft')}. Send one with `lessons propose ID`."
    return Reply(report, [*lines, summary], int(has_errors(report.findings)))
