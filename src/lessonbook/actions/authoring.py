"""Making drafts: new ones, edits of published records, and imports."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError, NotFoundError, SecretError
from lessonbook.files import write_atomically
from lessonbook.git.clone import read_synced
from lessonbook.git.runner import Git
from lessonbook.records import importing
from lessonbook.records.compose import NewLesson
from lessonbook.records.layout import identify, new_lesson_id, path_of, random_id, record_folders
from lessonbook.records.lint import Finding, lint
from lessonbook.records.model import Record
from lessonbook.records.parser import parse, parse_text
from lessonbook.records.text import decode, read_bounded, read_text, require_size
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.review.merging import merge, text_at
from lessonbook.search.sources import walk


@dataclass(frozen=True)
class Drafted:
    id: str
    path: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class ImportReport:
    drafts: tuple[Draft, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class LintReport:
    checked: int
    findings: tuple[Finding, ...]


def draft_lesson(corpus: Corpus, lesson: NewLesson, *, redact: bool = False) -> Drafted:
    if not lesson.title.strip():
        raise LessonsError("A lesson needs a title. Name the failure in a few words.")
    return draft_text(corpus, lesson.render(), redact=redact)


def draft_text(corpus: Corpus, text: str, *, redact: bool = False) -> Drafted:
    require_size(len(text.encode(errors="replace")))
    text = corpus.gate.admit(text, "this lesson", redact=redact)
    return _checked(corpus, Drafts(corpus.state).save(_new_path(text), text))


def _new_path(text: str) -> str:
    record = parse_text(text, "")
    return path_of(new_lesson_id(record.domain, record.title, record.uid))


def _checked(corpus: Corpus, draft: Draft) -> Drafted:
    return Drafted(draft.id, draft.path, lint_paths(corpus, [Path(draft.path)]).findings)


def scratch_file(corpus: Corpus, text: str) -> Path:
    """A file for an editor. It is never searched or sent, and stays until it is a draft."""
    file = corpus.state / "typing" / f"{random_id(6)}.md"
    write_atomically(file, text, 0o600)
    return file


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
        return _checked(corpus, Draft(entry.record.id, entry.record.path))
    path, published = corpus_path(corpus, entry.record), published_text(corpus, entry.record)
    text, base = drafts.text(path), drafts.base(path)
    if text is None:
        text = published
    elif base != published:
        text, _ = merge(Git(corpus.root), base or "", text, published)
    return _checked(corpus, drafts.save(path, text, published))


def replace_text(corpus: Corpus, file: str, text: str, *, redact: bool = False) -> Drafted:
    drafts = Drafts(corpus.state)
    path = drafts.path_of_draft(file)
    text = corpus.gate.admit(text, "this draft", redact=redact)
    return _checked(corpus, drafts.save(path, text, drafts.base(path)))


def discard(corpus: Corpus, name: str) -> Draft:
    drafts, record = Drafts(corpus.state), corpus.entry(name, ("draft",)).record
    path = drafts.path_of_draft(record.path)
    drafts.discard(path)
    if record.kind == "skill":
        shutil.rmtree(drafts.file(path).parent)
    return Draft(record.id, record.path)


def import_notes(corpus: Corpus, paths: Sequence[Path], *, redact: bool = False) -> ImportReport:
    """One file that cannot be imported is a finding, and the rest go on."""
    drafts, made, findings = Drafts(corpus.state), [], []
    for file in _notes_under(paths):
        try:
            text = corpus.gate.admit(decode(read_bounded(file)), "this file", redact=redact)
            for note in importing.convert(text, file):
                rendered = corpus.gate.admit(note.lesson.render(), "this file", redact=redact)
                require_size(len(rendered.encode()))
                path = _new_path(rendered)
                if drafts.file(path).exists():
                    findings.append(Finding(str(file), 1, "warning", "It was imported before."))
                else:
                    drafts.save(path, rendered)
                made.append(drafts.describe(path))
                findings += [Finding(str(file), 1, "warning", remark) for remark in note.remarks]
        except (LessonsError, OSError) as error:
            line = error.details.get("line", 1) if isinstance(error, SecretError) else 1
            findings.append(Finding(str(file), int(str(line)), "error", f"Not imported. {error}"))
    return ImportReport(tuple(made), tuple(findings))


def _notes_under(paths: Sequence[Path]) -> list[Path]:
    suffixes = (*importing.MARKDOWN_SUFFIXES, *importing.YAML_SUFFIXES)
    files = []
    for path in map(_existing, paths):
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in suffixes and file.is_file() and not file.is_symlink()
            if identify(f"lessons/{file.relative_to(path).with_suffix('.md').as_posix()}")
        ]
        files += inside if path.is_dir() else [path]
    if not files:
        raise NotFoundError("There is no Markdown or YAML file there. Check the path.")
    return files


def _existing(path: Path) -> Path:
    if not path.exists():
        raise LessonsError(f"There is no file or folder {path}. Check the path.")
    return path


def lint_paths(corpus: Corpus, paths: Sequence[Path]) -> LintReport:
    """Check the named files and folders, or else the whole corpus."""
    files = dict(pair for path in paths or [corpus.root] for pair in _records_under(path))
    gate, findings, by_uid = corpus.gate, [], defaultdict(list)
    for file, kind in files.items():
        try:
            content = read_bounded(file)
            findings += lint(content, str(file.absolute()), kind, gate)
            by_uid[parse(content, "").uid].append(str(file.absolute()))
        except OSError as error:
            findings.append(Finding(str(file), 1, "error", f"Cannot read it: {error.strerror}."))
        except LessonsError:  # lint has named the cause
            continue
    findings += [
        Finding(path, 1, "error", f"It has the same `uid` as {first}. Give it one of its own.")
        for uid, (first, *others) in by_uid.items()
        for path in others
        if uid
    ]
    return LintReport(len(files), tuple(findings))


def _records_under(path: Path) -> Iterator[tuple[Path, str]]:
    folders = record_folders(path) if _existing(path).is_dir() else {}
    for name, folder in folders.items():
        for _, entry in sorted(walk(str(folder), name), key=lambda pair: pair[0]):
            yield Path(entry.path), _kind(Path(entry.path))
    if not folders:
        yield path, _kind(path)


def _kind(file: Path) -> str:
    if file.name.upper() == "SKILL.MD":
        return "skill"
    above = file.absolute().parent
    return "decision" if above.name == "decisions" and above.parent.name != "lessons" else "lesson"
