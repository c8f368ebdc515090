"""Review proposals and notes."""

from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.actions import review
from lessonbook.actions.intake import accept
from lessonbook.cli.options import (
    AndPropose,
    Cause,
    Domain,
    Redact,
    Solution,
    Tags,
    Title,
    Verification,
    Why,
)
from lessonbook.cli.output import (
    Line,
    Reply,
    Styled,
    as_dict,
    count,
    finding_lines,
    quoted,
    say,
    table,
)
from lessonbook.cli.session import Session, failure
from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.records.lint import has_errors
from lessonbook.review.backend import FiledNote, Proposal
from lessonbook.review.control import is_control
from lessonbook.review.inspection import Inspection

Name = Annotated[
    str, typer.Argument(metavar="PROPOSAL", help="Its id, a unique ending of that, or its number.")
]


def review_list(session: Session) -> Reply:
    """List the open proposals and notes, oldest first, with what the checks found."""
    queue, concerns = review.list_queue(session.corpus)
    proposals = [as_dict(p) | {"concerns": concerns.get(p.commit)} for p in queue.proposals]

    def marked(proposal: Proposal) -> str:
        found = concerns.get(proposal.commit, ("not checked",))
        return f"[{', '.join(found)}] {proposal.title}" if found else proposal.title

    rows = [("proposal", p.key, p.author, marked(p)) for p in queue.proposals]
    rows += [("note", note.id, note.author, note.title) for note in queue.notes]
    totals = f"{count(len(proposals), 'proposal')} and {count(len(queue.notes), 'note')}"
    last = f"{totals}. Next: lessons review show ID" if rows else "Nothing waits for review."
    return Reply({"proposals": proposals, "notes": queue.notes}, [*table(rows), last])


def review_show(session: Session, name: Name) -> Reply:
    """Show what merging a proposal would change, beside every check, or a note."""
    found = review.show_proposal(session.corpus, name)
    if isinstance(found, FiledNote):
        head = Styled(f"Note {found.id} from {found.author}: {found.title}", "strong")
        last = f'Next: lessons review accept {found.id}, or reject {found.id} --why "…"'
        return Reply(found, [head, *quoted("Unreviewed text", found.body), last])
    proposal, inspection = found
    last = f'Next: lessons review approve {proposal.id}, or reject {proposal.id} --why "…"'
    return Reply(as_dict(proposal) | as_dict(inspection), [*_proposal_lines(*found), last])


def _proposal_lines(proposal: Proposal, inspection: Inspection) -> Iterator[Line]:
    yield Styled(proposal.title, "strong")
    account = proposal.account and f"account {proposal.account}"
    facts = [f"by {proposal.author}", account, proposal.commit[:10], proposal.url]
    yield " | ".join(filter(None, facts))
    if control := [each for each in inspection.findings if is_control(each)]:
        yield Styled("This changes the settings, the workflows or the maintainers:", "caution")
        yield from finding_lines(control)
    yield from quoted("Commit message", inspection.message)
    for line in inspection.diff.split("\n"):
        style = {"+": "added", "-": "bad", "@": "faint"}.get(line[:1])
        yield Styled(line, style) if style else line
    yield ""
    yield from _check_lines(inspection)


def _check_lines(inspection: Inspection) -> Iterator[Line]:
    yield from finding_lines(inspection.findings)
    if not inspection.findings:
        yield "No findings in lint, secrets, hidden text, commands, sign-off or evidence."
    for each in inspection.duplicates:
        where = "published" if each.reviewed else "also proposed"
        yield Styled(f"Likely duplicate: {each.of} resembles {each.id} ({where}).", "caution")
    for trial in inspection.search_trials:
        result = trial.result
        if result.found:
            yield f"{trial.id} is found by its own error text, at rank {result.rank}."
        else:
            yield Styled(f"{trial.id} is not found by its own error text. Add `errors`.", "caution")
        if result.displaces:
            yield Styled(f"It takes first place from {', '.join(result.displaces)}.", "caution")


def review_check(
    session: Session,
    base: Annotated[str, typer.Option(help="The default branch's commit.")],
    head: Annotated[str, typer.Option(help="The proposal's commit.")] = "HEAD",
) -> Reply:
    """Run the checks of `review show` on a checkout, as the workflow does. Exit 1 means errors."""
    inspection = review.check_commits(session.corpus, base, head)
    return Reply(inspection, _check_lines(inspection), int(has_errors(inspection.findings)))


def review_approve(
    session: Session,
    names: Annotated[
        list[str], typer.Argument(metavar="PROPOSAL...", help="Ids, unique endings or numbers.")
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not show it and ask.")] = False,
    commit: Annotated[
        str, typer.Option(help="Merge only this commit. Default: the one last shown or listed.")
    ] = "",
    force: Annotated[bool, typer.Option("--force", help="Merge although checks fail.")] = False,
) -> Reply:
    """Merge exactly the commit that was shown, and keep its sign-off."""
    if not yes and not session.interactive:
        raise LessonsError(
            f"Read it with `lessons review show {names[0]}`, then approve with --yes."
        )
    published: list[review.Decided] = []
    for name in names:
        if yes or _agrees(session, name):
            try:
                published.append(review.approve(session.corpus, name, commit=commit, force=force))
            except LessonsError as error:
                return _approved_reply(published, failure(error))
    return _approved_reply(published, Reply({}))


def _agrees(session: Session, name: str) -> bool:
    if isinstance(found := review.show_proposal(session.corpus, name), FiledNote):
        raise LessonsError(f"{name} is a note. Use `lessons review accept {name}`.")
    say(_proposal_lines(*found))
    return typer.confirm("Publish this?")


def _approved_reply(published: list[review.Decided], ending: Reply) -> Reply:
    warnings = [warning for each in published for warning in each.warnings]
    data = {"published": published, "warnings": warnings, **ending.data}
    lines = [f"Published {each.proposal}: {each.title}" for each in published]
    return Reply(data, [*lines, *ending.lines], ending.code)


def review_reject(session: Session, name: Name, why: Why, redact: Redact = False) -> Reply:
    """Close a proposal or a note. Its author sees the reason in `lessons status`."""
    decided = review.reject(session.corpus, name, why, redact=redact)
    return Reply(decided, [f"Rejected {decided.proposal}: {decided.title}"])


def review_accept(
    session: Session,
    name: Annotated[str, typer.Argument(metavar="NOTE", help="Its id or number.")],
    title: Title = "",
    domain: Domain = "",
    tags: Tags = None,
    cause: Cause = "",
    solution: Solution = "",
    verification: Verification = "",
    and_propose: AndPropose = False,
) -> Reply:
    """Make a draft of a note, crediting its source, and close the note."""
    answers = NewLesson(title, domain, tags or (), "", cause, solution, verification)
    made = accept(session.corpus, session.agent, name, answers=answers, and_propose=and_propose)
    last = f"Finish it, then: lessons propose {made.id}"
    if made.proposal:
        last = f"Proposed as {made.proposal}."
    return Reply(made, [f"Draft {made.id}", made.path, *finding_lines(made.findings), last])


def review_protect(session: Session) -> Reply:
    """Set the forge up so that only maintainers can merge."""
    done = review.protect(session.corpus)
    return Reply(done, [f"Only {', '.join(done.maintainers)} can now change {done.branch}."])


SUBCOMMANDS = (
    review_list,
    review_show,
    review_approve,
    review_reject,
    review_accept,
    review_protect,
    review_check,
)
