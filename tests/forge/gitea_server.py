"""A real Gitea on loopback, thrown away afterwards. It needs no pytest."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

ACCOUNTS = ("maint", "agent", "outsider")
_LOCAL = Path(__file__).parents[2] / ".tools/bin/gitea"
# Read on import, before each test's environment is cleared.
BINARY = os.environ.get("LESSONS_TEST_GITEA") or shutil.which(_LOCAL) or shutil.which("gitea")
MISSING = "No Gitea. Run: micromamba create -p ./.tools -c conda-forge gitea"
SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$16
[queue]
TYPE = channel
BATCH_LENGTH = 1
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""


@dataclass(frozen=True)
class Hosted:
    """A public repository of `maint`, in which `agent` can write and `outsider` can read."""

    kind: str
    url: str
    api: str  # the repository's own address in the API
    tokens: dict
    server: object

    def call(self, who, method, path, body=None):
        """Act on the repository behind the product's back."""
        return call(self.tokens[who], method, self.api + path, body)


def call(token, method, url, body=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    reply = httpx.request(
        method, url, json=body, headers=headers, timeout=60, verify=False, **options
    )  # plain HTTP, for which loading certificates is wasted time
    assert reply.is_success, f"{method} {url}: {reply.status_code} {reply.text}"
    return reply.json() if reply.content else None


@dataclass(frozen=True)
class GiteaServer:
    url: str
    tokens: dict

    def new_repository(self):
        name = f"corpus-{secrets.token_hex(4)}"
        fields = {"name": name, "default_branch": "main"}
        call(self.tokens["maint"], "POST", f"{self.url}/api/v1/user/repos", fields)
        api = f"{self.url}/api/v1/repos/maint/{name}"
        hosted = Hosted("gitea", f"{self.url}/maint/{name}.git", api, self.tokens, self)
        hosted.call("maint", "PUT", "/collaborators/agent", {"permission": "write"})
        return hosted


@contextmanager
def gitea():
    """Yields a GiteaServer."""
    if not BINARY:
        raise FileNotFoundError(MISSING)
    # Gitea refuses to run as root, and `nobody` cannot enter pytest's folders.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="lessons-gitea-", ignore_cleanup_errors=True) as name:
        folder, port = Path(name), free_port()
        settings = folder / "app.ini"
        settings.write_text(SETTINGS.format(user=user.pw_name, port=port))
        binary = Path(BINARY).absolute()
        command = [binary, "--config", settings, "--work-path", folder]
        path = f"{os.defpath}:{binary.parent}:{os.environ['PATH']}"
        options = {"cwd": folder, "env": {"HOME": name, "USER": user.pw_name, "PATH": path}}
        if os.geteuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for each in (folder, settings):
                os.chown(each, user.pw_uid, user.pw_gid)
        with (folder / "web.log").open("w") as log:
            try:
                web = subprocess.Popen([*command, "web"], stdout=log, stderr=log, **options)
            except PermissionError:
                raise PermissionError(
                    f"{user.pw_name} cannot run {binary}. Set LESSONS_TEST_GITEA to a Gitea "
                    "in a folder that everyone can enter."
                ) from None
        try:
            url = f"http://127.0.0.1:{port}"
            _wait_until_ready(url, web, folder / "web.log")
            yield GiteaServer(url, _make_accounts(url, command, options))
        finally:
            web.kill()
            web.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _wait_until_ready(url, web, log):
    deadline = time.monotonic() + 120
    while web.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            return call(None, "GET", f"{url}/api/v1/version")
        time.sleep(0.1)
    raise RuntimeError(f"Gitea did not start:\n{log.read_text()[-3000:]}")


def _make_accounts(url, command, options):
    password = secrets.token_hex(12)
    create = "admin user create --admin --username operator --email operator@example.com"
    arguments = [*create.split(), "--must-change-password=false", "--password", password]
    subprocess.run([*command, *arguments], check=True, capture_output=True, **options)
    grant = {"name": "tests", "scopes": ["write:repository", "write:issue", "read:user"]}
    tokens = {}
    for login in ACCOUNTS:
        account = {"username": login, "email": f"{login}@example.com", "password": password}
        account["must_change_password"] = False
        call(None, "POST", f"{url}/api/v1/admin/users", account, auth=("operator", password))
        # Only `maint` makes repositories, which takes a wider scope than the product needs.
        scopes = grant["scopes"] + (["write:user"] if login == "maint" else [])
        path = f"{url}/api/v1/users/{login}/tokens"
        made = call(None, "POST", path, {**grant, "scopes": scopes}, auth=(login, password))
        tokens[login] = made["sha1"]
    return tokens
