"""Making drafts: new ones, and edits of published records."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from lessonbook.actions.linting import lint_paths
from lessonbook.corpus import STARTER, Corpus
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.files import locked
from lessonbook.git.clone import read_synced
from lessonbook.git.runner import Git
from lessonbook.records.compose import NewLesson
from lessonbook.records.layout import new_lesson_id, path_of, record_folders
from lessonbook.records.lint import Finding
from lessonbook.records.model import Record
from lessonbook.records.parser import parse_text
from lessonbook.records.text import read_text, require_size
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.review.merging import merge, text_at
from lessonbook.review.outbox import Outbox


@dataclass(frozen=True)
class Drafted:
    id: str
    path: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Discarded:
    id: str
    path: str
    warnings: tuple[str, ...]


def draft_lesson(corpus: Corpus, lesson: NewLesson, *, redact: bool = False) -> Drafted:
    if not lesson.title.strip():
        raise LessonsError("A lesson needs a title. Name the failure in a few words.")
    return draft_text(corpus, lesson.render(), redact=redact)


def draft_text(corpus: Corpus, text: str, *, redact: bool = False) -> Drafted:
    require_size(len(text.encode(errors="replace")))
    text = corpus.gate.admit(text, "this lesson", redact=redact)
    return checked(corpus, Drafts(corpus.state).replace(new_path(text), text))


def new_path(text: str) -> str:
    record = parse_text(text, "")
    # A placeholder that was left in must not become part of the id.
    domain, title = ("" if part.startswith("<") else part for part in (record.domain, record.title))
    return path_of(new_lesson_id(domain, title, record.uid))


def checked(corpus: Corpus, draft: Draft) -> Drafted:
    return Drafted(draft.id, draft.path, lint_paths(corpus, [Path(draft.path)]).findings)


def published_text(corpus: Corpus, record: Record) -> str:
    """A reviewed record's file, as it is served."""
    if not corpus.joined:
        return read_text(Path(record.path))
    path = Path(record.path).relative_to(corpus.root).as_posix()
    return text_at(Git(corpus.root), read_synced(corpus.root).commit, path) or ""


def corpus_path(corpus: Corpus, record: Record) -> str:
    file = Path(record.path)
    return next(
        f"{name}/{file.relative_to(folder).as_posix()}"
        for name, folder in record_folders(corpus.root).items()
        if file.is_relative_to(folder)
    )


def edit(corpus: Corpus, name: str) -> Drafted:
    """A draft of a record. One that exists is kept, and brought up to the published version."""
    entry, drafts = corpus.entry(name, ("reviewed", "draft")), Drafts(corpus.state)
    if entry.lane == "draft":
        return checked(corpus, Draft(entry.record.id, entry.record.path))
    path, published = corpus_path(corpus, entry.record), published_text(corpus, entry.record)
    text, base = drafts.text(path), drafts.base(path)
    if text is None:
        text = published
    elif base != published:
        text, _ = merge(Git(corpus.root), base or "", text, published)
    return checked(corpus, drafts.save(path, text, published))


def replace_text(corpus: Corpus, file: str, text: str, *, redact: bool = False) -> Drafted:
    drafts = Drafts(corpus.state)
    path = drafts.path_of_draft(file)
    text = corpus.gate.admit(text, "this draft", redact=redact)
    return checked(corpus, drafts.replace(path, text, drafts.base(path)))


def discard(corpus: Corpus, name: str) -> Discarded:
    """Delete a draft, and take it out of the outbox unless the remote may have it already."""
    drafts, record = Drafts(corpus.state), corpus.entry(name, ("draft",)).record
    path, warnings = drafts.path_of_draft(record.path), []
    prefix = path.removesuffix("SKILL.md") if record.kind == "skill" else path
    with locked(corpus.state / "lock"):
        outbox = Outbox(corpus.state)
        for parcel in outbox.parcels():
            rest = tuple(change for change in parcel.changes if not change.path.startswith(prefix))
            if not parcel.is_open or parcel.kind != "change" or rest == parcel.changes:
                continue
            if parcel.commits:
                warnings.append(
                    f"The proposal {parcel.id} stays open until a maintainer rejects it."
                )
            elif rest:
                outbox.put(replace(parcel, changes=rest))
            else:
                outbox.put(replace(parcel, state="closed", reason="Its draft was discarded."))
        drafts.discard(path)
        if record.kind == "skill":
            shutil.rmtree(drafts.file(path).parent)
    return Discarded(record.id, record.path, tuple(warnings))


def drafts_left_behind(corpus: Corpus) -> list[str]:
    """A note on drafts written before there was a corpus. They are sent to none unasked."""
    folder = Drafts(Corpus(STARTER).state).folder
    if corpus.root == STARTER or not any(folder.rglob("*.md")):
        return []
    return [f"You wrote drafts before you had a corpus. Propose them by path, from {folder}."]


def file_named(corpus: Corpus, name: str) -> Path:
    if Path(name).exists():
        return Path(name).resolve()
    try:
        return Path(corpus.entry(name, ("draft",)).record.path).resolve()
    except NotFoundError as error:
        raise LessonsError(f"There is no file or draft {name}. {error}") from None
