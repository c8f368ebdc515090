"""`discard`: deleting a draft, or withdrawing a proposal."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace

from lessonbook.actions.withdraw import withdraw_proposal
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import NotFoundError
from lessonbook.records.model import Record
from lessonbook.review.drafts import Drafts
from lessonbook.review.outbox import Outbox
from lessonbook.review.pending import mirror_own


@dataclass(frozen=True)
class Discarded:
    id: str
    path: str  # the draft's; empty for a proposal
    warnings: tuple[str, ...]
    state: str = "deleted"  # for a proposal `withdrawn`, or `queued` until a sync has done that


def discard(corpus: LocalCorpus, name: str, agent: str) -> Discarded:
    """`name` is a draft's, or else a proposal's."""
    try:
        record = corpus.entry(name, ("draft",)).record
    except NotFoundError as error:
        with suppress(NotFoundError):
            done = withdraw_proposal(corpus, name, agent)
            return Discarded(done.proposal, "", done.warnings, done.state)
        if corpus.is_shared:
            error.args = (f"{error} A proposal from another node is known after `lessons sync`.",)
        raise
    return _discard_draft(corpus, record)


def _discard_draft(corpus: LocalCorpus, record: Record) -> Discarded:
    """It also leaves the outbox, unless the remote may have it already."""
    drafts = Drafts(corpus.state.drafts)
    path, warnings = drafts.path_of_draft(record.path), []
    prefix = path.removesuffix("SKILL.md") if record.kind == "skill" else path
    outbox = Outbox(corpus.state.outbox)
    with outbox.locked():
        for item in outbox.items():
            rest = tuple(change for change in item.changes if not change.path.startswith(prefix))
            if not item.is_open or item.kind != "change" or rest == item.changes:
                continue
            if item.commits:
                warnings.append(
                    f"Its proposal stays open. `lessons discard {item.id}` withdraws that."
                )
            elif rest:
                outbox.put(replace(item, changes=rest))
            else:
                outbox.put(replace(item, state="closed", reason="Its draft was discarded."))
        mirror_own(corpus.state.pending, outbox)
        drafts.discard(path)
        if record.kind == "skill":
            shutil.rmtree(drafts.file(path).parent)
    return Discarded(record.id, record.path, tuple(warnings))
