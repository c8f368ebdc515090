"""The shared repository, as last seen from a clone. Without one, the clone stands in for it."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import urlsplit

from lessonbook.errors import LessonsError, OfflineError, RefusedError
from lessonbook.git.objects import resolve
from lessonbook.git.runner import Git, Outcome

_SEEN = "refs/lessonbook/"  # a mirror of the remote's refs, apart from any that the user has
_DENIED = re.compile(
    r"(?i)authentication failed|permission (to .* )?denied|could not read username|error: 40[13]"
    r"|repository not found|repository '.*' not found|host key verification|not authori[sz]ed"
)
_LOST_RACE = re.compile("stale info|fetch first|non-fast-forward|failed to update ref|cannot lock")
_HELPER = (
    '!f() { test "$1" = get && '
    'printf "username=x-access-token\\npassword=%s\\n" "$LESSONS_GIT_TOKEN"; }; f'
)


@dataclass(frozen=True)
class RefUpdate:
    ref: str
    commit: str | None  # None deletes it
    replaces: str | None = None  # what the ref must hold now, for an update that is no fast-forward


@dataclass(frozen=True)
class Rejection:
    reason: str
    denied: bool = False  # the remote lets this credential push nothing at all

    @property
    def lost_race(self) -> bool:
        return bool(_LOST_RACE.search(self.reason))


def with_token(git: Git, url: str, token: str | None) -> Git:
    """Hand git a token for one host, through its environment: never argv, never a file."""
    parts = urlsplit(url)
    if not token or parts.scheme not in ("http", "https"):
        return git
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    environment = {
        "LESSONS_GIT_TOKEN": token,
        "GIT_CONFIG_COUNT": str(first + 2),
        f"GIT_CONFIG_KEY_{first}": "credential.helper",
        f"GIT_CONFIG_VALUE_{first}": "",  # an inherited helper might store the token
        f"GIT_CONFIG_KEY_{first + 1}": f"credential.{origin}.helper",
        f"GIT_CONFIG_VALUE_{first + 1}": _HELPER,
    }
    return replace(git, environment=environment)


def reach(git: Git, *args: str) -> None:
    """Run a command that talks to the remote."""
    outcome = git.attempt(*args)
    if outcome.code:
        raise _unreachable(outcome)


def _unreachable(outcome: Outcome) -> LessonsError:
    said = f"(git: {outcome.complaint})"
    if _DENIED.search(outcome.stderr):
        missing = "could not read Username" in outcome.stderr
        cause = "wants a credential" if missing else "did not accept the URL or the credential"
        return RefusedError(
            f"The remote {cause}. Check LESSONS_TOKEN, or as a maintainer "
            f"LESSONS_MAINTAINER_TOKEN, or git's own credentials {said}."
        )
    return OfflineError(f"The remote cannot be reached {said}.")


def origin_url(git: Git) -> str | None:
    return git.optional("config", "--get", "remote.origin.url")


class Remote:
    def __init__(
        self, git: Git, url: str | None, token: str | None, move_checkout: Callable[[str], None]
    ) -> None:
        self.url = url
        self._move_checkout = move_checkout
        self.git = with_token(git, url or "", token)
        self._name = "origin" if url else "."

    @cached_property
    def branch(self) -> str:
        """The default branch."""
        known = self.git.optional("symbolic-ref", "-q", "refs/remotes/origin/HEAD")
        if known and self.url:
            return known.removeprefix("refs/remotes/origin/")
        for name in ("main", "master"):
            if resolve(self.git, f"refs/heads/{name}") or resolve(self.git, f"origin/{name}"):
                return name
        return self.git.optional("symbolic-ref", "-q", "--short", "HEAD") or "main"

    @property
    def branch_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def tip(self) -> str:
        """The default branch's newest known commit."""
        fetched = (_seen(self.branch_ref), f"refs/remotes/origin/{self.branch}") if self.url else ()
        for ref in (*fetched, self.branch_ref):
            if commit := resolve(self.git, ref):
                return commit
        raise LessonsError(f"The branch {self.branch} has no commit yet. Run `lessons init`.")

    def refs(self, prefix: str, *, outside: str | None = None) -> dict[str, str]:
        """Commits by the rest of their ref's name, as of the last fetch or push."""
        options = ["--format=%(objecttype) %(objectname) %(refname)"]
        options += [f"--no-merged={outside}"] if outside else []
        listed = self.git.text("for-each-ref", *options, _seen(prefix))
        rows = (row.split(" ") for row in listed.split("\n") if row)
        return {ref.removeprefix(_seen(prefix)): sha for kind, sha, ref in rows if kind == "commit"}

    def fetch(self, refs: Sequence[str] = ("refs/heads/*", "refs/lessons/*")) -> None:
        self._fetch(self._name, [f"+{ref}:{_seen(ref)}" for ref in refs])

    def advertised(self, *patterns: str) -> str:
        """The remote's refs with their commits as they are now, without fetching them."""
        outcome = self.git.attempt("ls-remote", "--", self._name, *patterns)
        if outcome.code:
            raise _unreachable(outcome)
        return outcome.stdout.decode(errors="replace")

    def fork_branches(self, fork: str, prefix: str) -> dict[str, str]:
        self._fetch(fork, [f"+{prefix}*:{_seen('refs/fork/')}*"])
        return self.refs("refs/fork/")

    def _fetch(self, where: str, specs: Sequence[str]) -> None:
        quiet = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head")
        reach(self.git, "fetch", *quiet, "--no-recurse-submodules", "--", where, *specs)

    def push(
        self, updates: Sequence[RefUpdate], *, atomic: bool = False, fork: str | None = None
    ) -> dict[str, Rejection]:
        """One push. Returns the refs that were rejected; the remote has all the others."""
        if not updates:
            return {}
        options = [f"--force-with-lease={u.ref}:{u.replaces}" for u in updates if u.replaces]
        options += ["--porcelain", "--no-verify", "--no-follow-tags"]
        options += ["--atomic"] if atomic else []
        specs = [f"{update.commit or ''}:{update.ref}" for update in updates]
        outcome = self.git.attempt("push", *options, "--", fork or self._name, *specs)
        rows = re.findall(
            r"(?m)^(.)\t[^:\t]*:(\S+)\t(.*)$", outcome.stdout.decode(errors="replace")
        )
        if {ref for _, ref, _ in rows} != {update.ref for update in updates}:
            raise _unreachable(outcome)
        said = " ".join(re.findall(r"(?m)^remote: (.*\S)", outcome.stderr))
        detail = replace(outcome, stderr=said).complaint
        rejected = {
            ref: Rejection(f"{summary} {detail}".strip())
            for flag, ref, summary in rows
            if flag == "!"
        }
        if not fork:
            self._remember([update for update in updates if update.ref not in rejected])
        return rejected

    def land(self, commit: str, also: Sequence[RefUpdate] = ()) -> dict[str, Rejection]:
        """Fast-forward the default branch, together with `also` or not at all."""
        if self.url or self.git.optional("symbolic-ref", "-q", "HEAD") != self.branch_ref:
            return self.push([RefUpdate(self.branch_ref, commit), *also], atomic=True)
        self._move_checkout(commit)  # git takes no push to a branch that is checked out
        self.push(also)
        return {}

    def _remember(self, updates: Sequence[RefUpdate]) -> None:
        script = "".join(
            f"update {_seen(u.ref)} {u.commit}\n" if u.commit else f"delete {_seen(u.ref)}\n"
            for u in updates
        )
        self.git.text("update-ref", "--stdin", stdin=script.encode())


def _seen(ref: str) -> str:
    return _SEEN + ref.removeprefix("refs/")
