"""Short failure notes: filing one, and making a lesson of it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lessonbook.actions.connection import Connection, connect
from lessonbook.actions.drafts import Drafted, replace_text
from lessonbook.actions.edit import draft_edit
from lessonbook.actions.new import draft_lesson
from lessonbook.actions.propose import offer_draft, queue_and_send
from lessonbook.actions.review import pick, waiting
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures import error_line
from lessonbook.records.compose import NewLesson
from lessonbook.records.lint import Finding
from lessonbook.records.markdown import fenced
from lessonbook.review.backend import FiledNote
from lessonbook.review.forms import Note, parse_note, render_note
from lessonbook.review.outbox import OutboxItem, digest
from lessonbook.text import read_text, visible

_MAX_NOTE_CHARACTERS = 60_000  # GitHub takes 65,536 for an issue


@dataclass(frozen=True)
class Filed:
    note: str
    state: str
    url: str | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Accepted:
    id: str
    path: str
    findings: tuple[Finding, ...]
    proposal: str | None = None
    url: str | None = None


def file_note(corpus: LocalCorpus, agent: str, note: Note, *, redact: bool = False) -> Filed:
    """The same note from the same agent is filed once."""
    if not note.problem.strip():
        raise LessonsError("A note needs its problem. Say what failed, in a sentence.")
    admitted = corpus.gate.admit_all(asdict(note), "this note", redact=redact)
    # The title was cut from the problem, perhaps in the middle of a secret.
    note = Note(**admitted | {"title": "", "source": admitted["source"] or agent})
    body = visible(render_note(note))
    if len(body) > _MAX_NOTE_CHARACTERS:
        raise LessonsError(f"A note's limit is {_MAX_NOTE_CHARACTERS:,} characters. Shorten it.")
    id = f"note-{digest(agent + body)[:10]}"

    def enqueue(connection: Connection, _: OutboxItem | None) -> tuple[OutboxItem, tuple[()]]:
        outbox = connection.outbox
        with outbox.locked():
            return outbox.get(id) or outbox.put(OutboxItem(id, "note", note.title, body, agent)), ()

    sent = queue_and_send(corpus, enqueue)
    return Filed(id, sent.state, sent.url, sent.warnings)


def accept(
    corpus: LocalCorpus, agent: str, name: str, *, answers: NewLesson, and_propose: bool = False
) -> Accepted:
    """Make a draft of a note, crediting it, and close the note. `answers` fill its gaps."""
    with connect(corpus, role="maintainer") as connection:
        filed = pick(waiting(connection).notes, name, "note")
        maintainer = connection.require_maintainer()
    note = parse_note(filed.title, filed.body) or Note(filed.body, title=filed.title)
    if note.matched_lesson_id and note.kind.lower().startswith(("wrong", "stale")):
        draft = _draft_correction(corpus, filed, note)
    else:
        draft = _draft_lesson(corpus, _as_lesson(filed, note, answers), answers)
    proposed = offer_draft(corpus, draft, agent) if and_propose else None
    with connect(corpus, role="maintainer") as connection:
        state = f"proposed as {proposed.url or proposed.proposal}" if proposed else "being written"
        connection.backend.close_note(
            filed, f"Accepted. The lesson {draft.id} is {state}.", maintainer
        )
    accepted = Accepted(draft.id, draft.path, draft.findings)
    return replace(accepted, proposal=proposed.proposal, url=proposed.url) if proposed else accepted


def _draft_lesson(corpus: LocalCorpus, lesson: NewLesson, answers: NewLesson) -> Drafted:
    """A second try goes on with the first one's draft, unless it brings new answers."""
    if replace(answers, uid="") == NewLesson("", uid="") and corpus.searcher.find(
        lesson.uid, ["draft"]
    ):
        return draft_edit(corpus, lesson.uid)
    return draft_lesson(corpus, lesson, redact=True)


def _credit(filed: FiledNote, note: Note) -> str:
    reporters = dict.fromkeys(filter(None, [note.source, filed.author]))
    return f"{filed.url or filed.id}, reported by {' via '.join(reporters)}"


def _as_lesson(filed: FiledNote, note: Note, answers: NewLesson) -> NewLesson:
    asides = {"What was tried": note.what_tried, "Related lesson": note.matched_lesson_id}
    return NewLesson(
        title=answers.title or note.title,
        domain=answers.domain or note.domain,
        tags=[*note.tags, *answers.tags],
        problem="\n\n".join(filter(None, [note.problem, note.error and fenced(note.error)])),
        cause=answers.cause or note.cause,
        solution=answers.solution or note.fix,
        verification=answers.verification or note.verification,
        errors=[line] if 0 < len(line := error_line(note.error)) < 200 else [],
        author=filed.author,
        uid=digest(f"{filed.url} {filed.id}")[:12],  # accepting again makes the same draft
        other_fields={"source": _credit(filed, note)},
        notes="\n\n".join(f"## {title}\n\n{text}" for title, text in asides.items() if text),
    )


def _draft_correction(corpus: LocalCorpus, filed: FiledNote, note: Note) -> Drafted:
    draft = draft_edit(corpus, note.matched_lesson_id)
    text, heading = read_text(Path(draft.path)), f"## Report: {_credit(filed, note)}"
    if heading in text:
        return draft
    told = [note.problem, note.error and fenced(note.error), note.what_tried, note.fix]
    report = "\n\n".join(filter(None, [heading, *told, note.verification]))
    return replace_text(corpus, draft.path, f"{text.rstrip()}\n\n{report}\n", redact=True)
