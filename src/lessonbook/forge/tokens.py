"""Where tokens come from. A token that is meant for one host is never offered to another."""

import os
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from lessonbook.errors import LessonsError
from lessonbook.forge.address import DEFAULT_PORTS, Address, parse_remote
from lessonbook.waiting import output_of

_CLOUD_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITHUB_TOKENS = _CLOUD_TOKENS + _SERVER_TOKENS
_AGENT_TOKENS = ("LESSONS_TOKEN", *_GITHUB_TOKENS, "GITEA_TOKEN", "GITEA_SERVER_TOKEN")
TOKEN_HOST = "LESSONS_TOKEN_HOST"
# The tokens, and the variables that say which server they are for.
AGENT_VARIABLES = (*_AGENT_TOKENS, TOKEN_HOST, "GH_HOST", "GITHUB_SERVER_URL", "GITEA_SERVER_URL")
# "no" where agents have their own token, so that they never fall back on a person's `gh` login.
GH_LOGIN = "LESSONS_GH_LOGIN"


def agent_token(kind: str, remote_url: str) -> str | None:
    """The token with which this node proposes, or None if it has none."""
    return _first_set("LESSONS_TOKEN") or host_token(kind, remote_url)


def host_token(kind: str, remote_url: str) -> str | None:
    """A token that the user has set for this very host, or None."""
    address = parse_remote(remote_url)
    if address and kind == "github":
        return _first_set(*_github_variables(address)) or _gh_login(address)
    if address and kind == "gitea" and _named_by(address, "GITEA_SERVER_URL", "GITHUB_SERVER_URL"):
        return _first_set("GITEA_TOKEN", "GITEA_SERVER_TOKEN")
    return None


def reviewer_token(kind: str, remote_url: str) -> str | None:
    """The maintainer's token if it is there, so that an owner needs no second one."""
    return _first_set("LESSONS_MAINTAINER_TOKEN") or agent_token(kind, remote_url)


def is_on_named_host(remote_url: str, own_remotes: Iterable[str]) -> bool:
    """Whether the user has named the remote's server, by a corpus of their own or the variable."""
    named = [*own_remotes]
    if host := _first_set(TOKEN_HOST):
        named.append(host if "://" in host or parse_remote(host) else f"https://{host}")
    server = _server(remote_url)
    return server is not None and server in map(_server, named)


def _server(url: str) -> tuple[str, int] | None:
    """The host and port that would get a token. Naming an HTTPS server does not name HTTP's."""
    address = parse_remote(url)
    with suppress(ValueError):
        parts = urlsplit(address.site if address else url)  # a plain server may have no owners
        if parts.hostname and parts.scheme in DEFAULT_PORTS:
            return parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme]
    return None


def has_agent_token() -> bool:
    return _first_set(*_AGENT_TOKENS) is not None


def leave_gh_login_alone() -> None:
    """Keep this process and its children off `gh`'s login, unless the user has allowed it."""
    os.environ[GH_LOGIN] = os.environ.get(GH_LOGIN) or "no"


def maintainer_token() -> str:
    """The token with which to review. It has one variable, so no agent gets it by chance."""
    if token := _first_set("LESSONS_MAINTAINER_TOKEN"):
        return token
    raise LessonsError(
        "This needs a maintainer's token. Set LESSONS_MAINTAINER_TOKEN in your own shell, "
        "and keep it out of the environment of agents."
    )


def _first_set(*variables: str) -> str | None:
    values = (os.environ.get(name, "").strip() for name in variables)
    # For a variable that is not set, some hosts pass on the reference to it, such as ${NAME}.
    return next((value for value in values if value and not value.startswith("$")), None)


def _named_by(address: Address, *variables: str) -> bool:
    """Whether one of these variables holds the address's host, bare or as a URL."""
    values = (os.environ.get(name, "").strip().lower() for name in variables)
    return any(address.host in (value, urlsplit(value).netloc) for value in values)


def _github_variables(address: Address) -> tuple[str, ...]:
    if _named_by(address, "GITHUB_SERVER_URL"):  # a workflow's token is for the server that runs it
        return _CLOUD_TOKENS
    if address.hostname == "github.com":
        return () if _first_set("GITHUB_SERVER_URL") else _CLOUD_TOKENS
    variables = _CLOUD_TOKENS if address.is_github_cloud else _SERVER_TOKENS
    return variables if _named_by(address, "GH_HOST") else ()


def _gh_login(address: Address) -> str | None:
    if os.environ.get(GH_LOGIN, "").strip().lower() in ("no", "0", "false", "off"):
        return None
    # gh would answer with these variables for any host; only its stored login is per host.
    env = {name: value for name, value in os.environ.items() if name not in _GITHUB_TOKENS}
    return output_of("gh", "auth", "token", "--hostname", address.host, env=env).strip() or None
