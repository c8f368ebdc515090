"""`edit`: a draft of a published record."""

from lessonbook.actions.drafts import Drafted, checked, corpus_path, published_text
from lessonbook.corpus.local import LocalCorpus
from lessonbook.git.runner import Git
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.review.merge import merge


def draft_edit(corpus: LocalCorpus, name: str) -> Drafted:
    """A draft of a record. One that exists is kept, and brought up to the published version."""
    entry, drafts = corpus.entry(name, ("reviewed", "draft")), Drafts(corpus.state.drafts)
    if entry.lane == "draft":
        return checked(corpus, Draft(entry.record.id, entry.record.path))
    path, published = corpus_path(corpus, entry.record), published_text(corpus, entry.record)
    text, base = drafts.text(path), drafts.base(path)
    if text is None:
        text = published
    elif base != published:
        text, _ = merge(Git(corpus.root), base or "", text, published)
    return checked(corpus, drafts.save(path, text, published))
