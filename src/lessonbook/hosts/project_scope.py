"""Settings that are checked into a code repository. They hold nothing of one user or machine."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.git.clone import origin_in_settings, top_of
from lessonbook.hosts import HOSTS, host_module
from lessonbook.hosts.setup import Commands
from lessonbook.project import Project
from lessonbook.records.secrets import Gate

PROJECT_HOSTS = tuple(host for host in HOSTS if hasattr(host_module(host), "PROJECT_FOLDER"))


def repository_top(project: Project) -> Path:
    if not (project.is_repository and project.folders):
        raise LessonsError(
            "--scope project writes into a code repository, and this folder is in none. "
            "Run it inside one, or give its folder with --project."
        )
    return project.folders[-1]


def checked_in_commands(
    host: str, top: Path, corpus: LocalCorpus | None, agent: str | None, harvest: Sequence[Path]
) -> tuple[Commands, list[str]]:
    """With notes for the user. A removal has no corpus."""
    if host not in PROJECT_HOSTS:
        raise LessonsError(
            f"{host} reads no settings from a repository. Run `lessons install {host}` on each "
            f"machine. --scope project is for {', '.join(PROJECT_HOSTS)}."
        )
    if not corpus:
        return Commands(host, project=top), []
    if harvest:
        raise LessonsError(
            "Each user decides whether their transcripts are read, so --harvest is not checked in. "
            f"Leave it out, and run `lessons install {host} --harvest DIR` for yourself."
        )
    url = _shareable_url(corpus)
    notes = ["The agent's name is not checked in. Set LESSONS_AGENT where it runs."] * bool(agent)
    if url.startswith(("/", "file:")):
        notes.append(
            f"Warning: the corpus's remote is the local path {url}, which only machines with that "
            "path can reach. For the others, put the corpus on a server and install again."
        )
    return Commands(host, options=["--corpus", url], project=top), notes


def require_inside(top: Path, files: Iterable[Path]) -> None:
    for file in files:
        if not file.resolve().is_relative_to(top):
            raise LessonsError(
                f"{file} leads out of the repository through a link, so nothing was changed. "
                "Put a real file or folder in the link's place, and run this again."
            )


def _shareable_url(corpus: LocalCorpus) -> str:
    url = origin_in_settings(corpus.root) if corpus.is_shared else ""
    if not url:
        raise LessonsError(
            f"The corpus {corpus.root} has no remote, so other machines could not get it. "
            "Run `lessons join URL` first, or `lessons init DIR --remote URL`."
        )
    if ":" not in url.partition("/")[0]:
        url = str((top_of(corpus.root) / Path(url).expanduser()).resolve())
    elif "://" in url and not url.startswith("file:"):
        parts = urlsplit(url)
        login, _, server = parts.netloc.rpartition("@")
        # Over HTTP the user's name may itself be a token. SSH needs it.
        user = f"{login.partition(':')[0]}@" if login and "ssh" in parts.scheme else ""
        url = f"{parts.scheme}://{user}{server}{parts.path}"
    if Gate().find(url) or re.search(r"[${}'\"\\]", url):  # hosts expand these in their settings
        raise LessonsError(
            "The corpus's URL holds a secret, a quotation mark or one of $ { } \\, so it cannot be "
            f"checked in. Give {corpus.root} another with `git remote set-url`."
        )
    return url
