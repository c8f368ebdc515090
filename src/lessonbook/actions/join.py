"""`join`: cloning a corpus for this node."""

import os
from dataclasses import replace
from pathlib import Path

from lessonbook import config
from lessonbook.actions.connection import reviewer_token, settings_at, usable_url
from lessonbook.actions.drafts import drafts_left_behind
from lessonbook.actions.sync import SyncReport, sync
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.files import locked, write_atomically
from lessonbook.forge import detect_forge
from lessonbook.git import objects, repository, worktree
from lessonbook.git.clone import Synced, address, write_synced
from lessonbook.git.remote import origin_url
from lessonbook.git.runner import Git
from lessonbook.records.layout import slug
from lessonbook.state import clones_folder, last_joined_file, short_hash


def join(
    url: str, folder: Path | None = None, share: str | None = None
) -> tuple[LocalCorpus, SyncReport]:
    """Clone a corpus for the tool's own use, and make it the default one."""
    url = usable_url(url)
    place = address(url, Path.cwd())
    unique = short_hash(place)[:8]
    default = clones_folder() / f"{slug(place.rpartition('/')[2])}-{unique}"
    folder = (folder or default).expanduser().resolve()
    share = config.least_shared(share) if share else None
    with locked(clones_folder() / f"{unique}.lock"):
        if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
            token = reviewer_token(detect_forge(url), url)
            worktree.clone(url, folder, token, _serve_default_branch)
        elif (
            not (folder / ".git").exists()
            or address(origin_url(Git(folder)) or "", folder) != place
        ):
            raise LessonsError(f"{folder} holds something else. Name an empty or a new folder.")
    corpus = LocalCorpus(folder / _subfolder(Git(folder), "HEAD"))
    if share:
        write_atomically(corpus.state.share_limit, share)
    write_atomically(last_joined_file(), os.fsencode(corpus.root), 0o600)
    report = sync(corpus)
    return corpus, replace(report, warnings=(*report.warnings, *drafts_left_behind(corpus)))


def _serve_default_branch(git: Git) -> None:
    commit = repository.check_out_default(git)
    settings = settings_at(replace(git, subfolder=_subfolder(git, commit)), commit)
    write_synced(git.folder, Synced(commit, settings))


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
