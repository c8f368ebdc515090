"""Takes parcels from the outbox to the remote exactly once.

Every step is noted before it is taken and checked against the remote when it is taken again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lessonbook.errors import ConflictError, LessonsError, OfflineError
from lessonbook.git import objects
from lessonbook.git.objects import Person
from lessonbook.git.remote import RefUpdate, Rejection, Remote
from lessonbook.records.layout import random_id, slug
from lessonbook.review.branch_desk import publish
from lessonbook.review.desk import PROPOSAL_REFS, PROPOSAL_TRAILER, Desk
from lessonbook.review.merging import merge_cleanly, text_at
from lessonbook.review.outbox import Change, Outbox, Parcel
from lessonbook.review.settling import Settler


def new_parcel_id(title: str) -> str:
    return f"{slug(title, 40) or 'proposal'}-{random_id(6)}"


@dataclass(frozen=True)
class Courier:
    outbox: Outbox
    settler: Settler
    remote: Remote
    desk: Desk
    maintainer_remote: Callable[[], Remote]

    def deliver(self, also: Sequence[RefUpdate] = ()) -> dict[str, Rejection]:
        """Send what is queued, in one push with `also`. Returns the refs that were rejected.

        A parcel that fails stays queued with its reason, and the others go on.
        """
        queued = [parcel for parcel in self.outbox.parcels() if parcel.state == "queued"]
        for parcel in queued:
            if parcel.kind == "note":
                self._trying(parcel, self._file_note)
            elif parcel.direct:
                self._trying(parcel, self._publish)
        proposals = [parcel for parcel in queued if parcel.kind != "note" and not parcel.direct]
        try:
            fork = self.desk.fork() if proposals else None
        except OfflineError:
            raise
        except LessonsError as error:
            for parcel in proposals:
                self.outbox.put(replace(parcel, reason=str(error)))
            return self._push(also)
        branches = (
            self.remote.fork_branches(fork, PROPOSAL_REFS)
            if fork
            else self.remote.refs(PROPOSAL_REFS)
        )
        built = [self._trying(p, lambda p: self._build(p, branches)) for p in proposals]
        ready = [parcel for parcel in built if parcel and parcel.state == "queued"]
        updates = [
            RefUpdate(PROPOSAL_REFS + parcel.id, parcel.commits[-1], branches.get(parcel.id))
            for parcel in ready
            if branches.get(parcel.id) != parcel.commits[-1]
        ]
        rejected = (
            self._push(also) | self._push(updates, fork) if fork else self._push([*updates, *also])
        )
        for parcel in ready:
            if rejection := rejected.get(PROPOSAL_REFS + parcel.id):
                self.outbox.put(
                    replace(parcel, reason=f"The remote refused it: {rejection.reason}")
                )
            else:
                self._trying(parcel, lambda p: self._announce(p, bool(fork)))
        return rejected

    def _trying(self, parcel: Parcel, step: Callable[[Parcel], Parcel]) -> Parcel | None:
        try:
            return step(parcel)
        except OfflineError:
            raise
        except LessonsError as error:
            stored = replace(self.outbox.get(parcel.id) or parcel, reason=str(error))
            conflict = isinstance(error, ConflictError)
            self.outbox.put(replace(stored, state="conflict") if conflict else stored)
            return None

    def _push(self, updates: Sequence[RefUpdate], fork: str | None = None) -> dict[str, Rejection]:
        rejected = self.remote.push(updates, fork=fork)
        if len(rejected) > 1:  # a hook that objects to one ref turns the whole push down
            for update in [update for update in updates if update.ref in rejected]:
                if not self.remote.push([update], fork=fork):
                    del rejected[update.ref]
        return rejected

    def _build(self, parcel: Parcel, branches: Mapping[str, str]) -> Parcel:
        git, there = self.remote.git, branches.get(parcel.id)
        last = parcel.commits[-1] if parcel.commits else None
        if parcel.built and last and objects.present(git, [last]):
            if there is None or there in parcel.commits:
                return parcel
            if objects.is_ancestor(git, last, there):  # it arrived, and a reviewer has added to it
                return replace(parcel, commits=(*parcel.commits, there), amended=True)
        if there and not parcel.commits:  # another hub made the same proposal first
            return replace(parcel, commits=(there,), built=True)
        changes = parcel.changes
        if there and (parcel.amended or there not in parcel.commits):
            parcel = replace(parcel, amended=True)
            edited = [self._with_reviewers_edits(change, there) for change in changes]
            changes = (*edited, *self._reviewers_files(parcel, there))
        commit = self._commit(replace(parcel, changes=changes), self.remote.tip())
        if commit is None:
            return self.settler.finish(parcel)
        noted = tuple(replace(c, delivered=c.delivered or c.text) for c in parcel.changes)
        commits = (*parcel.commits, commit)
        return self.outbox.put(replace(parcel, changes=noted, commits=commits, built=True))

    def _with_reviewers_edits(self, change: Change, branch: str) -> Change:
        git = self.remote.git
        theirs = text_at(git, branch, change.path)
        if change.delivered is None or theirs is None:
            return change
        return replace(
            change, text=merge_cleanly(git, change.path, change.delivered, change.text, theirs)
        )

    def _reviewers_files(self, parcel: Parcel, branch: str) -> Iterator[Change]:
        git = self.remote.git
        base = git.text("merge-base", self.remote.tip(), branch)
        ours = {change.path for change in parcel.changes}
        for path in (each.path for each in objects.differences(git, base, branch)):
            if path not in ours:
                if (text := text_at(git, branch, path)) is None:
                    raise ConflictError(f"A reviewer deleted {path} on its branch. Edit it there.")
                yield Change(path, text, text_at(git, base, path))

    def _commit(self, parcel: Parcel, tip: str) -> str | None:
        """The parcel on top of `tip`, or None if that would change nothing."""
        git, files = self.remote.git, {}
        for change in parcel.changes:
            now = text_at(git, tip, change.path)
            merged = merge_cleanly(git, change.path, change.base, change.text, now)
            if merged != now:
                files[change.path] = merged.encode()
        author = Person(parcel.author_name, parcel.author_email)
        trailers = (
            f"Agent: {parcel.agent}\n{PROPOSAL_TRAILER}: {parcel.id}\nSigned-off-by: {author}\n"
        )
        message = "\n\n".join(filter(None, [parcel.title, parcel.body, trailers]))
        return objects.write_commit(git, files, message, author, [tip]) if files else None

    def _announce(self, parcel: Parcel, from_fork: bool) -> Parcel:
        body = "\n\n".join(filter(None, [parcel.body, f"Proposed by the agent {parcel.agent}."]))
        url = self.desk.announce(parcel.id, parcel.title, body, from_fork)
        changes = tuple(replace(change, delivered=change.text) for change in parcel.changes)
        return self.outbox.put(replace(parcel, changes=changes, state="sent", url=url, reason=""))

    def _publish(self, parcel: Parcel) -> Parcel:
        publish(self.maintainer_remote(), lambda tip: self._commit(parcel, tip))
        return self.settler.finish(parcel)

    def _file_note(self, parcel: Parcel) -> Parcel:
        author = Person(parcel.agent, parcel.author_email)
        note = self.desk.file_note(parcel.id, parcel.title, parcel.body, author)
        sent = replace(parcel, state="sent", url=note.url, reference=note.id, reason="")
        return self.outbox.put(sent)
