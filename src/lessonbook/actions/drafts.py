"""What the commands that work on drafts share."""

from dataclasses import dataclass
from pathlib import Path

from lessonbook.actions.lint import lint_paths
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.git.clone import read_synced
from lessonbook.git.runner import git_of
from lessonbook.records.layout import STARTER, new_lesson_id, path_of, record_folders
from lessonbook.records.lint import Finding
from lessonbook.records.model import Record
from lessonbook.records.parser import parse_text
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.review.merge import text_at
from lessonbook.text import read_text


@dataclass(frozen=True)
class Drafted:
    id: str
    path: str
    findings: tuple[Finding, ...]


def new_path(text: str) -> str:
    record = parse_text(text, "")
    # A placeholder that was left in must not become part of the id.
    domain, title = ("" if part.startswith("<") else part for part in (record.domain, record.title))
    return path_of(new_lesson_id(domain, title, record.uid))


def checked(corpus: LocalCorpus, draft: Draft) -> Drafted:
    return Drafted(draft.id, draft.path, lint_paths(corpus, [Path(draft.path)]).findings)


def published_text(corpus: LocalCorpus, record: Record) -> str:
    """A reviewed record's file, as it is served."""
    if not corpus.joined:
        return read_text(Path(record.path))
    path = Path(record.path).relative_to(corpus.root).as_posix()
    git = git_of(corpus.root)
    text = text_at(git, read_synced(corpus.root).commit, path)
    if text is None:
        raise git.failure("cat-file", f"{path} is missing.")
    return text


def corpus_path(corpus: LocalCorpus, record: Record) -> str:
    file, folders = Path(record.path), record_folders(corpus.root)
    if file.suffix.lower() != ".md" or (record.kind == "skill" and "skills" not in folders):
        return path_of(record.id)  # a plain folder is not laid out as drafts are
    return next(
        f"{name}/{file.relative_to(folder).as_posix()}"
        for name, folder in folders.items()
        if file.is_relative_to(folder)
    )


def replace_text(corpus: LocalCorpus, file: str, text: str, *, redact: bool = False) -> Drafted:
    drafts = Drafts(corpus.state.drafts)
    path = drafts.path_of_draft(file)
    text = corpus.gate.admit(text, "this draft", redact=redact)
    return checked(corpus, drafts.replace(path, text, drafts.base(path)))


def drafts_left_behind(corpus: LocalCorpus) -> list[str]:
    """A note on drafts written before there was a corpus. They are sent to none unasked."""
    folder = Drafts(LocalCorpus(STARTER).state.drafts).folder
    if corpus.root == STARTER or not any(folder.rglob("*.md")):
        return []
    return [f"You wrote drafts before you had a corpus. Propose them by path, from {folder}."]


def file_named(corpus: LocalCorpus, name: str) -> Path:
    if Path(name).exists():
        return Path(name).resolve()
    try:
        return Path(corpus.entry(name, ("draft",)).record.path).resolve()
    except NotFoundError as error:
        raise LessonsError(f"There is no file or draft {name}. {error}") from None
