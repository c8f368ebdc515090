"""Linting files and drafts, and making or changing the draft of a record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lessonbook.corpus.documents import documents_in
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.failures.identity import project_id
from lessonbook.git.clone import git_of, read_synced
from lessonbook.git.runner import Git
from lessonbook.records.checkout import cites_of
from lessonbook.records.layout import STARTER, is_readme, new_lesson_id, path_of, record_folders
from lessonbook.records.lint import Finding, has_errors, lint
from lessonbook.records.model import Record
from lessonbook.records.parser import parse, parse_text
from lessonbook.records.writer import set_fields
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.review.merge import merge, text_at
from lessonbook.text import comma_list, one_line, read_bounded, read_text


@dataclass(frozen=True)
class LintReport:
    checked: int
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Drafted:
    id: str
    path: str
    findings: tuple[Finding, ...]
    cites: tuple[str, ...] = field(default=(), kw_only=True)


def lint_paths(corpus: LocalCorpus, paths: Sequence[Path]) -> LintReport:
    """The findings in the named files and folders, or else in the whole corpus."""
    files = dict.fromkeys(file for path in paths or [corpus.root] for file in _files_under(path))
    gate, findings, by_uid = corpus.gate, [], defaultdict(list)
    for file in files:
        try:
            content = read_bounded(file)
            findings += lint(content, str(file.absolute()), _kind(file), gate)
            by_uid[parse(content, "").uid].append(str(file.absolute()))
        except OSError as error:
            findings.append(Finding(str(file), 1, "error", f"Cannot read it: {error.strerror}."))
        except LessonsError:  # lint has named the cause
            continue
    for uid, (first, *others) in by_uid.items():
        message = f"It has the same `uid` as {first}. Give it one of its own."
        findings += [Finding(path, 1, "error", message) for path in others if uid]
    return LintReport(len(files), tuple(findings))


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # A README is searched, but nobody wrote it as a lesson.
    return sorted(Path(each.entry.path) for each in documents_in(path) if not is_readme(each.id))


def _kind(file: Path) -> str:
    if file.name.upper() == "SKILL.MD":
        return "skill"
    above = file.absolute().parent
    return "decision" if above.name == "decisions" and above.parent.name != "lessons" else "lesson"


def new_path(text: str) -> str:
    record = parse_text(text, "")
    # A placeholder that was left in must not become part of the id.
    domain, title = ("" if part.startswith("<") else part for part in (record.domain, record.title))
    return path_of(new_lesson_id(domain, title, record.uid))


def checked(corpus: LocalCorpus, draft: Draft) -> Drafted:
    findings = lint_paths(corpus, [Path(draft.path)]).findings
    cites = () if has_errors(findings) else parse_text(read_text(Path(draft.path)), "").cites
    return Drafted(draft.id, draft.path, findings, cites=cites)


def with_cites(corpus: LocalCorpus, text: str) -> str:
    """A new lesson's text, citing those of the project's tracked files that its fix names."""
    lesson, project = parse_text(text, ""), corpus.project
    if lesson.cites or not project.top or not lesson.is_for(project.name):
        return text
    with suppress(LessonsError):  # git cannot read the repository, or lint will name the fault
        files = Git(project.top).names("ls-files", "-z")
        tracked = {*files, *(each.rpartition("/")[0] for each in files)}
        if cites := cites_of(lesson.solution, project, tracked):
            text = set_fields(text, {"cites": cites})
            if lesson.projects != (project.name,):
                text = set_fields(text, {"cited_in": project_id(project.name)[1:]})
    return text


def published_text(corpus: LocalCorpus, record: Record) -> str:
    """A reviewed record's file, as it is served."""
    if not corpus.joined:
        return read_text(Path(record.path))
    path = Path(record.path).relative_to(corpus.root).as_posix()
    git = git_of(corpus.root)
    if (text := text_at(git, read_synced(corpus.root).commit, path)) is None:
        raise git.failure("cat-file", f"{path} is missing.")
    return text


def corpus_path(corpus: LocalCorpus, record: Record) -> str:
    file, folders = Path(record.path), record_folders(corpus.root)
    if file.suffix.lower() != ".md" or (record.kind == "skill" and "skills" not in folders):
        return path_of(record.id)  # a plain folder is not laid out as drafts are
    name = next(name for name, folder in folders.items() if file.is_relative_to(folder))
    return f"{name}/{file.relative_to(folders[name]).as_posix()}"


def replace_text(corpus: LocalCorpus, file: str, text: str, *, redact: bool = False) -> Drafted:
    drafts = Drafts(corpus.state.drafts)
    path = drafts.path_of_draft(file)
    text = corpus.gate.admit(text, "this draft", redact=redact)
    return checked(corpus, drafts.replace(path, text, drafts.base(path)))


def drafts_left_behind(corpus: LocalCorpus) -> list[str]:
    """A reminder of drafts that were written before there was a corpus, and are not sent."""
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
    """The draft with more `errors`, `symptoms` or `tags`, after those that it has."""
    text = read_text(Path(draft.path))
    if draft.id.startswith(("skill:", "decision:")):
        raise LessonsError(f"{draft.id} is no lesson, so it has no errors, symptoms or tags.")
    lesson, fields = parse_text(text, draft.id), {}
    for name, items in more.items():
        typed = comma_list(items) if name == "tags" else (one_line(item, 1000) for item in items)
        if added := [item for item in typed if item]:
            fields[name] = list(dict.fromkeys([*getattr(lesson, name), *added]))
    try:
        text = set_fields(text, fields)
    except LessonsError as error:
        raise LessonsError(f"{error} Correct that in {draft.path}, and try again.") from None
    return replace_text(corpus, draft.path, text, redact=redact)
