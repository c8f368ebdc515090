"""Review on a plain remote, or on none: proposals are branches, and notes are refs."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from lessonbook.errors import ConflictError, OfflineError, RefusedError
from lessonbook.git import objects
from lessonbook.git.objects import Person
from lessonbook.git.remote import RefUpdate, Remote
from lessonbook.review.backend import (
    PROPOSAL_REFS,
    WITHDRAWN,
    Fate,
    FiledNote,
    Proposal,
    agent_of,
    time_of,
)
from lessonbook.review.known_queue import ChangeRequest
from lessonbook.review.outbox import digest
from lessonbook.review.result import publishable_files
from lessonbook.text import one_line, visible

REJECTED_REFS = "refs/lessons/rejected/"
REQUEST_REFS = "refs/lessons/changes/"
NOTE_REFS = "refs/lessons/notes/"
CLOSED_NOTE_REFS = "refs/lessons/closed/"
_NOTE_FILE = "note.md"
_RACES = 12


def publish(
    remote: Remote,
    build: Callable[[str], str | None],
    also: Callable[[str], Sequence[RefUpdate]] = lambda commit: (),
) -> None:
    """Put a commit on the default branch, building it again whenever another lands first.

    `also` gives the refs that must move together with that commit.
    """
    for attempt in range(_RACES):
        commit = build(remote.tip())
        if commit is None:
            return
        rejected = remote.land(commit, also(commit))
        if not rejected:
            return
        if not any(rejection.lost_race for rejection in rejected.values()):
            reason = next(iter(rejected.values())).reason
            raise RefusedError(f"The remote refused the push to {remote.branch}: {reason}")
        time.sleep(random.uniform(0, min(3, 0.1 * 2**attempt)))
        remote.fetch()
    raise OfflineError(f"{remote.branch} kept moving during {_RACES} tries. Try again.")


def require_unmoved(remote: Remote, proposal: Proposal) -> None:
    if remote.refs(PROPOSAL_REFS).get(proposal.id) != proposal.commit:
        raise ConflictError(
            f"{proposal.id} changed meanwhile. See `lessons review show {proposal.id}`."
        )


class GitBackend:
    def __init__(self, remote: Remote) -> None:
        self._remote, self._git = remote, remote.git

    def fork(self) -> str | None:
        return None

    def announce(self, id: str, title: str, body: str, from_fork: bool) -> str | None:
        return None

    def proposals(self) -> list[Proposal]:
        tips = self._remote.refs(PROPOSAL_REFS, outside=self._remote.tip())
        return [
            Proposal(
                id,
                one_line(commit.subject),
                agent_of(commit),
                commit.sha,
                email=commit.author.email,
                created=time_of(commit.at),
            )
            for id, commit in self._commits(tips)
        ]

    def fate(self, id: str) -> Fate:
        if (reason := self._reason(REJECTED_REFS, id)) is not None:
            return Fate("rejected", reason)
        return Fate("open" if id in self._remote.refs(PROPOSAL_REFS) else "unknown")

    def merge(self, proposal: Proposal, commit: str, message: str, maintainer: Person) -> None:
        def build(tip: str) -> str:
            require_unmoved(self._remote, proposal)
            files = publishable_files(self._git, commit, tip)
            return objects.write_commit(self._git, files, message, maintainer, [tip, commit])

        done = RefUpdate(PROPOSAL_REFS + proposal.id, None, proposal.commit)
        publish(self._remote, build, lambda merged: [done])
        self._drop_old_requests()

    def retitle(self, proposal: Proposal, title: str) -> None:
        """The title is that of its commit."""

    def request_changes(self, proposal: Proposal, why: str, maintainer: Person) -> None:
        name = f"{proposal.id}/{proposal.commit}-{digest(f'{maintainer} {why}')}"
        if name not in self._remote.refs(REQUEST_REFS):
            # Its parent keeps that version on the remote, to compare the rework with.
            asked = objects.write_commit(self._git, {}, why, maintainer, [proposal.commit])
            self._push([RefUpdate(REQUEST_REFS + name, asked)])

    def requests(self, proposals: Sequence[Proposal]) -> dict[str, list[ChangeRequest]]:
        found: dict[str, list[ChangeRequest]] = {proposal.key: [] for proposal in proposals}
        for name, asked in self._commits(self._remote.refs(REQUEST_REFS)) if proposals else ():
            id, _, ending = name.rpartition("/")
            if id in found:
                commit, at = ending.partition("-")[0], time_of(asked.at)
                found[id].append(ChangeRequest(asked.author.name, asked.message, commit, at))
        return found

    def withdraw(self, id: str, author: Person) -> None:
        # As a rejection, so that no other node of the author's takes it for lost and sends it.
        if commit := self._remote.refs(PROPOSAL_REFS).get(id):
            self._close(PROPOSAL_REFS, REJECTED_REFS, id, commit, WITHDRAWN, author)
            self._drop_old_requests()

    def _drop_old_requests(self) -> None:
        """Those of every decided proposal, since the first release leaves them behind."""
        branches = self._remote.refs(PROPOSAL_REFS)
        old = [
            RefUpdate(REQUEST_REFS + name, None, commit)
            for name, commit in self._remote.refs(REQUEST_REFS).items()
            if name.rpartition("/")[0] not in branches
        ]
        with suppress(OfflineError, RefusedError):  # the next decision does it
            self._remote.push(old)

    def reject(self, proposal: Proposal, reason: str, maintainer: Person) -> None:
        self._close(PROPOSAL_REFS, REJECTED_REFS, proposal.id, proposal.commit, reason, maintainer)
        self._drop_old_requests()

    def file_note(self, key: str, title: str, body: str, author: Person) -> FiledNote:
        if key not in self._remote.refs(NOTE_REFS) and self.closing_reason(key) is None:
            commit = objects.write_commit(self._git, {_NOTE_FILE: body.encode()}, title, author)
            self._push([RefUpdate(NOTE_REFS + key, commit)])
        return FiledNote(key, title, author.name, body)

    def notes(self) -> list[FiledNote]:
        commits = self._commits(self._remote.refs(NOTE_REFS))
        names = [objects.blob_name(self._git, c.sha, _NOTE_FILE) for _, c in commits]
        bodies = objects.read_blobs(self._git, names)
        return [
            FiledNote(
                id,
                one_line(c.subject),
                one_line(c.author.name),
                body.decode(errors="replace"),
                created=time_of(c.at),
            )
            for (id, c), body in zip(commits, bodies, strict=True)
            if body
        ]

    def open_note_ids(self) -> set[str]:
        return set(self._remote.refs(NOTE_REFS))

    def closing_reason(self, note_id: str) -> str | None:
        return self._reason(CLOSED_NOTE_REFS, note_id)

    def close_note(self, note: FiledNote, reason: str, maintainer: Person) -> None:
        commit = self._remote.refs(NOTE_REFS)[note.id]
        self._close(NOTE_REFS, CLOSED_NOTE_REFS, note.id, commit, reason, maintainer)

    def _close(self, source: str, to: str, id: str, commit: str, reason: str, by: Person) -> None:
        # The verdict has no parent: a proposal turned down for a secret must not stay reachable.
        verdict = objects.write_commit(self._git, {}, reason, by)
        earlier = self._remote.refs(to).get(id)
        self._push([RefUpdate(to + id, verdict, earlier), RefUpdate(source + id, None, commit)])

    def _push(self, updates: Sequence[RefUpdate]) -> None:
        if rejected := self._remote.push(updates, atomic=True):
            ref, rejection = next(iter(rejected.items()))
            raise RefusedError(f"The remote refused {ref}: {rejection.reason}")

    def _reason(self, prefix: str, id: str) -> str | None:
        if sha := self._remote.refs(prefix).get(id):
            return visible(objects.read_commits(self._git, [sha])[sha].message).strip()
        return None

    def _commits(self, tips: dict[str, str]) -> list[tuple[str, objects.Commit]]:
        by_sha = objects.read_commits(self._git, tips.values())
        return sorted(((id, by_sha[sha]) for id, sha in tips.items()), key=lambda pair: pair[1].at)
