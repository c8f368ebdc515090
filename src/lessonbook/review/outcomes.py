"""Learns what became of the items that were sent, and tidies their drafts."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache

from lessonbook.errors import ConflictError, RefusedError
from lessonbook.git.remote import Remote
from lessonbook.review.backend import ReviewBackend, has_landed
from lessonbook.review.drafts import Drafts
from lessonbook.review.merge import merge_cleanly, text_at
from lessonbook.review.outbox import Change, Outbox, OutboxItem, digest


@dataclass(frozen=True)
class OutcomeTracker:
    outbox: Outbox
    drafts: Drafts
    remote: Remote
    backend: ReviewBackend

    def settle(self, still_open: Collection[str]) -> list[str]:
        """Returns a warning for each item that the forge would not tell of; the others go on."""
        warnings, open_notes = [], cache(self.backend.open_note_ids)
        for item in self.outbox.items():
            try:
                if item.id in still_open:
                    if item.state == "sent":
                        self._check_conflict(item)
                elif item.is_open and item.kind == "note":
                    self._settle_note(item, open_notes)
                elif item.is_open and item.commits:
                    self._settle_proposal(item)
            except RefusedError as error:
                if item.state == "queued":  # a revision must not go to a decided proposal
                    raise
                warnings.append(f"What became of {item.id} is not known. {error}")
        self.settle_direct()
        return warnings

    def settle_published(self) -> None:
        """Learn as much as the default branch tells, without asking the forge."""
        for item in self.outbox.items():
            if item.state == "sent" and item.commits:
                tip = self.remote.tip()
                if has_landed(self.remote.git, item.id, item.since, tip):
                    self._landed(item, tip)
        self.settle_direct()

    def settle_direct(self) -> None:
        """Finish a direct commit that was interrupted after its push. This needs no network."""
        for item in self.outbox.items():
            if item.is_open and item.direct:
                tip = self.remote.tip()
                if has_landed(self.remote.git, item.id, item.since, tip):
                    self._landed(item, tip)

    def _check_conflict(self, item: OutboxItem) -> None:
        """Tell the author when something published since keeps an open proposal from merging."""
        # A new lesson's name is random, so nothing can get in its way.
        edits = [c for c in item.changes if c.base is not None or not c.path.startswith("lessons/")]
        try:
            for change in edits:
                now = text_at(self.remote.git, self.remote.tip(), change.path)
                merge_cleanly(self.remote.git, change.path, change.base, change.text, now)
        except ConflictError as error:
            self.outbox.put(replace(item, state="conflict", reason=str(error)))

    def _settle_note(self, item: OutboxItem, open_notes: Callable[[], set[str]]) -> None:
        if not item.reference or item.reference in open_notes():
            return
        if (reason := self.backend.closing_reason(item.reference)) is not None:
            self.outbox.put(replace(item, state="closed", reason=reason))

    def _settle_proposal(self, item: OutboxItem) -> None:
        tip = self.remote.tip()
        if has_landed(self.remote.git, item.id, item.since, tip):
            self._landed(item, tip)
            return
        fate = self.backend.fate(item.id)
        if fate.state == "published" or (
            fate.state == "unknown" and self._was_merged_by_hand(item, tip)
        ):
            self._landed(item, tip)
        elif fate.state == "rejected" or (fate.state == "unknown" and item.state == "sent"):
            reason = fate.reason or "It was closed without a reason."
            self.outbox.put(replace(item, state="rejected", reason=reason))

    def _was_merged_by_hand(self, item: OutboxItem, tip: str) -> bool:
        """Such a merge may have edits, and may lack the trailer."""
        for change in item.changes:
            now = text_at(self.remote.git, tip, change.path)
            new_file_arrived = item.state == "sent" and change.base is None and now
            if now != change.text and not new_file_arrived:
                return False
        return True

    def _landed(self, item: OutboxItem, tip: str) -> None:
        """Some revision was published. What a later one added becomes a proposal of its own."""
        unsure = item.changes if item.state != "sent" else ()
        rest = {c.path: left for c in unsure if (left := self._not_landed(c, tip))}
        sequel = f"{item.id}-2"
        if rest and not self.outbox.get(sequel):
            fresh = replace(item, commits=(), built=False, amended=False, url=None, reason="")
            self.outbox.put(replace(fresh, id=sequel, state="queued", changes=tuple(rest.values())))
        self.finish(replace(item, changes=tuple(c for c in item.changes if c.path not in rest)))

    def _not_landed(self, change: Change, tip: str) -> Change | None:
        now = text_at(self.remote.git, tip, change.path)
        if now == change.text:
            return None
        if now != change.base and change.delivered not in (None, change.text):
            return replace(change, base=change.delivered, delivered=None)
        edited_in_review = change.base is None and now is not None and change.delivered
        return None if edited_in_review else replace(change, delivered=None)

    def finish(self, item: OutboxItem) -> OutboxItem:
        for change in item.changes:
            draft = self.drafts.file(change.path)
            if draft.is_file() and digest(draft.read_bytes()) == change.typed:
                self.drafts.discard(change.path)
            elif draft.is_file() and change.source == str(draft.resolve()):
                self.drafts.set_base(change.path, change.text)
        return self.outbox.put(replace(item, state="published", reason=""))
