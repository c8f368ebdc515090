"""Review on a forge: proposals are pull requests, and notes are issues."""

from collections.abc import Callable, Collection, Sequence

from lessonbook.errors import RefusedError
from lessonbook.forge.protocol import Forge, Issue, PullRequest
from lessonbook.git.objects import Commit, Person, commits_since, read_commits, write_commit
from lessonbook.git.remote import RefUpdate, Remote
from lessonbook.review.backend import (
    BRANCH_PREFIX,
    PROPOSAL_REFS,
    WITHDRAWN,
    Fate,
    FiledNote,
    Proposal,
    agent_of,
    time_of,
)
from lessonbook.review.forms import parse_note
from lessonbook.review.git_backend import publish
from lessonbook.review.known_queue import ChangeRequest
from lessonbook.review.result import publishable_files
from lessonbook.text import one_line, visible

NOTE_LABEL = "intake"


class ForgeBackend:
    def __init__(
        self, remote: Remote, forge: Forge, maintainers: Callable[[], Collection[str]]
    ) -> None:
        """`maintainers` gives the logins whose requests for changes count."""
        self._remote, self._forge, self._maintainers = remote, forge, maintainers

    def fork(self) -> str | None:
        return None if self._forge.can_push() else self._forge.fork()

    def announce(self, id: str, title: str, body: str, from_fork: bool) -> str | None:
        branch = BRANCH_PREFIX + id
        return self._forge.ensure_pull(self._remote.branch, branch, title, body, from_fork).url

    def proposals(self) -> list[Proposal]:
        git, pulls = self._remote.git, self._forge.open_pulls(self._remote.branch)
        if git.subfolder:  # the other pull requests are the code's
            pulls = [pull for pull in pulls if pull.branch.startswith(BRANCH_PREFIX)]
        heads = [pull.commit for pull in pulls]
        fetched = read_commits(git, heads)
        if missing := [f"refs/pull/{p.number}/head" for p in pulls if p.commit not in fetched]:
            self._remote.fetch(missing)
            fetched = read_commits(git, heads)
        return [_proposal(p, fetched[p.commit]) for p in pulls if p.commit in fetched]

    def fate(self, id: str) -> Fate:
        pull = self._forge.find_pull(self._remote.branch, BRANCH_PREFIX + id)
        if pull is None:
            return Fate("unknown")
        if pull.state == "closed":
            return Fate("rejected", visible(self._forge.closing_reason(pull.number)))
        return Fate("open" if pull.state == "open" else "published")

    def merge(self, proposal: Proposal, commit: str, message: str, maintainer: Person) -> None:
        number = proposal.number or 0
        if commit != proposal.commit:
            pull = self._forge.pull(number)
            if pull.from_fork:
                self._publish_for_fork(proposal, commit, message, maintainer)
                return
            edit = RefUpdate(f"refs/heads/{pull.branch}", commit, proposal.commit)
            for refusal in self._remote.push([edit]).values():
                raise RefusedError(f"The remote refused the edit: {refusal.reason}")
            self._forge.await_commit(number, commit)
        title, _, body = message.partition("\n\n")
        self._forge.merge(number, commit, title, body)
        self._remote.fetch()

    def _publish_for_fork(
        self, proposal: Proposal, commit: str, message: str, maintainer: Person
    ) -> None:
        """A maintainer cannot push to a fork, so the pull request cannot take the edit."""
        git, number = self._remote.git, proposal.number or 0
        commits = commits_since(git, self._remote.tip(), proposal.commit)
        author = commits[0].author if commits else maintainer

        def build(tip: str) -> str:
            return write_commit(git, publishable_files(git, commit, tip), message, author, [tip])

        publish(self._remote, build)
        self._forge.reject(number, f"Published with a maintainer's edit as {self._remote.tip()}.")

    def retitle(self, proposal: Proposal, title: str) -> None:
        self._forge.retitle(proposal.number or 0, title)

    def request_changes(self, proposal: Proposal, why: str, maintainer: Person) -> None:
        login = self._forge.login()
        if login.lower() not in map(str.lower, self._maintainers()):
            raise RefusedError(
                f"Nothing was sent: its author would not heed {login or 'an app'}, which is no "
                "`login` under `maintainers` in lessons.toml. Add it there."
            )
        self._forge.request_changes(proposal.number or 0, proposal.commit, why)

    def requests(self, proposals: Sequence[Proposal]) -> dict[str, list[ChangeRequest]]:
        logins = self._maintainers() if proposals else ()
        return {
            p.key: [
                ChangeRequest(each.login, each.text, each.commit or p.commit, time_of(each.at))
                for each in self._forge.requested_changes(p.number or 0, p.account or "", logins)
            ]
            for p in proposals
        }

    def withdraw(self, id: str, author: Person) -> None:
        pull = self._forge.find_pull(self._remote.branch, BRANCH_PREFIX + id)
        if pull and pull.state == "open":
            self._forge.reject(pull.number, WITHDRAWN, delete_branch=True)
        elif not pull and (commit := self._remote.refs(PROPOSAL_REFS).get(id)):
            self._remote.push([RefUpdate(PROPOSAL_REFS + id, None, commit)])

    def reject(self, proposal: Proposal, reason: str, maintainer: Person) -> None:
        # Every node fetches every branch. One that a person made is theirs to delete.
        ours = proposal.id in self._remote.refs(PROPOSAL_REFS)
        self._forge.reject(proposal.number or 0, reason, delete_branch=ours)

    def file_note(self, key: str, title: str, body: str, author: Person) -> FiledNote:
        return _note(self._forge.ensure_issue(key, title, body, NOTE_LABEL))

    def notes(self) -> list[FiledNote]:
        issues = sorted(self._forge.open_issues(), key=lambda issue: issue.number)
        return [_note(issue) for issue in issues if parse_note(issue.title, issue.body)]

    def open_note_ids(self) -> set[str]:
        return {str(issue.number) for issue in self._forge.open_issues()}

    def closing_reason(self, note_id: str) -> str | None:
        ending = self._forge.issue_ending(int(note_id))
        return ending and visible(ending)

    def close_note(self, note: FiledNote, reason: str, maintainer: Person) -> None:
        self._forge.close_issue(int(note.id), reason)


def _proposal(pull: PullRequest, head: Commit) -> Proposal:
    ours = pull.branch.startswith(BRANCH_PREFIX)
    id = pull.branch.removeprefix(BRANCH_PREFIX) if ours else str(pull.number)
    return Proposal(
        id,
        one_line(pull.title),
        agent_of(head),
        pull.commit,
        pull.url,
        pull.number,
        pull.author,
        head.author.email,
        time_of(pull.created),
        pull.updated,
    )


def _note(issue: Issue) -> FiledNote:
    title, created = one_line(issue.title), time_of(issue.created)
    return FiledNote(str(issue.number), title, issue.author, issue.body, issue.url, created)
