"""Where a repository lives on the web, worked out from its Git remote alone."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from lessonbook.errors import LessonsError

SCP_LIKE = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:\\]{2,}):(?!//)(?P<path>.+)")
HOST_NAME = re.compile(r"[\w.:-]+", re.ASCII)
SEGMENT = re.compile(r"(?!\.+$)[\w.~-]+", re.ASCII)
ALIASES = {"ssh.github.com": "github.com", "www.github.com": "github.com"}
DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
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
    scp_like = SCP_LIKE.fullmatch(remote_url.strip())
    url = f"ssh://{scp_like['host']}/{scp_like['path']}" if scp_like else remote_url.strip()
    try:
        parts = urlsplit(url)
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


def require_address(remote_url: str) -> Address:
    address = parse_remote(remote_url)
    if address is None:
        # The remote is not quoted: it may hold a password.
        raise LessonsError(
            "The remote is not the address of a repository on a forge. Use one like "
            'https://HOST/OWNER/NAME.git, or set forge = "git" in lessons.toml.'
        )
    return address
