from dataclasses import replace
from typing import Annotated, Any

import typer

from lessonbook.actions.drafts import Drafted
from lessonbook.actions.editor import type_new
from lessonbook.actions.new import Written
from lessonbook.actions.new_from_failure import filled_from, note_as_answer
from lessonbook.actions.propose import offer_draft
from lessonbook.cli.commands.propose import proposed_reply
from lessonbook.cli.options import (
    AndPropose,
    Cause,
    Domain,
    Errors,
    LessonTags,
    Redact,
    Solution,
    Symptoms,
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
    tags: LessonTags = None,
    problem: Annotated[str, text_option("What happened, with the exact error.")] = "",
    cause: Cause = "",
    solution: Solution = "",
    verification: Verification = "",
    errors: Errors = None,
    triggers: Annotated[
        list[str] | None, typer.Option("--trigger", help="A command to warn before.")
    ] = None,
    check: Annotated[str, text_option("The question that the warning asks.")] = "",
    symptoms: Symptoms = None,
    from_failure: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="ID",
            help="A recorded failure, `last`, or a hit from a source. It fills in what you omit.",
        ),
    ] = "",
    projects: Annotated[
        list[str] | None,
        typer.Option(
            "--for-project", help="Limit it to this one, such as acme/shop. Repeat it for several."
        ),
    ] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="With --from: it is for every project.")
    ] = False,
    editor: UseEditor = False,
    and_propose: AndPropose = False,
    redact: Redact = False,
) -> Reply:
    """Write a lesson as a draft: from flags, or in $EDITOR."""
    if projects and all_projects:
        raise LessonsError("Give --for-project or --all-projects, not both.")
    parts: dict[str, Any] = {"problem": problem, "cause": cause, "solution": solution}
    parts |= {"verification": verification, "domain": domain, "check": check, "tags": tags or ()}
    parts |= {"errors": errors or (), "triggers": triggers or (), "symptoms": symptoms or ()}
    limited_to = () if all_projects else projects or None
    if editor or (session.interactive and not (title or (from_failure and solution))):
        lesson = NewLesson(title, **parts, author=session.agent)
        if from_failure:
            lesson = filled_from(session.corpus, from_failure, lesson)
        if limited_to is not None:
            lesson = replace(lesson, projects=limited_to)
        start = lesson.render() if lesson.title or any(parts.values()) else None
        draft = type_new(session.corpus, start, redact=redact)
        if from_failure:
            note_as_answer(session.corpus, from_failure, session.agent, draft)
        sent = vars(offer_draft(session.corpus, draft, session.agent)) if and_propose else {}
        written = Written(**vars(draft), **sent)
    elif title or from_failure:
        written = session.api.new(
            title,
            **parts,
            projects=limited_to,
            from_failure=from_failure,
            propose=and_propose,
            redact=redact,
        )
    else:
        raise LessonsError(
            "A lesson needs --title, with --domain, --problem, --cause, --solution and "
            "--verification. In a terminal, `lessons new` alone opens $EDITOR."
        )
    if not and_propose:
        return draft_reply(written)
    reply = proposed_reply(written)
    return reply._replace(lines=[*finding_lines(written.findings), *reply.lines])


def draft_reply(draft: Drafted) -> Reply:
    first = "Correct the errors in that file, then run" if has_errors(draft.findings) else "Next:"
    lines = [f"Draft {draft.id}", draft.path, *finding_lines(draft.findings)]
    return Reply(draft, [*lines, f"{first} lessons propose {draft.id}"])
