"""A maintainer's work on proposals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from lessonbook import config
from lessonbook.actions.connection import Connection, connect, settings_at
from lessonbook.actions.propose import required_reason
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import ConflictError, LessonsError, NotFoundError, option
from lessonbook.files import write_atomically
from lessonbook.git import objects
from lessonbook.git.runner import git_of
from lessonbook.records.lint import LintError, has_errors
from lessonbook.records.secrets import Gate
from lessonbook.review.backend import FiledNote, Proposal
from lessonbook.review.inspection import Inspection, inspect
from lessonbook.review.result import obstacles, publishable_files
from lessonbook.text import one_line, visible

_MOST_CHECKED = 100
_Waiting = TypeVar("_Waiting", bound=Proposal | FiledNote)


@dataclass(frozen=True)
class Queue:
    proposals: tuple[Proposal, ...]
    notes: tuple[FiledNote, ...]

    def item(self, name: str) -> Proposal | FiledNote:
        items: list[Proposal | FiledNote] = [*self.proposals, *self.notes]
        return pick(items, name, "proposal or note")


@dataclass(frozen=True)
class Decided:
    proposal: str
    title: str
    state: str
    url: str | None
    commit: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Protected:
    branch: str
    maintainers: tuple[str, ...]
    warnings: tuple[str, ...]


def waiting(connection: Connection) -> Queue:
    connection.remote.fetch()
    proposals = connection.review_queue()
    gate = connection.corpus.gate
    notes = (
        FiledNote(n.id, gate.redact(n.title), n.author, gate.redact(visible(n.body)), n.url)
        for n in connection.backend.notes()
    )
    return Queue(tuple(proposals), tuple(notes))


def pick(items: Sequence[_Waiting], name: str, what: str) -> _Waiting:
    """By id, by number, or by a unique ending of the id."""
    name = name.removeprefix("#")
    exact = [each for each in items if name in (each.id, str(getattr(each, "number", "")))]
    is_number = name.isdecimal() and len(name) < 6
    found = exact or [each for each in items if name and not is_number and each.id.endswith(name)]
    if not found:
        raise NotFoundError(f"No open {what} is named {one_line(name)}. See `lessons review list`.")
    if len(found) > 1:
        raise LessonsError(f"{name} fits several. Give the whole id, or the pull request's number.")
    return found[0]


def list_queue(corpus: LocalCorpus) -> tuple[Queue, dict[str, tuple[str, ...]]]:
    """The queue, and by commit what the checks have against each proposal."""
    with connect(corpus, role="reviewer") as connection:
        found = waiting(connection)
        for proposal in found.proposals:
            write_atomically(corpus.state.seen_commit("listed", proposal.key), proposal.commit)
        return found, {p.commit: _concerns(connection, p) for p in found.proposals[:_MOST_CHECKED]}


def _concerns(connection: Connection, proposal: Proposal) -> tuple[str, ...]:
    try:
        return _inspect(connection, proposal, try_search=False).concerns
    except LessonsError:
        return ("errors",)


def show_proposal(corpus: LocalCorpus, name: str) -> tuple[Proposal, Inspection] | FiledNote:
    """The commit that is shown is remembered: approving merges no other."""
    with connect(corpus, role="reviewer") as connection:
        item = waiting(connection).item(name)
        if isinstance(item, FiledNote):
            return item
        inspection = _inspect(connection, item)
        write_atomically(corpus.state.seen_commit("shown", item.key), item.commit)
        return item, inspection


def check_commits(corpus: LocalCorpus, base: str, head: str) -> Inspection:
    """The same checks for two commits of a checkout, with no remote: for a workflow."""
    git = git_of(corpus.root)
    commits = [objects.resolve(git, name) for name in (base, head)]
    if not commits[0] or not commits[1]:
        raise LessonsError(f"{base} and {head} are not both commits in {corpus.root}. Fetch them.")
    gate = Gate(config.settings_from(settings_at(git, commits[0])).allowed_secrets)
    return inspect(git, commits[0], commits[1], corpus.searcher, gate)


def approve(corpus: LocalCorpus, name: str, *, commit: str = "", force: bool = False) -> Decided:
    with connect(corpus, role="maintainer") as connection:
        connection.remote.fetch()
        maintainer = connection.require_maintainer()
        proposal = pick(connection.backend.proposals(), name, "proposal")
        seen = [corpus.state.seen_commit(how, proposal.key) for how in ("shown", "listed")]
        expected = commit or next((file.read_text() for file in seen if file.is_file()), "")
        if not proposal.commit.startswith(expected):
            raise ConflictError(
                f"{proposal.id} has changed since you saw it, so nothing was merged. "
                f"Read it again with `lessons review show {proposal.id}`."
            )
        inspection = _inspect(connection, proposal, try_search=False)
        findings = inspection.findings
        # Even `force` overrides neither a conflict nor a result that would stop a node.
        checked_tip = connection.remote.tip()
        publishable_files(connection.git, proposal.commit, checked_tip)
        if has_errors(findings) and not force:
            raise LintError(
                f"Nothing was merged. Reject it with a reason, or use {option('force')}.",
                findings=findings,
            )
        body = inspection.message.removeprefix(proposal.title).strip()
        message = f"{proposal.title}\n\n{body}\nReviewed-by: {maintainer}\n"
        connection.backend.merge(proposal, message, maintainer)
        for file in seen:
            file.unlink(missing_ok=True)
        connection.catch_up()
        warnings = (
            *(f"{each.path}: {each.message}" for each in findings),
            *(f"{each.of} resembles {each.id}." for each in inspection.duplicates),
            *_overtaken(connection, checked_tip),
            *connection.warnings,
        )
        connection.tidy()
        return Decided(
            proposal.id, proposal.title, "published", proposal.url, proposal.commit, warnings
        )


def _overtaken(connection: Connection, checked_tip: str) -> list[str]:
    """A forge cannot be told to merge only onto the commit that was checked."""
    if not connection.forge:
        return []
    found = obstacles(connection.git, connection.remote.tip(), checked_tip)
    return [f"Another change landed meanwhile. {each.path}: {each.message}" for each in found]


def reject(corpus: LocalCorpus, name: str, why: str, *, redact: bool = False) -> Decided:
    why = corpus.gate.admit(required_reason(why), "the reason", redact=redact)
    with connect(corpus, role="maintainer") as connection:
        item = waiting(connection).item(name)
        maintainer = connection.require_maintainer()
        if isinstance(item, FiledNote):
            connection.backend.close_note(item, f"Rejected: {why}", maintainer)
        else:
            connection.backend.reject(item, why, maintainer)
        connection.tidy()
        return Decided(item.id, item.title, "rejected", item.url)


def protect(corpus: LocalCorpus) -> Protected:
    with connect(corpus, role="maintainer") as connection:
        if not connection.forge:
            raise LessonsError(
                "Only GitHub and Gitea can be set up from here. On any other remote, whoever can "
                "push can move the default branch: limit that with the server's own permissions."
            )
        connection.remote.fetch()
        connection.require_maintainer()
        branch = connection.remote.branch
        own = connection.forge.access(branch).login
        logins = tuple(
            dict.fromkeys(filter(None, [*connection.approved_settings().maintainer_logins, own]))
        )
        return Protected(branch, logins, tuple(connection.forge.protect(branch, logins)))


def _inspect(connection: Connection, proposal: Proposal, *, try_search: bool = True) -> Inspection:
    gate = Gate(connection.approved_settings().allowed_secrets)
    tip, searcher = connection.remote.tip(), connection.corpus.searcher
    return inspect(connection.git, tip, proposal.commit, searcher, gate, try_search)
