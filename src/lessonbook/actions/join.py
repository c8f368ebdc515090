"""`join`: cloning a corpus for this node."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lessonbook import config
from lessonbook.actions.connection import reviewer_token, settings_at, usable_url
from lessonbook.actions.drafts import drafts_left_behind
from lessonbook.actions.shared_token import is_meant_for, withheld_notice
from lessonbook.actions.sync import SyncReport, sync
from lessonbook.corpus.checked_in import choose, naming_file
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, RefusedError
from lessonbook.files import locked, write_atomically
from lessonbook.forge import detect_forge
from lessonbook.forge.tokens import host_token
from lessonbook.git import objects, repository, worktree
from lessonbook.git.clone import (
    Synced,
    address,
    is_joined,
    project_only_flag,
    read_synced,
    write_synced,
)
from lessonbook.git.remote import origin_url
from lessonbook.git.runner import Git
from lessonbook.project import Project
from lessonbook.records.layout import random_id, slug
from lessonbook.state import clones_folder, last_joined_file, short_hash


def join(
    url: str, folder: Path | None = None, share: str | None = None
) -> tuple[LocalCorpus, SyncReport]:
    """Clone a corpus for the tool's own use, and make it the default one."""
    share = config.least_shared(share) if share else None
    corpus, notes = _clone(usable_url(url), folder, for_project=False)
    project_only_flag(corpus.root).unlink(missing_ok=True)
    if share:
        write_atomically(corpus.state.share_limit, share)
    write_atomically(last_joined_file(), os.fsencode(corpus.root), 0o600)
    report = sync(corpus)
    return corpus, replace(report, warnings=(*notes, *report.warnings, *drafts_left_behind(corpus)))


def join_for_project(url: str, project: Project) -> tuple[LocalCorpus, SyncReport]:
    """Join and sync without changing the default. A project that names the corpus then uses it."""
    is_relative = ":" not in url.partition("/")[0] and not url.startswith("~")
    place = str(project.folders[-1] / url) if is_relative and project.folders else url
    try:
        corpus, notes = _clone(usable_url(place), None, for_project=True)
    except RefusedError as error:
        if os.environ.get("LESSONS_TOKEN") and not is_meant_for(url):
            raise RefusedError(f"{error} {withheld_notice(url)}") from None
        raise
    corpus = LocalCorpus(corpus.root, project)
    try:
        report = sync(corpus)
    finally:  # last, so that the first brief has the journal and the first search has its index
        if naming_file(project, url):
            choose(project, url, corpus.root)
    return corpus, replace(report, warnings=(*notes, *report.warnings))


def _clone(url: str, folder: Path | None, *, for_project: bool) -> tuple[LocalCorpus, list[str]]:
    place = address(url, Path(os.sep))  # a path is absolute by now
    unique = short_hash(place)[:8]
    default = clones_folder() / f"{slug(place.rpartition('/')[2])}-{unique}"
    folder = (folder or default).expanduser().resolve()
    notes = []

    def finish(git: Git) -> None:
        _serve_default_branch(git)
        if for_project:
            project_only_flag(git.folder).touch()

    with locked(clones_folder() / f"{unique}.lock"):
        worktree.remove_partial_clones(folder)
        if folder == default.resolve() and folder.is_dir() and not (folder / ".git").exists():
            aside = folder.replace(folder.with_name(f"{folder.name}-damaged-{random_id(6)}"))
            notes.append(f"The earlier clone had lost its history. Its files are in {aside}.")
        if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
            worktree.clone(url, folder, _token(url, for_project), finish)
        elif is_joined(folder) and not origin_url(Git(folder)):
            synced = read_synced(folder)  # with a URL, the next sync repairs the clone
            write_synced(folder, synced._replace(url=synced.url or url))
        elif (
            not (folder / ".git").exists()
            or address(origin_url(Git(folder)) or "", folder) != place
        ):
            raise LessonsError(f"{folder} holds something else. Name an empty or a new folder.")
    return LocalCorpus(folder / _subfolder(Git(folder), "HEAD")), notes


def _token(url: str, for_project: bool) -> str | None:
    kind: config.ForgeKind = "git"
    with suppress(RefusedError):  # git may well get through a proxy that we cannot use
        kind = detect_forge(url)
    is_withheld = for_project and not is_meant_for(url)
    return host_token(kind, url) if is_withheld else reviewer_token(kind, url)


def _serve_default_branch(git: Git) -> None:
    commit = repository.check_out_default(git)
    settings = settings_at(replace(git, subfolder=_subfolder(git, commit)), commit)
    write_synced(git.folder, Synced(commit, settings, origin_url(git) or ""))


def _subfolder(git: Git, commit: str) -> str:
    """Where a code repository keeps its corpus. Empty for one at the top."""
    if (git.folder / config.SETTINGS_FILE).exists():
        return ""
    paths = (path.rpartition("/") for path in objects.tree(git, commit))
    found = [folder for folder, _, name in paths if name == config.SETTINGS_FILE]
    if len(found) > 1:
        raise LessonsError(
            f"That repository holds several corpora: {', '.join(found[:5])}. Clone it, and name "
            "one in LESSONS_REPO, or add one with `lessons source add`."
        )
    return "".join(found)
