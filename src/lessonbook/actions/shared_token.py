"""LESSONS_TOKEN names no host, so a corpus that the user never chose must earn it."""

import os
from pathlib import Path

from lessonbook.files import write_atomically
from lessonbook.forge.address import parse_remote
from lessonbook.git.clone import origin_in_settings, project_only_flag
from lessonbook.state import bound_clones, short_hash, token_hosts_folder


def is_meant_for(url: str) -> bool:
    """The user's tokens are for the hosts of their own corpora, or else for the first to ask."""
    host = _host(url)
    named = [Path(each).expanduser() for each in [os.environ.get("LESSONS_REPO")] if each]
    own = (root for root in (*bound_clones(), *named) if not project_only_flag(root).exists())
    if hosts := {_host(origin_in_settings(root)) for root in own} - {""}:
        return host in hosts
    token = os.environ.get("LESSONS_TOKEN", "").strip()
    if not (token and host):
        return False
    first = token_hosts_folder() / short_hash(token)
    if not first.exists():
        write_atomically(first, host, 0o600)
    return first.read_text("utf-8") == host


def withheld_notice(url: str) -> str:
    return (
        "Only a project's settings name this corpus, so it gets no token that may be meant for "
        f"another host. If yours is for it, run `lessons join {url}` once."
    )


def _host(url: str) -> str:
    if address := parse_remote(url):
        return address.host
    scheme, _, rest = url.lower().partition("://")  # a plain server may have no owners
    return rest.partition("/")[0].rpartition("@")[2] if scheme in ("http", "https") else ""
