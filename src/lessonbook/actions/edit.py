"""`edit`: a draft of a published record."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lessonbook.actions.drafts import Drafted, checked, corpus_path, published_text, replace_text
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.git.runner import git_of
from lessonbook.records.parser import parse_text
from lessonbook.records.writer import set_fields
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.review.merge import merge
from lessonbook.text import comma_list, one_line, read_text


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
        text, _ = merge(git_of(corpus.root), base or "", text, published)
    return checked(corpus, drafts.save(path, text, published))


def add_wordings(
    corpus: LocalCorpus, draft: Drafted, more: Mapping[str, Sequence[str]], redact: bool
) -> Drafted:
    """Add items to a draft's `errors`, `symptoms` or `tags`, keeping those that it has."""
    text = read_text(Path(draft.path))
    lesson = parse_text(text, draft.id)
    if draft.id.startswith(("skill:", "decision:")):
        raise LessonsError(f"{draft.id} is no lesson, so it has no errors, symptoms or tags.")
    fields = {}
    for name, items in more.items():
        typed = comma_list(items) if name == "tags" else (one_line(item, 1000) for item in items)
        if added := [item for item in typed if item]:
            fields[name] = list(dict.fromkeys([*getattr(lesson, name), *added]))
    try:
        text = set_fields(text, fields)
    except LessonsError as error:
        raise LessonsError(f"{error} Correct that in {draft.path}, and try again.") from None
    return replace_text(corpus, draft.path, text, redact=redact)
