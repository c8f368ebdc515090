"""Where proposals and notes wait for a maintainer: a forge, or refs on a plain remote."""

from dataclasses import dataclass
from typing import Literal, Protocol

from lessonbook.git.objects import Commit, Person, has_trailer
from lessonbook.git.runner import Git
from lessonbook.text import one_line

BRANCH_PREFIX = "lessons/"
PROPOSAL_REFS = f"refs/heads/{BRANCH_PREFIX}"
PROPOSAL_TRAILER = "Lessons-Proposal"


@dataclass(frozen=True)
class Proposal:
    id: str
    title: str
    author: str
    commit: str
    url: str | None = None
    number: int | None = None
    account: str | None = None  # on the forge; `author` is only what the commit claims

    @property
    def key(self) -> str:
        return str(self.number or self.id)


@dataclass(frozen=True)
class FiledNote:
    id: str
    title: str
    author: str
    body: str
    url: str | None = None


@dataclass(frozen=True)
class Fate:
    state: Literal["open", "published", "rejected", "unknown"]
    reason: str = ""


class ReviewBackend(Protocol):
    """Every method that writes can be repeated after a crash without doing anything twice."""

    def fork(self) -> str | None:
        """Where to push, for a contributor who may not push to the remote."""

    def announce(self, id: str, title: str, body: str, from_fork: bool) -> str | None:
        """Ask for a review of a branch that was pushed, and return its URL."""

    def proposals(self) -> list[Proposal]:
        """The open ones, with their commits fetched."""

    def fate(self, id: str) -> Fate: ...

    def merge(self, proposal: Proposal, message: str, maintainer: Person) -> None:
        """Merge exactly `proposal.commit`."""

    def reject(self, proposal: Proposal, reason: str, maintainer: Person) -> None: ...

    def file_note(self, key: str, title: str, body: str, author: Person) -> FiledNote: ...

    def notes(self) -> list[FiledNote]: ...

    def open_note_ids(self) -> set[str]: ...

    def closing_reason(self, note_id: str) -> str | None:
        """Why a note was closed, or None while it is open."""

    def close_note(self, note: FiledNote, reason: str, maintainer: Person) -> None: ...


def has_landed(git: Git, id: str, since: str, tip: str) -> bool:
    """Whether the default branch holds a proposal, by the trailer that every merge keeps."""
    return has_trailer(git, PROPOSAL_TRAILER, id, since, tip)


def agent_of(commit: Commit) -> str:
    """The agent that proposed a commit: many share one account and one git identity."""
    return one_line(next(iter(commit.trailers("Agent")), commit.author.name), 100)
