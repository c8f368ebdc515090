"""Importing notes as drafts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lessonbook.actions.drafts import new_path
from lessonbook.actions.lint import existing
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError, SecretError
from lessonbook.records.convert import MARKDOWN_SUFFIXES, YAML_SUFFIXES, convert
from lessonbook.records.layout import identify
from lessonbook.records.lint import Finding
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.text import decode, read_bounded, require_size


@dataclass(frozen=True)
class ImportReport:
    drafts: tuple[Draft, ...]
    findings: tuple[Finding, ...]


def import_notes(
    corpus: LocalCorpus, paths: Sequence[Path], *, redact: bool = False
) -> ImportReport:
    """One file that cannot be imported is a finding, and the rest go on."""
    drafts, made, findings = Drafts(corpus.state.drafts), [], []
    for file in _notes_under(paths):
        try:
            text = corpus.gate.admit(decode(read_bounded(file)), "this file", redact=redact)
            for note in convert(text, file):
                rendered = corpus.gate.admit(note.lesson.render(), "this file", redact=redact)
                require_size(len(rendered.encode()))
                path = new_path(rendered)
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
    suffixes = (*MARKDOWN_SUFFIXES, *YAML_SUFFIXES)
    files = []
    for path in map(existing, paths):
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
