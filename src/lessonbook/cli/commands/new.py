from typing import Annotated, Any

import typer

from lessonbook.actions.drafts import Drafted
from lessonbook.actions.editor import type_new
from lessonbook.actions.new import Written
from lessonbook.actions.propose import offer_draft
from lessonbook.cli.commands.propose import proposed_reply
from lessonbook.cli.options import (
    AndPropose,
    Cause,
    Domain,
    Redact,
    Solution,
    Tags,
    Title,
    UseEditor,
    Verification,
    text_option,
)
from lessonbook.cli.output import Reply, finding_lines
from lessonbook.cli.session import Session
from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.records.lint import has_errors


def command(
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
    sections = {"problem": problem, "cause": cause, "solution": solution}
    parts: dict[str, Any] = {
        **sections,
        "verification": verification,
        "domain": domain,
        "check": check,
    }
    parts |= {"tags": tags or (), "errors": errors or (), "triggers": triggers or ()}
    if editor or (session.interactive and not title):
        lesson = NewLesson(title, **parts, author=session.agent)
        start = lesson.render() if title or any(parts.values()) else None
        draft = type_new(session.corpus, start, redact=redact)
        sent = vars(offer_draft(session.corpus, draft, session.agent)) if and_propose else {}
        written = Written(**vars(draft), **sent)
    elif title:
        written = session.api.new(title, **parts, propose=and_propose, redact=redact)
    else:
        raise LessonsError(
            "A lesson needs --title, with --domain, --problem, --cause, --solution and "
            "--verification. In a terminal, `lessons new` alone opens $EDITOR."
        )
    return proposed_reply(written) if and_propose else draft_reply(written)


def draft_reply(draft: Drafted) -> Reply:
    first = "Correct the errors in that file, then run" if has_errors(draft.findings) else "Next:"
    lines = [f"Draft {draft.id}", draft.path, *finding_lines(draft.findings)]
    return Reply(draft, [*lines, f"{first} lessons propose {draft.id}"])
