"""Where a repository lives on the web, worked out from its Git remote."""

import os
import re
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

from lessonbook.errors import LessonsError
from lessonbook.waiting import output_of

SCP_LIKE = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:\\]{2,}):(?!//)(?P<path>.+)")
HOST_NAME = re.compile(r"[\w.:-]+", re.ASCII)
SEGMENT = re.compile(r"(?!\.+$)[\w.~-]+", re.ASCII)
ALIASES = {"ssh.github.com": "github.com", "www.github.com": "github.com"}
NUMERIC_HOST = re.compile(r"[\d.]+|.*:.*|localhost")
DEFAULT_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    scheme: str
    hostname: str
    port: int | None
    prefix: str  # the sub-path under which the forge is served, as "/git"
    owner: str
    name: str
    clone_root: str  # what stands before OWNER/NAME in a clone URL

    @property
    def over_http(self) -> bool:
        return self.clone_root.startswith(("http://", "https://"))

    @property
    def host(self) -> str:
        name = f"[{self.hostname}]" if ":" in self.hostname else self.hostname
        return f"{name}:{self.port}" if self.port else name

    @property
    def site(self) -> str:
        return f"{self.scheme}://{self.host}{self.prefix}"

    @property
    def is_github_cloud(self) -> bool:
        return self.hostname == "github.com" or self.hostname.endswith(".ghe.com")

    @property
    def github_api(self) -> str:
        return f"https://api.{self.hostname}" if self.is_github_cloud else f"{self.site}/api/v3"

    @property
    def gitea_api(self) -> str:
        return f"{self.site}/api/v1"


def parse_remote(remote_url: str) -> Address | None:
    """None for a remote that no forge could host, such as a folder."""
    address = _as_written(remote_url)
    if address is None or address.over_http or address.is_github_cloud:
        return address
    if site := os.environ.get("LESSONS_FORGE_URL", "").strip():
        web = _as_written(f"{site.rstrip('/')}/{address.owner}/{address.name}")
        if web is None or not web.over_http:
            raise LessonsError("LESSONS_FORGE_URL must be like https://HOST. Correct it.")
        return web._replace(clone_root=address.clone_root)
    typed = urlsplit(_as_url(remote_url))
    if typed.scheme == "git":
        return address
    # ssh tells letter case apart in a `Host` line, and `hostname` does not.
    alias = re.sub(r"^.*@|:\d*$|[\[\]]", "", typed.netloc)
    real = _ssh_host(os.environ.get("GIT_SSH_COMMAND") or "ssh", alias) or address.hostname
    if NUMERIC_HOST.fullmatch(real) and "." in alias:
        return address  # a tunnel or a pinned address: the certificate is for the name
    return address._replace(hostname=ALIASES.get(real, real))


@cache
def _ssh_host(command: str, alias: str) -> str | None:
    """The host that ssh would connect to. It only reads its settings, and connects to nothing."""
    settings = output_of("sh", "-c", f'{command} -G -- "$1"', "ssh", alias)
    found = re.search(rf"(?m)^hostname ({HOST_NAME.pattern})$", settings, re.ASCII)
    return found[1].lower() if found else None


def _as_url(remote_url: str) -> str:
    scp_like = SCP_LIKE.fullmatch(remote_url.strip())
    return f"ssh://{scp_like['host']}/{scp_like['path']}" if scp_like else remote_url.strip()


def _as_written(remote_url: str) -> Address | None:
    try:
        parts = urlsplit(_as_url(remote_url))
        port = parts.port
    except ValueError:
        return None
    segments = [each for each in parts.path.rstrip("/").removesuffix(".git").split("/") if each]
    if (
        parts.scheme not in ("http", "https", "ssh", "git+ssh", "git")
        or not parts.hostname
        or not HOST_NAME.fullmatch(parts.hostname)
        or len(segments) < 2
        or not all(map(SEGMENT.fullmatch, segments))
    ):
        return None
    *folders, owner, name = segments
    hostname = ALIASES.get(parts.hostname, parts.hostname)
    if parts.scheme not in DEFAULT_PORTS:
        # The port and folders of an SSH remote say nothing about the web server.
        root = remote_url.strip().rpartition(f"{owner}/{name}")[0]
        return Address("https", hostname, None, "", owner, name, root)
    port = None if port == DEFAULT_PORTS[parts.scheme] else port
    prefix = "".join(f"/{folder}" for folder in folders)
    root = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix}/"
    return Address(parts.scheme, hostname, port, prefix, owner, name, root)
