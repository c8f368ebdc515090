"""Review on a forge: proposals are pull requests, and notes are issues."""

from lessonbook.forge.protocol import Forge, Issue, PullRequest
from lessonbook.git.objects import Person, read_commits
from lessonbook.git.remote import Remote
from lessonbook.review.backend import (
    BRANCH_PREFIX,
    PROPOSAL_REFS,
    Fate,
    FiledNote,
    Proposal,
    agent_of,
)
from lessonbook.review.forms import parse_note
from lessonbook.text import one_line, visible

NOTE_LABEL = "intake"


class ForgeBackend:
    def __init__(self, remote: Remote, forge: Forge) -> None:
        self._remote, self._forge = remote, forge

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
        return [_proposal(p, agent_of(fetched[p.commit])) for p in pulls if p.commit in fetched]

    def fate(self, id: str) -> Fate:
        pull = self._forge.find_pull(self._remote.branch, BRANCH_PREFIX + id)
        if pull is None:
            return Fate("unknown")
        if pull.state == "closed":
            return Fate("rejected", visible(self._forge.closing_reason(pull.number)))
        return Fate("open" if pull.state == "open" else "published")

    def merge(self, proposal: Proposal, message: str, maintainer: Person) -> None:
        title, _, body = message.partition("\n\n")
        self._forge.merge(proposal.number or 0, proposal.commit, title, body)
        self._remote.fetch()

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


def _proposal(pull: PullRequest, agent: str) -> Proposal:
    ours = pull.branch.startswith(BRANCH_PREFIX)
    id = pull.branch.removeprefix(BRANCH_PREFIX) if ours else str(pull.number)
    title = one_line(pull.title)
    return Proposal(id, title, agent, pull.commit, pull.url, pull.number, pull.author)


def _note(issue: Issue) -> FiledNote:
    return FiledNote(str(issue.number), one_line(issue.title), issue.author, issue.body, issue.url)
