"""Linting files, folders and whole corpora."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lessonbook.corpus.documents import documents_in
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.records.layout import is_readme
from lessonbook.records.lint import Finding, lint
from lessonbook.records.parser import parse
from lessonbook.text import read_bounded


@dataclass(frozen=True)
class LintReport:
    checked: int
    findings: tuple[Finding, ...]


def existing(path: Path) -> Path:
    if not path.exists():
        raise LessonsError(f"There is no file or folder {path}. Check the path.")
    return path


def lint_paths(corpus: LocalCorpus, paths: Sequence[Path]) -> LintReport:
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
    if not existing(path).is_dir():
        yield path, _kind(path)
        return
    for each in sorted(documents_in(path), key=lambda each: each.entry.path):
        if not is_readme(each.id):  # it is searched, but nobody wrote it as a lesson
            yield Path(each.entry.path), _kind(Path(each.entry.path))


def _kind(file: Path) -> str:
    if file.name.upper() == "SKILL.MD":
        return "skill"
    above = file.absolute().parent
    return "decision" if above.name == "decisions" and above.parent.name != "lessons" else "lesson"
