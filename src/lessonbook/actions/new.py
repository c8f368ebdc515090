"""`new`: a draft of a lesson, from its parts."""

from dataclasses import dataclass, replace

from lessonbook.actions.drafts import Drafted, checked, new_path, replace_text
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.project import project_name
from lessonbook.records.compose import NewLesson
from lessonbook.review.drafts import Drafts
from lessonbook.review.inspection import Duplicate
from lessonbook.search.results import Filters
from lessonbook.text import composed, name_key, require_size


@dataclass(frozen=True)
class Written(Drafted):
    """A new draft. If it was proposed at once, the rest is as in `Proposed`."""

    proposal: str | None = None
    state: str = "draft"
    url: str | None = None
    duplicates: tuple[Duplicate, ...] = ()
    records: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def draft_lesson(corpus: LocalCorpus, lesson: NewLesson, *, redact: bool = False) -> Drafted:
    if not lesson.title.strip():
        raise LessonsError("A lesson needs a title. Name the failure in a few words.")
    return draft_text(corpus, lesson.render(), redact=redact)


def draft_text(corpus: LocalCorpus, text: str, *, redact: bool = False) -> Drafted:
    require_size(len(text.encode(errors="replace")))
    text = corpus.gate.admit(text, "this lesson", redact=redact)
    return checked(corpus, Drafts(corpus.state.drafts).replace(new_path(text), text))


def redraft_lesson(corpus: LocalCorpus, lesson: NewLesson, *, redact: bool = False) -> Drafted:
    """The author's draft of the same title is rewritten, so a second call updates the first."""
    drafts = corpus.searcher.records(Filters(kinds=("lesson",), lanes=("draft",)))
    same = (name_key(lesson.title.strip()), lesson.author, set(map(project_name, lesson.projects)))
    for record in (entry.record for entry in drafts):
        is_edit = corpus.searcher.find(record.id, ("reviewed",))
        if (
            name_key(record.title),
            composed(record.author),
            set(record.projects),
        ) == same and not is_edit:
            text = replace(lesson, uid=record.uid or lesson.uid).render()
            return replace_text(corpus, record.path, text, redact=redact)
    return draft_lesson(corpus, lesson, redact=redact)
