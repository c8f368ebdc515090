"""Short failure notes: filing one, and making a lesson of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lessonbook.actions.connection import connect
from lessonbook.actions.drafts import Drafted, checked, draft_edit, new_path, replace_text
from lessonbook.actions.new import draft_lesson
from lessonbook.actions.propose import offer_draft, other_corpus_url, submit
from lessonbook.actions.review import pick, waiting
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures.reading import read_failure
from lessonbook.git.clone import address
from lessonbook.records.markdown import fenced
from lessonbook.records.writer import NewLesson
from lessonbook.review.drafts import Drafts
from lessonbook.review.forms import Note, note_of, render_note, wording_of
from lessonbook.review.outbox import Outbox, OutboxItem, digest
from lessonbook.review.proposals import FiledNote
from lessonbook.state import waiting_outbox
from lessonbook.text import paragraphs, read_text, visible

_ANSWERS = ("title", "domain", "cause", "solution", "verification")
_MAX_NOTE_CHARACTERS = 60_000  # GitHub takes 65,536 for an issue


@dataclass(frozen=True)
class Filed:
    note: str
    state: str
    url: str | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Accepted(Drafted):
    proposal: str | None = None
    url: str | None = None


def file_note(corpus: LocalCorpus, agent: str, note: Note, *, redact: bool = False) -> Filed:
    """Send a note to the maintainers. The same note from the same agent is filed once."""
    if not note.problem.strip():
        raise LessonsError("A note needs its problem. Say what failed, in a sentence.")
    admitted = corpus.gate.admit_all(asdict(note), "this note", redact=redact)
    # The title was cut from the problem, perhaps in the middle of a secret.
    note = Note(**admitted | {"title": "", "source": admitted["source"] or agent})
    body = visible(render_note(note))
    if len(body) > _MAX_NOTE_CHARACTERS:
        raise LessonsError(f"A note's limit is {_MAX_NOTE_CHARACTERS:,} characters. Shorten it.")
    id = f"note-{digest(agent + body)[:10]}"
    item = OutboxItem(id, "note", note.title, body, agent)
    if url := other_corpus_url(corpus):
        Outbox(waiting_outbox(address(url, corpus.project.folders[-1]))).put(item)
        step = f"This project has its own corpus. `lessons sync --corpus {url}` sends it there."
        return Filed(id, "queued", None, (step,))
    sent = submit(corpus, item)
    return Filed(id, sent.state, sent.url, sent.warnings)


def accept(
    corpus: LocalCorpus, agent: str, name: str, answers: NewLesson, propose: bool, others: list[str]
) -> dict[str, Accepted]:
    """Make a draft of a note, crediting it, and close the note. `answers` fill its gaps.

    Those of `others` that say the same share the draft. Returns it for each name that was closed.
    """
    with connect(corpus, role="maintainer") as connection:
        notes = waiting(connection).notes
        filed = pick(notes, name, "note")
        maintainer = connection.require_maintainer()
    note = note_of(filed.title, filed.body)
    alike = [n for n in notes if wording_of(note_of(n.title, n.body)) == wording_of(note)]
    taken = {name: filed}
    for other in others:
        with suppress(LessonsError):  # it has a turn of its own
            if (named := pick(notes, other, "note")) in alike:
                taken[other] = named
    # In the queue's order, so that each of them leads to the same draft.
    group = [each for each in alike if each in taken.values()]
    if note.matched_lesson_id and note.kind.lower().startswith(("wrong", "stale")):
        draft = _draft_correction(corpus, group, note)
    else:
        draft = _draft_lesson(corpus, _as_lesson(group, note, answers), answers)
    proposed = offer_draft(corpus, draft, agent) if propose else None
    with connect(corpus, role="maintainer") as connection:
        state = f"proposed as {proposed.url or proposed.proposal}" if proposed else "being written"
        for each in group:
            reason = f"Accepted. The lesson {draft.id} is {state}."
            connection.backend.close_note(each, reason, maintainer)
        connection.tidy()
    sent = (proposed.proposal, proposed.url) if proposed else ()
    return dict.fromkeys(taken, Accepted(draft.id, draft.path, draft.findings, *sent))


def _draft_lesson(corpus: LocalCorpus, lesson: NewLesson, answers: NewLesson) -> Drafted:
    """The note's draft. A second try goes on with the first draft, and puts new answers in."""
    earlier = [entry.record for entry in corpus.searcher.find(lesson.uid, ["draft"])]
    if not earlier:
        return draft_lesson(corpus, lesson, rewrite=False, redact=True)
    old, drafts = earlier[-1], Drafts(corpus.state.drafts)
    text = read_text(Path(old.path))
    if replace(answers, uid="") != NewLesson("", uid=""):
        kept = {name: getattr(answers, name) or getattr(old, name) for name in _ANSWERS}
        lesson = replace(lesson, problem=old.problem, errors=old.errors, symptoms=old.symptoms)
        text = replace(lesson, **kept, tags=[*old.tags, *answers.tags]).render()
    text = corpus.gate.admit(text, "this lesson", redact=True)
    # Its id follows a new title or domain, unless a proposal has it under the old one.
    path, items = drafts.path_of_draft(old.path), Outbox(corpus.state.outbox).items()
    is_proposed = any(item.is_open and c.path == path for item in items for c in item.changes)
    draft = drafts.replace(path if is_proposed else new_path(text), text)
    for other in (record.path for record in earlier if record.path != draft.path):
        drafts.put_away(drafts.path_of_draft(other))
    return checked(corpus, draft)


def _credit(group: Sequence[FiledNote]) -> str:
    credits = []
    for filed in group:
        names = dict.fromkeys(filter(None, [note_of(filed.title, filed.body).source, filed.author]))
        credits.append(f"{filed.url or filed.id}, reported by {' via '.join(names)}")
    return "; ".join(credits)


def _as_lesson(group: Sequence[FiledNote], note: Note, answers: NewLesson) -> NewLesson:
    filed, line = group[0], read_failure(note.error).line
    asides = {"What was tried": note.what_tried, "Related lesson": note.matched_lesson_id}
    return NewLesson(
        title=answers.title or note.title,
        domain=answers.domain or note.domain,
        tags=[*note.tags, *answers.tags],
        problem=paragraphs(note.problem, note.error and fenced(note.error)),
        cause=answers.cause or note.cause,
        solution=answers.solution or note.fix,
        verification=answers.verification or note.verification,
        errors=[line] if 0 < len(line) < 200 else [],
        author=filed.author,
        uid=digest(f"{filed.url} {filed.id}")[:12],  # accepting again makes the same draft
        other_fields={"source": _credit(group)},
        notes="\n\n".join(f"## {title}\n\n{text}" for title, text in asides.items() if text),
    )


def _draft_correction(corpus: LocalCorpus, group: Sequence[FiledNote], note: Note) -> Drafted:
    draft = draft_edit(corpus, note.matched_lesson_id)
    text, heading = read_text(Path(draft.path)), f"## Report: {_credit(group)}"
    if heading in text:
        return draft
    told = [note.problem, note.error and fenced(note.error), note.what_tried, note.fix]
    report = paragraphs(heading, *told, note.verification)
    return replace_text(corpus, draft.path, f"{text.rstrip()}\n\n{report}\n", redact=True)
