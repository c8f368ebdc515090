"""GitHub and GitHub Enterprise."""

import time
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lessonbook.errors import ConflictError, LessonsError, OfflineError, RefusedError
from lessonbook.forge.address import Address
from lessonbook.forge.api import Api, RejectedError, create_once
from lessonbook.forge.common import Forge
from lessonbook.forge.model import NO_PROTECTION, Access, PullRequest

# Enterprise Server has the newer version only from 3.21, and keeps the older one.
CLOUD_API_VERSION, SERVER_API_VERSION = "2026-03-10", "2022-11-28"
MERGE_METHODS = {"squash": "squash_merge", "merge": "merge_commit", "rebase": "rebase_merge"}
FORK_PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)
ADMINISTRATOR_ROLE = {"actor_type": "RepositoryRole", "actor_id": 5}
_RIGHTS = (
    "Give the token's account this right. A classic token needs the scope `repo`; any other "
    "needs write access to Contents, Pull requests and Issues."
)
_CAPPED = (
    "GitHub would not open the pull request. The repository may cap the open pull requests of "
    "accounts without write access, or take none from them. Wait until one of yours is decided, "
    "or ask a maintainer for write access or a place on the cap's bypass list."
)


class GitHub(Forge):
    def __init__(self, address: Address, token: str | None, cache: Path | None) -> None:
        version = CLOUD_API_VERSION if address.is_github_cloud else SERVER_API_VERSION
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": version}
        gap = 1 if address.is_github_cloud else 0  # between writes, as its secondary limits ask
        api = Api(address.github_api, token, headers, {"per_page": 100}, _RIGHTS, cache, gap)
        super().__init__(address, api)

    def find_pull(self, base: str, branch: str) -> PullRequest | None:
        owners = [self._address.owner, self.login if self._api.token else ""]
        for owner in dict.fromkeys(filter(None, owners)):
            head = f"{owner}:{branch}"
            listed = self._api.pages(self._pulls, state="all", base=base, head=head)
            # A `head` that GitHub cannot resolve may be ignored, so the answer is checked.
            same = (pull for pull in map(self._to_pull, listed) if pull.branch == branch)
            if pulls := [pull for pull in same if not pull.from_fork or pull.author == owner]:
                return max(pulls, key=lambda pull: (pull.state == "open", pull.number))
        return None

    def _create_pull(self, fields: dict[str, str]) -> Any:
        try:
            return super()._create_pull(fields)
        except RejectedError as error:
            is_capped = error.status == 404 or "correct permissions" in error.reason
            if is_capped and ":" in fields["head"]:  # only a fork's branch has an owner before it
                raise RefusedError(f"{_CAPPED} It answered: {error.reason}.") from None
            raise

    def _restrict(self, base: str, accounts: list[Any]) -> list[str]:
        people = [{"actor_type": "User", "actor_id": account["id"]} for account in accounts]
        try:
            self._save_ruleset(base, people)
        except RejectedError as error:
            if _needs_paid_plan(error):
                raise RefusedError(f"Nothing was changed. {NO_PROTECTION}") from None
            if error.status != 422:
                raise
            self._save_ruleset(base, [ADMINISTRATOR_ROLE])
            return [
                f"This GitHub cannot exempt single accounts from a rule ({error.reason}), so "
                "the repository's administrators can merge instead. Make each maintainer one."
            ]
        return []

    def _save_ruleset(self, base: str, exempt: list[Any]) -> None:
        # A ruleset, because classic protection restricts people only in an organisation.
        path, name = f"{self._repo}/rulesets", f"lessons: only maintainers change {base}"
        ruleset = {
            "name": name,
            "target": "branch",
            "enforcement": "active",
            "bypass_actors": [{**actor, "bypass_mode": "always"} for actor in exempt],
            "conditions": {"ref_name": {"include": [f"refs/heads/{base}"], "exclude": []}},
            "rules": [{"type": "update"}, {"type": "deletion"}, {"type": "non_fast_forward"}],
        }

        def update() -> Any:
            listed = self._api.pages(path, includes_parents="false")
            id = next((each["id"] for each in listed if each["name"] == name), None)
            return None if id is None else self._api.set("PUT", f"{path}/{id}", ruleset)

        create_once(update, lambda: self._api.send("POST", path, ruleset))

    def _writers_access(self, base: str) -> Access:
        # Classic protection is hidden from all but administrators, so it counts as none.
        try:
            rules = list(self._api.pages(f"{self._repo}/rules/branches/{quote(base)}"))
        except RejectedError as error:
            if error.status not in (403, 404):  # a plan or a server without rulesets
                raise
            return Access(self.login, True, True, can_be_protected=not _needs_paid_plan(error))
        can_merge = all(
            self._api.get(f"{self._repo}/rulesets/{id}").get("current_user_can_bypass") != "never"
            for id in {rule["ruleset_id"] for rule in rules if rule["type"] == "update"}
        )
        return Access(self.login, True, can_merge)

    def _ready_fork(self) -> Any:
        # Asking again returns the fork that exists, whatever it is called now.
        fork = self._api.set("POST", f"{self._repo}/forks", {"default_branch_only": True})
        name = self._fork_name(fork)
        for pause in FORK_PAUSES:
            if self._api.find(f"repos/{name}/branches/{quote(fork['default_branch'])}"):
                return fork
            time.sleep(pause)
        raise OfflineError(f"GitHub is still making the fork {name}. Try again in a few minutes.")

    @cached_property
    def _merge_method(self) -> str:
        settings = self._api.get(self._repo)
        allowed = (name for name, key in MERGE_METHODS.items() if settings.get(f"allow_{key}"))
        return next(allowed, "squash")

    def _try_merge(self, number: int, commit: str, title: str, message: str) -> LessonsError | None:
        path = f"{self._pulls}/{number}"
        wording = {"commit_title": title, "commit_message": message}
        fields = {"merge_method": self._merge_method, "sha": commit, **wording}
        try:
            self._api.send("PUT", f"{path}/merge", fields)
        except RejectedError as error:
            if error.status != 405:
                raise
            if "merge queue" in error.reason:
                # A queue merges later or not at all, so nothing could be called published.
                raise RefusedError(
                    f"Nothing was merged: the branch takes changes only through a merge queue. "
                    f"Open pull request {number} and add it to the queue, or turn the queue off."
                ) from None
            mergeable = self._api.get(path)["mergeable"]
            if mergeable is False:
                raise ConflictError(
                    f"Pull request {number} conflicts with a newer change. "
                    "Have its author propose it again."
                ) from None
            if mergeable is not None and "try the merge again" not in error.reason:
                raise
            return OfflineError(f"GitHub is still checking pull request {number}. Try again soon.")
        return None


def _needs_paid_plan(error: RejectedError) -> bool:
    return error.status == 403 and error.reason.startswith("Upgrade to GitHub")
