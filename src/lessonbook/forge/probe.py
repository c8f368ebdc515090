"""Tells a self-hosted forge from a plain Git server by asking it, without any token."""

from contextlib import suppress

import httpx

from lessonbook.config import ForgeKind
from lessonbook.errors import OfflineError
from lessonbook.forge.address import Address
from lessonbook.forge.client import client_for, within

PROBE_SECONDS = 3


def probe(address: Address) -> ForgeKind:
    url = httpx.URL(address.gitea_api)
    client = client_for(url, httpx.Timeout(PROBE_SECONDS), {})
    with client, suppress(httpx.HTTPError, OfflineError):
        return within(2 * PROBE_SECONDS, url.host, lambda: _ask(client, address))
    return "git"


def _ask(client: httpx.Client, address: Address) -> ForgeKind:
    if _is_gitea(client.get(f"{address.gitea_api}/version")):
        return "gitea"
    # GitHub Enterprise sends this header even when it turns an anonymous caller away.
    if "x-github-enterprise-version" in client.get(f"{address.github_api}/meta").headers:
        return "github"
    return "git"


def _is_gitea(reply: httpx.Response) -> bool:
    try:
        answer = reply.json()
    except ValueError:
        return False
    if not isinstance(answer, dict):
        return False
    if reply.is_success:
        return list(answer) == ["version"]
    return "signed in user" in str(answer.get("message"))  # a Gitea that requires sign-in
