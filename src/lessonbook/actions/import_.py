"""Importing notes as drafts, and bringing those of an earlier import up to date."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lessonbook.actions.drafts import corpus_path, new_path, published_text
from lessonbook.actions.propose import DuplicateError, Proposed, propose
from lessonbook.corpus.documents import files_under, left_out, older_versions, skill_folders
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError, SecretError, option
from lessonbook.git.objects import history_of, resolve
from lessonbook.git.runner import Git
from lessonbook.project import Project, project_in
from lessonbook.records import convert
from lessonbook.records.layout import PAGE_SUFFIXES, is_for_agents, is_readme, page_id, path_of
from lessonbook.records.lint import MAY_BE_UNKNOWN, Finding, lint
from lessonbook.records.model import Record
from lessonbook.records.parser import parse_text
from lessonbook.records.sections import SECTION_TITLES, is_blank
from lessonbook.records.writer import set_fields
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.search.results import Entry, Filters
from lessonbook.text import decode, one_line, read_bounded, require_size

_NEAREST_FIRST = ("draft", "reviewed", "pending")
_YAML = (".yaml", ".yml")
_SUFFIXES = (*PAGE_SUFFIXES, *_YAML)
_AT_E0 = "The lesson stays at E0 until someone adds it."


class _Page(NamedTuple):
    file: Path  # as the user named it
    project: Project  # that it stands in

    @property
    def place(self) -> PurePosixPath:
        """Its path from its repository's top folder, or else from its own folder."""
        file, top = self.file.resolve(), self.project.top
        if top:
            return PurePosixPath(self.project.name.rpartition("/")[2], file.relative_to(top))
        return PurePosixPath(file.parent.name, file.name)

    def uid(self, anchor: str) -> str:
        """Unlike its place, this is never that of a namesake."""
        in_project = f"{self.project.name}/{'/'.join(self.place.parts[1:])}"
        name = in_project if self.project.is_repository else str(self.file.resolve())
        return hashlib.sha256(ascii(name + anchor).encode()).hexdigest()[:12]

    def was_origin_of(self, lessons: Iterable[Record]) -> bool:
        """A lesson's uid tells. That of a page that once moved does not, but the history does."""
        if any(self.uid(e.imported_from.removeprefix(_page_of(e))) == e.uid for e in lessons):
            return True
        if not self.project.top:
            return False
        git, inside = Git(self.project.top), "/".join(self.place.parts[1:])
        return bool((head := resolve(git, "HEAD")) and history_of(git, head, inside))


@dataclass(frozen=True)
class ImportReport:
    drafts: tuple[Draft, ...]
    findings: tuple[Finding, ...]
    ready: tuple[str, ...] = ()  # the ids of the drafts that can be proposed as they are
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    proposed: Proposed | None = None


def import_notes(
    corpus: LocalCorpus,
    paths: Sequence[Path],
    *,
    redact: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ImportReport:
    """The drafts that the files give. A file that cannot be imported is only a finding."""
    files, findings = _files_in(paths)
    pages = [_Page(file, project_in(file.resolve().parent)) for file in files]
    importer = _Importer(corpus, pages, redact)
    for done, page in enumerate(pages, 1):
        try:
            importer.add(page, is_named=page.file in paths)
        except (LessonsError, OSError) as error:
            line = int(str(error.details.get("line", 1))) if isinstance(error, SecretError) else 1
            importer.findings += [Finding(str(page.file), line, "error", f"Not imported. {error}")]
        if progress:
            progress(done, len(pages))
    for folder in filter(Path.is_dir, paths):
        for entry in importer.earlier.deleted_from(folder.resolve()):
            importer.archive(folder, entry, "A page was deleted")
    findings += importer.findings
    if not files and not findings:
        raise NotFoundError("There is no Markdown or YAML file there. Check the path.")
    drafts, ready = tuple(importer.drafts.values()), tuple(importer.ready)
    return ImportReport(drafts, tuple(findings), ready, proposed=None, **importer.outcomes)


def propose_import(
    corpus: LocalCorpus, report: ImportReport, agent: str, why: str, allow_duplicate: bool
) -> ImportReport:
    """Send the drafts that are ready as one proposal. A likely duplicate holds no other up."""
    ready = {draft.id: draft.path for draft in report.drafts if draft.id in report.ready}
    findings, proposed = list(report.findings), None
    while ready and not proposed:
        try:
            files = list(ready.values())
            proposed = propose(corpus, files, agent, why=why, allow_duplicate=allow_duplicate)
        except DuplicateError as error:
            for own, other in {each.of: each.id for each in error.duplicates}.items():
                step = f"If it is none, add {option('allow_duplicate')}."
                message = f"Not proposed, as it looks like a duplicate: {other}. {step}"
                findings.append(Finding(ready.pop(own), 1, "warning", message))
    return replace(report, findings=tuple(findings), proposed=proposed)


def _files_in(paths: Sequence[Path]) -> tuple[list[Path], list[Finding]]:
    """The files to import, and a finding for each skill, whose files are left out."""
    files, findings = dict[Path, Path](), list[Finding]()
    for path in paths:
        if not path.exists():
            raise LessonsError(f"There is no file or folder {path}. Check the path.")
        if not path.is_dir():
            files[path.resolve()] = path
            continue
        inside = sorted(name for name, _ in files_under(path, _SUFFIXES))
        skills = skill_folders(inside)
        message = "It is a skill, so it is left out. Give its folder to `lessons propose`."
        findings += [Finding(str(path / skill), 1, "warning", message) for skill in skills]
        findings += [Finding(str(path), 1, "warning", message) for message in left_out(path)]
        for name in sorted(set(inside) - older_versions(inside)):
            if page_id(f"{name.rpartition('.')[0]}.md") and not name.startswith(skills):
                files.setdefault((path / name).resolve(), path / name)
    return list(files.values()), findings


def _lacks(converted: convert.Converted) -> Iterator[str]:
    topic = f" in “{one_line(converted.lesson.title, 80)}”" if converted.anchor else ""
    for key, title in SECTION_TITLES.items():
        if is_blank(getattr(converted.lesson, key)):
            step = _AT_E0 if key in MAY_BE_UNKNOWN else "Fill it in before you propose the draft."
            yield f"Nothing maps to `## {title}`{topic}. {step}"


class _EarlierLessons:
    """The drafts, published lessons and proposals that a note may have become before."""

    def __init__(self, corpus: LocalCorpus, pages: list[_Page]) -> None:
        self._pages = {str(page.place) for page in pages}  # those of this import
        filters = Filters(kinds=("lesson",), lanes=_NEAREST_FIRST)
        entries = corpus.searcher.records(filters, include_hidden=True)
        self._by_uid, self._taken = dict[str, Entry](), set[str]()
        self._by_page, self._by_fix = defaultdict(list), defaultdict(list)
        for entry in sorted(entries, key=lambda entry: _NEAREST_FIRST.index(entry.lane)):
            record = entry.record
            if record.uid and self._by_uid.setdefault(record.uid, entry) is entry:
                self._by_page[_page_of(record)].append(entry)
                self._by_fix[_words(record.solution)].append(entry)

    def take(self, lessons: Sequence[Record]) -> list[Entry | None]:
        """For each lesson of one file, the earlier lesson that it is. None is given out twice."""
        found = [self._first_free([self._by_uid.get(new.uid)]) for new in lessons]
        pairs = zip(found, lessons, strict=True)
        return [entry or self._first_free(self._with_its_text(new)) for entry, new in pairs]

    def left_behind(self, page: str) -> list[Entry]:
        """The earlier lessons from a page that no topic has been taken for."""
        untaken = (each for each in self._by_page[page] if each.record.uid not in self._taken)
        return [e for e in untaken if not e.hidden or e.record.reason == convert.NO_LONGER_WRITTEN]

    def deleted_from(self, folder: Path) -> Iterator[Entry]:
        """The lessons whose page stood in the folder, and does so no longer."""
        project = project_in(folder)
        above = [] if (top := project.top) else [folder.parent, *folder.glob("**/")]
        for place in sorted(self._by_page.keys() - {""}):
            left = self.left_behind(place)
            files = [top / place.partition("/")[2]] if top else [each / place for each in above]
            for page in (_Page(f, project) for f in files if left and not os.path.lexists(f)):
                is_here = page.file.resolve().is_relative_to(folder) and str(page.place) == place
                if is_here and page.was_origin_of(each.record for each in left):
                    yield from left

    def _first_free(self, entries: Iterable[Entry | None]) -> Entry | None:
        if entry := next((e for e in entries if e and e.record.uid not in self._taken), None):
            self._taken.add(entry.record.uid)
        return entry

    def _with_its_text(self, new: Record) -> Iterator[Entry]:
        """The candidates if a heading was renamed, a file was moved, or no page was recorded."""
        for entry in (*self.left_behind(_page_of(new)), *self._by_fix[_words(new.solution)]):
            old = entry.record
            has_its_fix = bool(old.solution) and _words(old.solution) == _words(new.solution)
            is_told = bool(old.problem) and _words(old.problem) in _words(new.problem)
            if _page_of(old) == _page_of(new):
                has_its_problem = is_told and _words(old.problem) == _words(new.problem)
                is_same = has_its_fix or (has_its_problem and old.problem != old.title)
            else:
                has_moved = has_its_fix and _page_of(old) not in self._pages
                is_same = has_moved and (is_told or old.title == new.title)
            if is_same:
                yield entry


def _page_of(lesson: Record) -> str:
    return lesson.imported_from.partition("#")[0]


def _words(text: str) -> str:
    """A text's words, whatever its spaces and the depth of its headings."""
    return " ".join(text.replace("#", "").split())


class _Importer:
    def __init__(self, corpus: LocalCorpus, pages: list[_Page], redact: bool) -> None:
        self._corpus, self.earlier = corpus, _EarlierLessons(corpus, pages)
        self._store, self._gate = Drafts(corpus.state.drafts), corpus.gate
        self._admit = partial(self._gate.admit, what="this file", redact=redact)
        # A repository that is mostly pages, as one of runbooks is, tells of other projects.
        files = files_under(top, ("",)) if (top := corpus.project.top) else []
        notes = sum(name.lower().endswith(_SUFFIXES) for name, _ in files)
        self._code_project = corpus.project.name if 2 * notes < len(files) else ""
        self.drafts, self.ready = dict[str, Draft](), list[str]()
        self.findings, self.outcomes = list[Finding](), Counter[str]()

    def add(self, page: _Page, is_named: bool) -> None:
        """Save or update a file's lessons. YAML or a README that was not named may hold none."""
        file, written = page.file, self._admit(decode(read_bounded(page.file)))
        if not written.strip():
            raise LessonsError("It is empty, so there is nothing to import.")
        if file.suffix.lower() in _YAML:
            lessons = convert.convert_mistakes(written, is_named)
        else:
            lessons = convert.convert_page(written, page.place)
            has_fix = any(each.lesson.solution for each in lessons)
            lessons = lessons if has_fix or is_named or not is_readme(file.stem) else []
        texts = [self._text(page, each) for each in lessons]
        if not lessons:
            self._warn(file, "It holds no lesson, so it is left out.")
        known = self.earlier.take([parse_text(text, "") for text in texts])
        for lesson, text, earlier in zip(lessons, texts, known, strict=True):
            outcome = self._save(file, text, earlier)
            self.outcomes[outcome] += 1
            if outcome != "unchanged":
                self._warn(file, *lesson.remarks, *_lacks(lesson))
        for entry in self.earlier.left_behind(str(page.place)) if any(known) else ():
            if "#" in entry.record.imported_from:
                self.archive(file, entry, "A topic is no longer on the page")

    def archive(self, file: Path, entry: Entry, why: str) -> None:
        """Draft an edit that hides a published lesson whose origin has gone."""
        path, current, base = self._current(entry)
        if base is None:
            self._warn(file, f"{why}: {entry.record.id}. `lessons discard` withdraws it.")
        elif entry.lane == "draft" or not entry.hidden:
            text = set_fields(current, {"status": "archived", "reason": convert.NO_LONGER_WRITTEN})
            self._store.save(path, text, base)
            self._report(path)
            self._warn(file, f"{why}: {entry.record.id}. Its draft archives it.")
            self.outcomes["updated" if text != current else "unchanged"] += 1

    def _warn(self, file: Path, *messages: str) -> None:
        self.findings += [Finding(str(file), 1, "warning", message) for message in messages]

    def _text(self, page: _Page, converted: convert.Converted) -> str:
        lesson, anchor = converted.lesson, converted.anchor and f"#{converted.anchor}"
        # A project's own notes are for it alone. Other people's documents are for all.
        is_own = is_for_agents(page.file.stem) or page.project.name == self._code_project
        projects = [page.project.name] if page.project.is_repository and is_own else []
        fields = {**lesson.other_fields, "imported_from": one_line(f"{page.place}{anchor}", 1000)}
        lesson = replace(lesson, uid=page.uid(anchor), projects=projects, other_fields=fields)
        text = self._admit(lesson.render())
        require_size(len(text.encode()))
        return convert.with_hashes(text)

    def _current(self, entry: Entry) -> tuple[str, str, str | None]:
        """A lesson's path in the corpus, its text, and the published text that an edit rests on."""
        if entry.lane == "reviewed":
            text = published_text(self._corpus, entry.record)
            return corpus_path(self._corpus, entry.record), text, text
        path = path_of(entry.record.id)
        return path, self._store.text(path) or "", self._store.base(path)

    def _save(self, file: Path, fresh: str, earlier: Entry | None) -> str:
        if not earlier:
            path = new_path(fresh)
            is_new = not self._store.file(path).exists()  # two files may give one uid and title
            if is_new:
                self._store.save(path, fresh)
            self._report(path)
            return "new" if is_new else "unchanged"
        record, is_draft = earlier.record, earlier.lane == "draft"
        if earlier.lane == "pending":
            self._warn(file, f"It is in an open proposal already: {record.id}.")
            return "unchanged"
        path, current, base = self._current(earlier)
        text, conflicts = convert.updated(current, fresh) if record.imported_from else (current, [])
        if conflicts:
            message = "The page and its lesson were both changed, so the lesson keeps its own"
            self._warn(file, f"{message}: {', '.join(conflicts)} of {record.id}.")
        if text != current:
            self._store.save(path, text, base)
        elif not record.imported_from:
            advice = " To import it afresh, discard that draft." if is_draft else ""
            self._warn(file, f"It was imported or written before: {record.id}.{advice}")
        if is_draft or text != current:
            self._report(path)
        return "updated" if text != current else "unchanged"

    def _report(self, path: str) -> None:
        draft = self._store.describe(path)
        if draft.id in self.drafts:
            return
        self.drafts[draft.id] = draft
        found = lint(Path(draft.path).read_bytes(), draft.path, "lesson", self._gate)
        if error := next((each for each in found if each.level == "error"), None):
            message = f"It cannot be proposed yet: {error.message}"
            self.findings.append(replace(error, level="warning", message=message))
        else:
            self.ready.append(draft.id)
