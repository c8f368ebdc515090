"""GitHub and Gitea behind one class. The HTTP client is imported only when it is needed."""

from pathlib import Path
from typing import TYPE_CHECKING

from lessonbook.config import ForgeKind
from lessonbook.errors import LessonsError
from lessonbook.forge.address import parse_remote

if TYPE_CHECKING:
    from lessonbook.forge.common import Forge

_Kinds = dict[str, ForgeKind]
_BY_HOST: _Kinds = {"codeberg.org": "gitea", "gitlab.com": "git", "bitbucket.org": "git"}
_BY_FIRST_LABEL: _Kinds = {"github": "github", "gitea": "gitea", "forgejo": "gitea"}


def open_forge(
    kind: ForgeKind, remote_url: str, token: str | None, cache: Path | None = None
) -> "Forge":
    """The forge that hosts `remote_url`. Nothing is sent until it is asked something."""
    from lessonbook.forge.gitea import Gitea
    from lessonbook.forge.github import GitHub

    if not (address := parse_remote(remote_url)):  # it is not quoted, as it may hold a password
        raise LessonsError(
            "The remote is not the address of a repository on a forge. Use one like "
            'https://HOST/OWNER/NAME.git, or set forge = "git" in lessons.toml.'
        )
    return (GitHub if kind == "github" else Gitea)(address, token, cache)


def detect_forge(remote_url: str) -> ForgeKind:
    """The kind of forge behind a remote, by its host's name or else by asking that host."""
    if not (address := parse_remote(remote_url)):
        return "git"
    if address.is_github_cloud:
        return "github"
    named = _BY_HOST.get(address.hostname) or _BY_FIRST_LABEL.get(address.hostname.split(".")[0])
    if named or not address.over_http:
        return named or "git"
    from lessonbook.forge.api import probe

    return probe(address)
