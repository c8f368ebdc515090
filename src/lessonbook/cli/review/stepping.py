"""Going through the inbox at a terminal, with a key for each decision."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

import typer

from lessonbook.actions import review
from lessonbook.actions.approve import Approval
from lessonbook.actions.editor import type_edit
from lessonbook.actions.inbox import Inbox, InboxItem
from lessonbook.cli.commands.propose import proposed_reply
from lessonbook.cli.output import Reply, Styled, as_dict, count, quoted, say, warn, with_flags
from lessonbook.cli.review import decisions
from lessonbook.cli.review.lines import age, flag_lines, inbox_lines, note_lines, proposal_lines
from lessonbook.cli.session import Session, failure
from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.records.layout import identify
from lessonbook.review.backend import FiledNote

# By a label that starts with its key. A decision that is called off returns None.
_Choices = Mapping[str, Callable[[], Reply | None]]


class _Quit(Exception):
    pass


def step_through(session: Session, inbox: Inbox) -> Reply:
    items = [item for item in inbox.items if not item.waits_for_author]
    say(list(inbox_lines(inbox))[:-1] if items else inbox_lines(inbox))
    warn(inbox.warnings)
    decided = 0
    with suppress(_Quit):
        for place, item in enumerate(items, 1):
            met = f", met in {count(item.recurrences, 'conversation')}" * bool(item.recurrences)
            heading = (
                f"[{place}/{len(items)}] {item.kind} {' '.join(item.ids)} ({age(item.since)}{met})"
            )
            say(["", Styled(heading, "good")])
            try:
                decided += _decide(_present(session, item))
            except LessonsError as error:  # someone else has decided it, or it cannot be shown
                _report(failure(error))
    return Reply({}, [f"Decided {decided} of {len(items)}."] if items else [])


def _decide(choices: _Choices) -> bool:
    by_key = {label[0]: decide for label, decide in choices.items()}
    menu = "  ".join(f"[{label[0]}]{label[1:]}" for label in (*choices, "skip", "quit"))
    while True:
        typer.echo(f"{menu}: ", nl=False)
        key = _read_key({*by_key, "s", "q"})
        typer.echo(key)
        if key == "q":
            raise _Quit
        if key == "s":
            return False
        try:
            reply = by_key[key]()
        except LessonsError as error:
            reply = failure(error)
        if reply and _report(reply):
            return True


def _read_key(keys: set[str]) -> str:
    try:
        while (key := typer.getchar().lower()) not in keys:
            if not key:  # the terminal is gone
                return "q"
    except EOFError:
        return "q"
    return key


def _report(reply: Reply) -> bool:
    data = as_dict(reply.data)
    say(reply.lines)
    warn(data.get("warnings", ()))
    if "error" in data:
        say([Styled(f"error: {with_flags(data['error'])}", "bad")], err=True)
    return not reply.code


def _asking(question: str, decide: Callable[[str], Reply | None]) -> Callable[[], Reply | None]:
    def ask() -> Reply | None:
        answer = typer.prompt(f"{question} (empty to cancel)", default="", show_default=False)
        return decide(answer) if answer.strip() else None

    return ask


def _present(session: Session, item: InboxItem) -> _Choices:
    if item.kind == "flag":
        return _present_flags(session, item.ids[0])
    found = review.show_item(session.corpus, item.ids[0])
    reject = _asking(
        "Why",
        lambda why: decisions.for_each(item.ids, lambda id: decisions.reject(session, id, why)),
    )
    if isinstance(found, FiledNote):
        say(note_lines(found))
        return {
            "accept as a draft": lambda: decisions.accept_notes(
                session, item.ids, NewLesson(""), False
            ),
            "reject": reject,
        }
    say(proposal_lines(found))
    name = item.ids[0]
    paths = re.findall(r"(?m)^\+\+\+ b/(.*)", found.inspection.diff)
    lessons = [named[1] for path in paths if (named := identify(path))] or ["its ids"]

    def approve(approval: Approval) -> Reply | None:
        done = decisions.approve(session, approval, ask=approval.edited or bool(approval.only))
        return Reply(done, [decisions.published_line(done)]) if done else None

    return {
        "approve": lambda: approve(Approval(name)),
        "edit": lambda: approve(Approval(name, edited=True)),
        "only some": _asking(
            f"Which of {', '.join(lessons)}", lambda ids: approve(Approval(name, only=ids.split()))
        ),
        "changes": _asking(
            "What to change", lambda why: decisions.request_changes(session, name, why)
        ),
        "reject": reject,
    }


def _present_flags(session: Session, id: str) -> _Choices:
    api, record = session.api, session.corpus.entry_or_topic(id, ("reviewed",)).record
    say([Styled(record.title, "strong"), *quoted("The lesson", record.body)])
    for lesson in decisions.flags_named(session, id):
        say(flag_lines(lesson))

    def edit() -> None:
        draft = type_edit(session.corpus, api.edit(record.page_id))
        if typer.confirm("Publish your edit?"):
            _report(proposed_reply(api.propose(draft.path, direct=True)))
            say(["If that has mended it, dismiss its flags."])
        else:
            say([f"It stays a draft. `lessons discard {draft.id}` deletes it."])

    return {
        "dismiss": _asking("Your reply", lambda why: decisions.dismiss(session, id, why)),
        "edit": edit,
        "retract": _asking(
            "Why", lambda why: proposed_reply(api.retract(record.page_id, why, direct=True))
        ),
    }
