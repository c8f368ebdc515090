"""`review approve`: publishing a proposal, a part of it, or a maintainer's edit of either."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lessonbook.actions.connection import Connection, connect
from lessonbook.actions.flags import Flag, open_flags
from lessonbook.actions.review import Decided, Reviewed, pick, require_seen, reviewed
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, option
from lessonbook.files import write_atomically
from lessonbook.git.objects import Person, commits_since
from lessonbook.records.lint import LintError, has_errors
from lessonbook.review.backend import EDITOR_TRAILER, Proposal
from lessonbook.review.diffs import spelled_out
from lessonbook.review.edits import KeptEdit
from lessonbook.review.parts import Split, publish_part, require_followable, split_proposal
from lessonbook.review.result import obstacles, publishable_files
from lessonbook.text import one_line


@dataclass(frozen=True)
class Approval:
    name: str
    commit: str = ""  # merge only if the proposal is at this one
    only: Sequence[str] = ()  # the records to publish; empty for all
    edited: bool = False  # publish the texts that `files_to_edit` gave, as they are now
    force: bool = False


@dataclass(frozen=True)
class _Choice:
    connection: Connection
    maintainer: Person
    proposal: Proposal
    split: Split | None
    edit: KeptEdit

    @property
    def unedited(self) -> str:
        return self.split.part if self.split else self.proposal.commit

    def commit(self, edited: bool) -> str:
        tip = self.connection.remote.tip()
        commit = self.edit.commit(tip, self.unedited, self.maintainer) if edited else self.unedited
        if edited and self.split:
            require_followable(self.connection.git, tip, self.proposal, commit)
        return commit


@contextmanager
def _choosing(
    corpus: LocalCorpus, approval: Approval, *, is_shown: bool = False
) -> Iterator[_Choice]:
    with connect(corpus, role="maintainer") as connection:
        connection.remote.fetch()
        maintainer = connection.require_maintainer()
        proposal = pick(connection.backend.proposals(), approval.name, "proposal")
        git, tip = connection.git, connection.remote.tip()
        edit = KeptEdit(corpus.state.review_edit(proposal.key), git)
        try:
            if not is_shown:
                require_seen(corpus, proposal, "nothing was merged", approval.commit)
            split = split_proposal(git, tip, proposal, approval.only) if approval.only else None
            yield _Choice(connection, maintainer, proposal, split, edit)
        except LessonsError as error:
            if approval.edited and edit.files():
                error.args = (f"{error} Your edit is kept: run this again to go on with it.",)
            raise


def files_to_edit(corpus: LocalCorpus, approval: Approval) -> list[Path]:
    """The editor runs without the node's lock, so the commit is noted as shown."""
    with _choosing(corpus, approval) as choice:
        files = choice.edit.open(choice.connection.remote.tip(), choice.unedited)
        _note_shown(corpus, choice.proposal, choice.proposal.commit)
        return files


def preview(corpus: LocalCorpus, approval: Approval) -> Reviewed:
    """What `approve` would publish."""
    with _choosing(corpus, approval, is_shown=not approval.edited) as choice:
        found = reviewed(choice.connection, choice.proposal, choice.commit(approval.edited))
        _note_shown(corpus, choice.proposal, choice.proposal.commit)
        return found


def approve(
    corpus: LocalCorpus,
    approval: Approval,
    before_merging: Callable[[Proposal, Sequence[str]], None] = lambda proposal, risks: None,
) -> Decided:
    """`before_merging` gets the warnings of risky commands, once the checks have passed."""
    with _choosing(corpus, approval) as choice:
        connection, proposal = choice.connection, choice.proposal
        commit, checked_tip = choice.commit(approval.edited), connection.remote.tip()
        found = reviewed(connection, proposal, commit, to_show=False)
        findings = found.inspection.findings
        # Even `force` overrides neither a conflict nor a result that would stop a node.
        files = publishable_files(connection.git, commit, checked_tip)
        if has_errors(findings) and not approval.force:
            step = (
                "Correct the errors" if approval.edited else "Edit it, request changes, reject it"
            )
            raise LintError(
                f"Nothing was merged. {step}, or use {option('force')}.", findings=findings
            )
        risks = [f"{f.path}: {f.message}" for f in findings if f.kind == "risky command"]
        before_merging(proposal, risks)
        _merge(choice, commit)
        choice.edit.forget(files if approval.edited else ())
        connection.catch_up()
        warnings = (
            *(f"{each.path}: {each.message}" for each in findings),
            *(f"{each.of} resembles {each.id}." for each in found.inspection.duplicates),
            *_left_open(choice, found),
            *_overtaken(connection, checked_tip),
            *connection.warnings,
        )
        connection.tidy()
        title, state = proposal.title, "published"
        if choice.split:
            title, state = choice.split.part_title, "partly published"
        return Decided(proposal.id, title, state, proposal.url, commit, warnings)


def _merge(choice: _Choice, commit: str) -> None:
    connection, proposal, split = choice.connection, choice.proposal, choice.split
    corpus, title = connection.corpus, split.part_title if split else proposal.title
    commits = commits_since(connection.git, connection.remote.tip(), choice.unedited)
    said = corpus.gate.redact(spelled_out("\n\n".join(each.message.strip() for each in commits)))
    trailers = [*[EDITOR_TRAILER] * (commit != choice.unedited), "Reviewed-by"]
    signed = "".join(f"{name}: {choice.maintainer}\n" for name in trailers)
    message = f"{title}\n\n{said.removeprefix(title).strip()}\n{signed}"
    if split:
        rest = publish_part(connection.remote, proposal, split, commit, message)
        _note_shown(corpus, proposal, rest)
        with suppress(LessonsError):  # the part is published, whatever the rest is called
            connection.backend.retitle(proposal, split.rest_title)
        return
    connection.backend.merge(proposal, commit, message, choice.maintainer)
    for how in ("shown", "listed"):
        corpus.state.seen_commit(how, proposal.key).unlink(missing_ok=True)


def _note_shown(corpus: LocalCorpus, proposal: Proposal, commit: str) -> None:
    write_atomically(corpus.state.seen_commit("shown", proposal.key), commit)


def _left_open(choice: _Choice, found: Reviewed) -> Iterator[str]:
    if choice.split:
        yield f"{choice.proposal.id} stays open with {one_line(', '.join(choice.split.remaining))}."
    elif found.inspection.commit == choice.unedited:
        for request in (each for each in found.requests if not each.reworked):
            yield f'The request by {request.by} was not answered: "{one_line(request.why)}"'
    for file in choice.edit.files():
        yield f"Your edit in {file} was not published."
    flagged_before = {lesson.id for lesson in found.flags}
    for lesson in open_flags(choice.connection.corpus) if flagged_before else ():
        if lesson.id in flagged_before:
            yield (
                f"{lesson.id} is still flagged ({'; '.join(map(_in_short, lesson.flags))}). If "
                f"this has mended it, run `lessons review dismiss {lesson.id} --why TEXT`."
            )


def _in_short(flag: Flag) -> str:
    note = f': "{one_line(flag.note)}"' if flag.note else ""
    return f"{flag.reason}, says {one_line(flag.agent, 60)}{note}"


def _overtaken(connection: Connection, checked_tip: str) -> list[str]:
    """A forge cannot be told to merge only onto the commit that was checked."""
    if not connection.forge:
        return []
    found = obstacles(connection.git, connection.remote.tip(), checked_tip)
    return [f"Another change landed meanwhile. {each.path}: {each.message}" for each in found]
