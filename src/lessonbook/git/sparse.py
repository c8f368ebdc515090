"""A shallow copy of the documents under one path of someone else's repository."""

import re
import time
from dataclasses import replace
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.git.runner import Git

_SETTINGS = {
    "core.sparseCheckout": "true",
    "core.sparseCheckoutCone": "false",
    "core.symlinks": "false",  # a link could point at the node's own files
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "false",
}
_DOCUMENTS = ("*.[mM][dD]", "*.[mM][dD][xX]", "*.markdown", "lessons.toml")
# Not even a credential helper of the user's gets to see our tokens.
_ENVIRONMENT = {
    "LESSONS_TOKEN": "",
    "LESSONS_MAINTAINER_TOKEN": "",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
}


def fetch_documents(folder: Path, url: str, ref: str, path: str, seconds: int) -> str:
    """Bring the copy in `folder` to the newest commit, and return that. Any step can be redone."""
    deadline = time.monotonic() + seconds
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder, owned=True, environment=_ENVIRONMENT, seconds=seconds)
    if not (folder / ".git" / "info" / "sparse-checkout").is_file():
        _prepare(git, url, path)
    shallow = ("--depth=1", "--filter=blob:none", "--no-tags", "--no-recurse-submodules")
    _reach(git, "fetch", "--quiet", *shallow, "origin", f"+{ref or 'HEAD'}:refs/lessonbook/source")
    # This fetches the files' contents.
    rest = replace(git, seconds=max(1, int(deadline - time.monotonic())))
    _reach(rest, "checkout", "--quiet", "--force", "--detach", "refs/lessonbook/source")
    return git.text("rev-parse", "HEAD")


def _prepare(git: Git, url: str, path: str) -> None:
    git.text("init", "--quiet", "--template=")
    for name, value in {**_SETTINGS, "remote.origin.url": url}.items():
        git.text("config", name, value)
    info = git.folder / ".git" / "info"
    write_atomically(info / "attributes", "* -filter -text\n")
    inside = "/" + re.sub(r"([][*?\\ ])", r"\\\1", path) if path else ""
    patterns = [f"{inside}/**/{name}" for name in _DOCUMENTS]
    patterns += [inside] if re.search(r"(?i)\.(?:mdx?|markdown)$", path) else []
    write_atomically(info / "sparse-checkout", "".join(f"{each}\n" for each in patterns))


def _reach(git: Git, *args: str) -> None:
    outcome = git.attempt(*args)
    if outcome.code:
        raise LessonsError(f"git says: {outcome.complaint}")
