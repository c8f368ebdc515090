"""A stand-in for GitHub Enterprise on loopback: its REST API under /api/v3, and real Git."""

import base64
import hashlib
import json
import re
import secrets
import subprocess
import tempfile
import threading
import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.forge import openapi
from tests.forge.gitea_server import ACCOUNTS, Hosted
from tests.forge.github_api import ROUTES, Call
from tests.forge.github_state import APP, GIT_ENVIRONMENT, Refusal, Repository, now
from tests.forge.loopback import Reply, serve

API_VERSIONS = ("2022-11-28",)  # all that Enterprise Server 3.19 has


class GitHubServer:
    def __init__(self, folder):
        self.url = ""
        self.folder = folder
        self.tokens = {login: secrets.token_hex(20) for login in ACCOUNTS}
        self.app_token = secrets.token_hex(20)
        self.without_workflow_scope = set()  # logins
        self.withheld = {}  # by operation, the permission that no token has
        self.quota_used = Counter()  # by login, and None for callers without a token
        self.pushes = 0
        self.is_down = False
        self.pull_cap = 1000  # the most open pull requests of an account without write access
        self.repositories = {}
        self.violations = []  # requests and replies that GitHub's description does not allow
        self.exempts_users = True
        self.requires_approval = False
        self.approved = set()
        self._lock = threading.Lock()

    def new_repository(self):
        repo = self.add("maint", f"corpus-{secrets.token_hex(4)}")
        repo.rights |= {"agent": "write", APP: "write"}
        api = f"{self.url}/api/v3/repos/maint/{repo.name}"
        return Hosted("github", f"{self.url}/maint/{repo.name}.git", api, self.tokens, self)

    def add(self, owner, name, parent=None):
        repo = Repository(
            owner, name, self.folder / owner / f"{name}.git", {owner: "admin"}, parent
        )
        self.repositories[owner, name] = repo.create()
        return repo

    def fork_of(self, parent, owner):
        forks = (repo for repo in self.repositories.values() if repo.parent is parent)
        return next((fork for fork in forks if fork.owner == owner), None)

    def __call__(self, request):
        if self.is_down:
            return None
        url = urlsplit(request.target)
        login = None
        with self._lock:
            try:
                login = self._login(request.headers["Authorization"])
                if url.path.startswith("/api/v3/"):
                    reply = self._api(request, url, login)
                else:
                    reply = self._git(request, url, login)
            except Refusal as refusal:
                challenge = {"WWW-Authenticate": "Basic"} if refusal.status == 401 else {}
                facts = openapi.checked_error(refusal.facts)
                reply = Reply(refusal.status, facts, challenge | refusal.headers)
            except Exception:
                self.violations.append(f"{request.method} {url.path}\n{traceback.format_exc()}")
                reply = Reply(400, {"message": self.violations[-1][-250:]})
            if url.path.startswith("/api/v3/") and not (reply.status == 304 and login):
                self.quota_used[login] += 1
        reply.headers["X-GitHub-Enterprise-Version"] = "3.19.0"
        return reply

    def _login(self, authorization):
        if not authorization:
            return None
        scheme, token = authorization.split()
        if scheme == "Basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        for login, known in {**self.tokens, APP: self.app_token}.items():
            if token == known:
                return login
        raise Refusal(401, "Bad credentials")

    def _repository(self, owner, name):
        if (owner, name) not in self.repositories:
            raise Refusal(404, "Not Found")
        return self.repositories[owner, name]

    def _api(self, request, url, login):
        path = unquote(url.path.removeprefix("/api/v3"))
        operation, status, handle, arguments = _route(request.method, path)
        query, body = dict(parse_qsl(url.query)), json.loads(request.body or "null")
        model = openapi.check_request(operation, request.method, path, arguments, query, body)
        if request.method != "GET" and not login:
            raise Refusal(401, "Requires authentication")
        version = request.headers["X-GitHub-Api-Version"]
        if version and version not in API_VERSIONS:
            raise Refusal(400, f"The API version {version} is not supported.")
        if permission := self.withheld.get(operation):
            needed = {"X-Accepted-GitHub-Permissions": permission}
            raise Refusal(403, "Resource not accessible by personal access token", headers=needed)
        repo = None
        if "repo" in arguments:
            repo = self._repository(arguments.pop("owner"), arguments.pop("repo"))
        facts, headers = handle(Call(self, repo, login, query, body), **arguments), {}
        if isinstance(facts, list):
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if len(facts) > page * size:
                following = urlencode({**query, "page": page + 1})
                headers["Link"] = f'<{self.url}{url.path}?{following}>; rel="next"'
            facts = facts[(page - 1) * size : page * size]
        if request.method == "GET":
            digest = hashlib.sha256(json.dumps([login, facts]).encode()).hexdigest()
            headers["ETag"] = f'W/"{digest}"'
            if request.headers["If-None-Match"] == headers["ETag"]:
                return Reply(304, headers={"ETag": headers["ETag"]})
        return Reply(status, b"" if facts is None else openapi.checked_reply(model, facts), headers)

    def _git(self, request, url, login):
        match = re.fullmatch(r"/([^/]+)/([^/]+?)(?:\.git)?/(info/refs|git-\w+-pack)", url.path)
        if not match:
            raise Refusal(404, "Not Found")
        repo = self._repository(match[1], match[2])
        if "git-receive-pack" in request.target and not repo.can_push(login):
            raise Refusal(403 if login else 401, f"Permission to {repo.name} denied to {login}.")
        environment = {
            **GIT_ENVIRONMENT,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_TRANSLATED": f"{repo.folder}/{match[3]}",
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "REMOTE_USER": login or "",
            "NO_WORKFLOW_SCOPE": "1" if login in self.without_workflow_scope else "",
            "LOCKED_REFS": " ".join(repo.locked_refs(login)) if login else "",
        }
        output = subprocess.run(
            ["git", "http-backend"], input=request.body, env=environment, capture_output=True
        ).stdout
        if match[3] == "git-receive-pack":
            self.pushes += request.body != b"0000"  # git's probe before a large push
            repo.pushed_at = now()
            (repo.parent or repo).follow_branches(repo, login)
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)


def _route(method, path):
    for route_method, template, operation, status, handle in ROUTES:
        pattern = re.sub(r"{(branch|ref)}", r"(?P<\1>.+)", template)
        match = re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", pattern), path)
        if match and method == route_method:
            arguments = {
                name: int(value) if name.endswith(("_number", "_id")) else value
                for name, value in match.groupdict().items()
            }
            return operation, status, handle, arguments
    raise NotImplementedError(f"the stand-in has no {method} {path}")


@contextmanager
def github():
    """Yields a GitHubServer, and fails afterwards if anything broke GitHub's description."""
    with tempfile.TemporaryDirectory(prefix="lessons-github-") as folder:
        server = GitHubServer(Path(folder))
        with serve(server) as server.url:
            yield server
    assert not server.violations, "\n".join(server.violations)
