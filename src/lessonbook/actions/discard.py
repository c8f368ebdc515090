"""`discard`: deleting a draft."""

import shutil
from dataclasses import dataclass, replace

from lessonbook.corpus.local import LocalCorpus
from lessonbook.review.drafts import Drafts
from lessonbook.review.outbox import Outbox
from lessonbook.review.pending import mirror_own


@dataclass(frozen=True)
class Discarded:
    id: str
    path: str
    warnings: tuple[str, ...]


def discard(corpus: LocalCorpus, name: str) -> Discarded:
    """Delete a draft, and take it out of the outbox unless the remote may have it already."""
    drafts, record = Drafts(corpus.state.drafts), corpus.entry(name, ("draft",)).record
    path, warnings = drafts.path_of_draft(record.path), []
    prefix = path.removesuffix("SKILL.md") if record.kind == "skill" else path
    outbox = Outbox(corpus.state.outbox)
    with outbox.locked():
        for item in outbox.items():
            rest = tuple(change for change in item.changes if not change.path.startswith(prefix))
            if not item.is_open or item.kind != "change" or rest == item.changes:
                continue
            if item.commits:
                warnings.append(f"The proposal {item.id} stays open until a maintainer rejects it.")
            elif rest:
                outbox.put(replace(item, changes=rest))
            else:
                outbox.put(replace(item, state="closed", reason="Its draft was discarded."))
        mirror_own(corpus.state.pending, outbox)
        drafts.discard(path)
        if record.kind == "skill":
            shutil.rmtree(drafts.file(path).parent)
    return Discarded(record.id, record.path, tuple(warnings))
