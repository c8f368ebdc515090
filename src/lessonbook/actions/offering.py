"""Drafting and proposing in one step, for callers that hold texts and no files."""

from dataclasses import replace

from lessonbook.actions import authoring
from lessonbook.actions.proposing import Proposed, propose
from lessonbook.actions.skills import draft_skill
from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.records.compose import NewLesson
from lessonbook.search.results import Filters


def offer_draft(corpus: Corpus, draft: authoring.Drafted, agent: str) -> Proposed:
    """Propose a draft that its author has not seen yet, so a refusal says where it is."""
    try:
        return propose(corpus, [draft.path], agent)
    except LessonsError as error:
        details = {"id": draft.id, "path": draft.path, **error.details}
        raise type(error)(f"{error} The draft is {draft.id}.", **details) from None


def offer_lesson(
    corpus: Corpus,
    lesson: NewLesson,
    *,
    why: str = "",
    redact: bool = False,
    allow_duplicate: bool = False,
) -> Proposed:
    """The author's draft of the same title is rewritten, so a second call updates the first."""
    drafts = corpus.catalog.records(Filters(kinds=("lesson",), lanes=("draft",)))
    same = (lesson.title.strip().casefold(), lesson.author)
    for record in (entry.record for entry in drafts):
        is_edit = corpus.catalog.find(record.id, ("reviewed",))
        if (record.title.casefold(), record.author) == same and not is_edit:
            text = replace(lesson, uid=record.uid or lesson.uid).render()
            draft = authoring.replace_text(corpus, record.path, text, redact=redact)
            break
    else:
        draft = authoring.draft_lesson(corpus, lesson, redact=redact)
    return propose(
        corpus, [draft.path], lesson.author, why=why, redact=redact, allow_duplicate=allow_duplicate
    )


def offer_skill(
    corpus: Corpus,
    agent: str,
    name: str,
    description: str,
    steps: str,
    domain: str = "",
    *,
    why: str = "",
    redact: bool = False,
) -> Proposed:
    draft = draft_skill(corpus, name, description, steps, domain, redact=redact)
    return propose(corpus, [draft.path], agent, why=why, redact=redact)
