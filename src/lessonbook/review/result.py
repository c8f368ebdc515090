"""What a proposal makes of the default branch. Review shows this, and approving publishes it."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lessonbook import config
from lessonbook.errors import ConflictError
from lessonbook.git.objects import (
    Blob,
    Difference,
    differences,
    has_several_merge_bases,
    read_blobs,
    read_file,
    tree,
    write_blob,
)
from lessonbook.git.runner import Git
from lessonbook.records.assets import comparable_text, is_asset
from lessonbook.records.layout import SKILL_FILE
from lessonbook.records.lint import Finding, LintError
from lessonbook.review.control import settings_fault
from lessonbook.review.merge import branch_point, merge_cleanly, text_at
from lessonbook.review.outbox import Change
from lessonbook.review.paths import path_findings
from lessonbook.text import one_line

Files = dict[str, bytes | Blob | None]  # None deletes
PLAIN_MODE, EXECUTABLE_MODE = "100644", "100755"


def merged_files(git: Git, commit: str, tip: str) -> Files:
    """What merging a proposal's commit into `tip` changes there."""
    base = branch_point(git, tip, commit)
    if has_several_merge_bases(git, tip, commit):
        # A forge would merge from another base, with a result that nobody has seen.
        raise ConflictError("It left the default branch at several commits. Rebase it.")
    newer = {change.path: change.new for change in differences(git, base, tip)}
    files: Files = {}
    for change in sorted(differences(git, base, commit), key=lambda each: bool(each.new)):
        path = change.path
        if path not in newer:
            files[path] = change.new
        elif newer[path] != change.new:
            files[path] = _merged_file(git, change, newer[path], (base, commit, tip))
    return files


def _merged_file(git: Git, change: Difference, newer: Blob | None, commits: Sequence[str]) -> Blob:
    path = change.path
    before, mine, theirs = (text_at(git, commit, path) for commit in commits)
    if mine is None or not change.new:
        raise ConflictError(f"It deletes {path}, which has changed since.")
    merged = merge_cleanly(git, path, before, mine, theirs)
    keeps_mode = change.old and change.old.mode == change.new.mode
    mode = newer.mode if newer and keeps_mode else change.new.mode
    side = newer if merged == theirs else change.new if merged == mine else None
    return Blob(side.sha, mode) if side else write_blob(git, merged.encode(), mode)


def changed_files(git: Git, changes: Sequence[Change], tip: str) -> Files:
    """What changes from the outbox alter in `tip`. It raises if they cannot be published there."""
    of_skills = [change.path for change in changes if change.path.startswith("skills/")]
    there = tree(git, tip, *of_skills) if of_skills else {}
    files: Files = {}
    for change in changes:
        path, old = change.path, there.get(change.path)
        now = text_at(git, tip, path)
        merged = merge_cleanly(git, path, change.base, change.text, now)
        was_executable = bool(old and old.mode == EXECUTABLE_MODE)
        executable = was_executable if change.executable is None else change.executable
        mode = EXECUTABLE_MODE if executable else PLAIN_MODE
        if merged != now:
            content = change.content if merged == change.text else merged.encode()
            files[path] = write_blob(git, content, mode) if executable else content
        elif old and executable != was_executable:
            files[path] = Blob(old.sha, mode)
    require_publishable(path_findings(git, tip, _in_repository(git, files)))
    return files


def files_left_published(git: Git, changes: Sequence[Change], tip: str) -> list[str]:
    """A warning, if a skill was proposed as a folder that lacks some of its published files."""
    paths = {change.path for change in changes}
    folders = [path.rpartition("/")[0] for path in paths if path.endswith(f"/{SKILL_FILE}")]
    whole = [f for f in folders if sum(path.startswith(f"{f}/") for path in paths) > 1]
    left = sorted(tree(git, tip, *whole).keys() - paths) if whole else []
    names = one_line(", ".join(left), 300)
    return [f"Proposing deletes nothing, so these stay published: {names}."] if left else []


def as_change(git: Git, commit: str, path: str, base: str | None) -> Change:
    """A file as it stands in a commit, with its mode."""
    content = read_file(git, commit, path) or b""
    executable = tree(git, commit, path)[path].mode == EXECUTABLE_MODE
    change = Change(path, comparable_text(path, content), base, executable=executable or None)
    return replace(change, asset=b64encode(content).decode()) if is_asset(path, content) else change


def obstacles(git: Git, commit: str, tip: str) -> list[Finding]:
    """The paths of a proposal's commit that `tip` cannot take."""
    # As they are stored: a path relative to the corpus would lose a `..` in its middle.
    changes = differences(replace(git, subfolder=""), branch_point(git, tip, commit), commit)
    findings = path_findings(git, tip, {change.path: change.new for change in changes})
    for change in changes:
        if change.new and not change.new.is_file and change.path.lower().endswith(".gitmodules"):
            message = "Git refuses to check out a link of this name. Remove it."
            findings.append(Finding(change.path, 1, "error", message, "path"))
    return findings


def publishable_files(git: Git, commit: str, tip: str) -> Files:
    """`merged_files`, unless the result would stop a node."""
    files, findings = merged_files(git, commit, tip), obstacles(git, commit, tip)
    if (path := config.SETTINGS_FILE) in files:
        new = files[path]
        content = next(read_blobs(git, [new.sha])) if isinstance(new, Blob) else new
        if fault := settings_fault(content):
            findings.append(Finding(path, 1, "error", fault, "unusable settings"))
    require_publishable(findings)
    return files


def require_publishable(findings: Iterable[Finding]) -> None:
    if found := tuple(findings):
        message = f"This cannot be published. {found[0].path}: {found[0].message}"
        raise LintError(message, findings=found)


def _in_repository(git: Git, files: Mapping[str, object]) -> dict[str, object]:
    return {git.in_repository(path): content for path, content in files.items()}
