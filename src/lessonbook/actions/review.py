"""A maintainer's work on proposals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from lessonbook import config
from lessonbook.actions.connection import Connection, connect, settings_at
from lessonbook.actions.flags import FlaggedLesson, open_flags
from lessonbook.actions.propose import required_reason
from lessonbook.actions.queue_copy import Wanted
from lessonbook.actions.sync import receive_between_syncs
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import ConflictError, LessonsError, NotFoundError
from lessonbook.files import write_atomically
from lessonbook.git import objects
from lessonbook.git.runner import git_of
from lessonbook.journal.database import JournalError
from lessonbook.records.layout import identify
from lessonbook.records.secrets import Gate
from lessonbook.review.backend import FiledNote, Proposal
from lessonbook.review.inspection import Inspection, inspect
from lessonbook.review.known_queue import ChangeRequest
from lessonbook.review.proposal_files import LONGEST_REQUEST, diff_since, judged, proposed_files
from lessonbook.text import one_line, visible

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


@dataclass(frozen=True)
class Reviewed:
    """A proposal with all that a maintainer should know before deciding."""

    proposal: Proposal
    inspection: Inspection
    requests: tuple[ChangeRequest, ...] = ()
    since_request: str | None = None  # what the rework changed, if the earlier version is to be had
    flags: tuple[FlaggedLesson, ...] = ()  # in force on the lessons that it changes


def waiting(connection: Connection, requests_of: Wanted = lambda proposal: False) -> Queue:
    connection.remote.fetch()
    proposals = connection.review_queue(requests_of)
    gate = connection.corpus.gate
    notes = (
        replace(n, title=gate.redact(n.title), body=gate.redact(visible(n.body)))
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


def show_item(corpus: LocalCorpus, name: str) -> Reviewed | FiledNote:
    """The commit that is shown is remembered: approving merges no other."""
    with connect(corpus, role="reviewer") as connection:
        item = waiting(connection).item(name)
        if isinstance(item, FiledNote):
            return item
        found = reviewed(connection, item, item.commit)
        write_atomically(corpus.state.seen_commit("shown", item.key), item.commit)
        return found


def reviewed(
    connection: Connection, proposal: Proposal, commit: str, *, to_show: bool = True
) -> Reviewed:
    """`commit` is what would be merged: the proposal's own, or a part or an edit of it."""
    corpus, git, tip = connection.corpus, connection.git, connection.remote.tip()
    inspection = inspect_commit(connection, commit, try_search=to_show)
    asked = connection.backend.requests([proposal])[proposal.key]
    requests = judged(git, tip, proposal.commit, asked, corpus.gate)
    changed = {name[1] for path in proposed_files(git, tip, commit) if (name := identify(path))}
    flags = [
        each
        for each in current_flags(connection)
        if changed & {each.id, each.id.rpartition("#")[0]}
    ]
    returned = [request.commit for request in requests if request.reworked and to_show]
    since = (
        diff_since(connection.remote, returned[-1], proposal.commit, corpus.gate)
        if returned
        else None
    )
    return Reviewed(proposal, inspection, requests, since, tuple(flags))


def current_flags(connection: Connection) -> list[FlaggedLesson]:
    return open_flags(connection.corpus) if receive_flags(connection) else []


def receive_flags(connection: Connection) -> bool:
    """After a fetch: a maintainer must not have to sync in order to see a new flag."""
    try:
        receive_between_syncs(connection)
    except JournalError as error:
        connection.warnings.append(f"The flags were not read. {error}")
        return False
    return True


def check_commits(corpus: LocalCorpus, base: str, head: str) -> Inspection:
    """The same checks for two commits of a checkout, with no remote: for a workflow."""
    git = git_of(corpus.root)
    commits = [objects.resolve(git, name) for name in (base, head)]
    if not commits[0] or not commits[1]:
        raise LessonsError(f"{base} and {head} are not both commits in {corpus.root}. Fetch them.")
    gate = Gate(config.settings_from(settings_at(git, commits[0])).allowed_secrets)
    return inspect(git, commits[0], commits[1], corpus.searcher, gate)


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


def request_changes(corpus: LocalCorpus, name: str, why: str, *, redact: bool = False) -> Decided:
    why = corpus.gate.admit(required_reason(why), "the request", redact=redact)
    if len(why) > LONGEST_REQUEST:
        raise LessonsError(f"The request is over {LONGEST_REQUEST:,} characters. Shorten it.")
    with connect(corpus, role="maintainer") as connection:
        proposal = waiting(connection).item(name)
        maintainer = connection.require_maintainer()
        if isinstance(proposal, FiledNote):
            raise LessonsError(f"{name} is a note, which nobody reworks. Accept it or reject it.")
        # Otherwise a revision that nobody has read would wait for its author.
        require_seen(corpus, proposal, "nothing was sent")
        connection.backend.request_changes(proposal, why, maintainer)
        connection.tidy(lambda other: other.key == proposal.key)
        return Decided(
            proposal.id, proposal.title, "changes requested", proposal.url, proposal.commit
        )


def require_seen(corpus: LocalCorpus, proposal: Proposal, outcome: str, commit: str = "") -> None:
    seen = [corpus.state.seen_commit(how, proposal.key) for how in ("shown", "listed")]
    expected = commit or next((file.read_text() for file in seen if file.is_file()), "")
    if not proposal.commit.startswith(expected):
        raise ConflictError(
            f"{proposal.id} has changed since you saw it, so {outcome}. "
            f"Read it again with `lessons review show {proposal.id}`."
        )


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


def inspect_commit(connection: Connection, commit: str, *, try_search: bool = True) -> Inspection:
    gate = Gate(connection.approved_settings().allowed_secrets)
    tip, searcher = connection.remote.tip(), connection.corpus.searcher
    return inspect(connection.git, tip, commit, searcher, gate, try_search)
