"""Starting a corpus, and joining one."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from lessonbook import config
from lessonbook.actions.authoring import drafts_left_behind
from lessonbook.actions.connection import reviewer_token, settings_at
from lessonbook.actions.sync import SyncReport, sync
from lessonbook.corpus import STARTER, Corpus, last_joined_file
from lessonbook.errors import LessonsError, RefusedError
from lessonbook.files import locked, write_atomically
from lessonbook.forge import detect_forge, open_forge
from lessonbook.git import objects, repository, worktree
from lessonbook.git.clone import Synced, address, write_synced
from lessonbook.git.remote import RefUpdate, Remote, origin_url, with_token
from lessonbook.git.runner import Git
from lessonbook.git.state import short_hash
from lessonbook.records.layout import random_id, slug
from lessonbook.records.secrets import Gate
from lessonbook.review.scaffold import corpus_files


@dataclass(frozen=True)
class Initialised:
    created: tuple[str, ...]
    kept: tuple[str, ...]
    forge: str
    remote: str | None
    pushed: bool
    warnings: tuple[str, ...]


def init(
    folder: Path,
    *,
    remote: str | None = None,
    fleet: bool = False,
    starter: bool = False,
    forge: config.ForgeKind | None = None,
    login: str | None = None,
    install: str = "",
) -> tuple[Corpus, Initialised]:
    """Make `folder` a corpus. Files that exist are kept, so it can be run again."""
    folder = folder.expanduser().resolve()
    wanted = _usable_url(remote) if remote else None
    Gate().admit(install, "the install source")
    folder.mkdir(parents=True, exist_ok=True)
    git, state_before = Git(folder), Corpus(folder).state
    person = objects.identity(git)
    repository.ensure(git, wanted)
    url = origin_url(git)
    kind = forge or (detect_forge(url) if url else "git")
    token = reviewer_token(kind, url) if url else None
    if wanted:  # before anything is written, so that a wrong URL or token leaves nothing behind
        repository.begin_from_remote(with_token(git, wanted, token))
    branch = Remote(git, url, token, lambda _: None).branch
    if not login and url and token and kind != "git":
        login = open_forge(kind, url, token).access(branch).login
    files = corpus_files(
        id=random_id(),
        maintainer_email=person.email,
        maintainer_login=login or "",
        forge=kind,
        fleet=fleet,
        install_source=install,
        default_branch=branch,
    )
    for file in STARTER.rglob("*.md") if starter else ():
        files[f"lessons/{file.relative_to(STARTER).as_posix()}"] = file.read_text("utf-8")
    kept = [path for path in files if os.path.lexists(folder / path)]
    created = [path for path in files if path not in kept]
    for path in created:
        write_atomically(folder / path, files[path])
    uncommitted = created if objects.resolve(git, "HEAD") else list(files)
    repository.commit_files(git, uncommitted, "Set up the lessons corpus")
    corpus = Corpus(folder)
    if state_before.is_dir() and not corpus.state.exists():  # drafts from before it had an id
        state_before.replace(corpus.state)
    if wanted:
        _push(corpus, Remote(git, url, token, lambda _: None))
    warnings = []
    if config.SETTINGS_FILE in kept and (fleet or install or forge):
        warnings.append("lessons.toml exists, so --fleet, --install and --forge changed nothing.")
    if kind != "git" and not corpus.settings.install:
        warnings.append("The workflows need `install` in lessons.toml: where pip finds this tool.")
    if kind != "git" and not login:
        warnings.append("Your login is not known. Add it to `maintainers` in lessons.toml.")
    result = Initialised(tuple(created), tuple(kept), kind, url, bool(wanted), tuple(warnings))
    return corpus, result


def _push(corpus: Corpus, remote: Remote) -> None:
    commit = remote.git.text("rev-parse", remote.branch_ref)
    again = f"The corpus is ready in {corpus.root}, but was not pushed."
    try:
        rejected = remote.push([RefUpdate(remote.branch_ref, commit)])
    except LessonsError as error:
        raise LessonsError(f"{again} {error} Then run the same command again.") from None
    for rejection in rejected.values():
        raise RefusedError(
            f"{again} {rejection.reason} If the remote has other commits, `git pull` them first."
        )
    repository.track(remote.git, remote.branch, remote.url or "")


def join(
    url: str, folder: Path | None = None, share: str | None = None
) -> tuple[Corpus, SyncReport]:
    """Clone a corpus for the tool's own use, and make it the default one."""
    url = _usable_url(url)
    place = address(url, Path.cwd())
    unique = short_hash(place)[:8]
    default = config.data_home() / "clones" / f"{slug(place.rpartition('/')[2])}-{unique}"
    folder = (folder or default).expanduser().resolve()
    share = config.least_shared(share) if share else None
    with locked(config.data_home() / "clones" / f"{unique}.lock"):
        if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
            token = reviewer_token(detect_forge(url), url)
            worktree.clone(url, folder, token, _serve_default_branch)
        elif (
            not (folder / ".git").exists()
            or address(origin_url(Git(folder)) or "", folder) != place
        ):
            raise LessonsError(f"{folder} holds something else. Name an empty or a new folder.")
    corpus = Corpus(folder)
    if share:
        write_atomically(corpus.state / "share", share)
    write_atomically(last_joined_file(), os.fsencode(folder))
    report = sync(corpus)
    return corpus, replace(report, warnings=(*report.warnings, *drafts_left_behind(corpus)))


def _serve_default_branch(git: Git) -> None:
    commit = repository.check_out_default(git)
    write_synced(git.folder, Synced(commit, settings_at(git, commit)))


def _usable_url(url: str) -> str:
    if Gate().find(url) or re.match(r"https?://[^/@]*:[^/@]*@", url):
        raise LessonsError(
            "That URL holds a credential, which git would write to disk. "
            "Take it out of the URL, and set LESSONS_TOKEN."
        )
    is_path = ":" not in url.partition("/")[0]
    return str(Path(url).expanduser().resolve()) if is_path else url
