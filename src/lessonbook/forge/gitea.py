"""Gitea."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lessonbook.errors import ConflictError, LessonsError
from lessonbook.forge.address import Address
from lessonbook.forge.api import Api, RejectedError, TransientError, create_once, ignoring
from lessonbook.forge.common import LABEL_COLOUR, Forge, login_of
from lessonbook.forge.model import Access, PullRequest

_RIGHTS = "Give the token's account this right, and the token the scopes repository, issue, user."


class Gitea(Forge):
    approval_event = "APPROVED"
    branch_deletion_path = "branches"
    author_parameter = "created_by"
    branch_field = "label"  # `ref` becomes refs/pull/N/head when the branch is deleted
    only_issues: Mapping[str, str] = {"type": "issues"}

    def __init__(self, address: Address, token: str | None, cache: Path | None) -> None:
        headers = {"Accept": "application/json"}
        api = Api(address.gitea_api, token, headers, {"limit": 50}, _RIGHTS, cache)
        super().__init__(address, api)

    def open_pulls(self, base: str) -> list[PullRequest]:
        with ignoring(404):
            return super().open_pulls(base)
        # Until it has noticed the first push, Gitea has no pull requests to list.
        return [] if self._api.get(self._repo)["empty"] else super().open_pulls(base)

    def find_pull(self, base: str, branch: str) -> PullRequest | None:
        path = f"{self._pulls}/{quote(base, safe='')}"
        found = self._api.find(f"{path}/{quote(branch)}")
        if found is None and self._api.token and (fork := self._find_fork()):
            found = self._api.find(f"{path}/{self._fork_name(fork)}:{quote(branch)}")
        first = self._to_pull(found) if found else None
        if not first or first.state != "closed":
            return first
        # Gitea answers with the oldest, though someone may have opened another since.
        for pull in self.open_pulls(base):
            is_same_place = pull.from_fork == first.from_fork and pull.branch == branch
            if is_same_place and (not pull.from_fork or pull.author == first.author):
                return pull
        return first

    def ensure_label(self, name: str) -> None:
        self._label_references(name)

    def _restrict(self, base: str, accounts: list[Any]) -> list[str]:
        logins = [login_of(account) for account in accounts]
        rule = {
            "enable_push": True,
            "enable_push_whitelist": True,
            "push_whitelist_usernames": logins,
            "push_whitelist_teams": [],
            "push_whitelist_deploy_keys": False,
            "enable_force_push": False,
            "unprotected_file_patterns": "",
            "enable_merge_whitelist": True,
            "merge_whitelist_usernames": logins,
            "merge_whitelist_teams": [],
        }
        rules = f"{self._repo}/branch_protections"
        path = f"{rules}/{quote(base, safe='')}"
        saved = create_once(
            lambda: self._api.find(path) and self._api.set("PATCH", path, rule),
            lambda: self._api.send("POST", rules, {"rule_name": base, **rule}),
        )
        if saved["required_approvals"] or saved["block_on_official_review_requests"]:
            return [
                f"The rule for {base} also requires approvals, so maintainers cannot merge their "
                "own pull requests. Turn that off in the repository's branch settings."
            ]
        return []

    def _administrators(self) -> Iterator[str]:
        # Those who can be assigned include the owner and the members of teams.
        for login in map(login_of, self._api.pages(f"{self._repo}/assignees")):
            if self._permission(login).get("permission") in ("admin", "owner"):
                yield login

    def _writers_access(self, base: str) -> Access:
        branch = self._api.find(f"{self._repo}/branches/{quote(base)}")
        return Access(self.login, True, branch is None or bool(branch["user_can_merge"]))

    def _find_fork(self) -> Any:
        forks = self._api.pages(f"{self._repo}/forks")
        return next((fork for fork in forks if login_of(fork["owner"]) == self.login), None)

    def _ready_fork(self) -> Any:
        def create() -> Any:
            owner, name = self._address.owner, self._address.name
            taken = self._api.find(f"repos/{self.login}/{name}")
            fields = {"name": f"{owner}-{name}" if taken else name}
            return self._api.send("POST", f"{self._repo}/forks", fields)

        return create_once(self._find_fork, create)

    def _create_pull(self, fields: dict[str, str]) -> Any:
        if self._api.get(self._repo)["empty"]:
            raise TransientError("Gitea has not noticed the first push yet. Try again shortly.")
        return super()._create_pull(fields)

    def _try_merge(self, number: int, commit: str, title: str, message: str) -> LessonsError | None:
        wording = {"MergeTitleField": title, "MergeMessageField": message}
        fields = {"Do": "squash", "head_commit_id": commit, **wording}
        try:
            self._api.send("POST", f"{self._pulls}/{number}/merge", fields)
        except RejectedError as error:
            if error.status != 405 or "try again later" not in error.reason:
                raise
            # Gitea gives the same answer for a conflict as for a check that is still running.
            return ConflictError(
                f"Pull request {number} conflicts with a newer change. Have its author propose it "
                "again. If Gitea shows no conflict, it was still checking: try again."
            )
        return None

    def _label_references(self, label: str) -> list[int]:
        path = f"{self._repo}/labels"

        def oldest() -> list[int]:
            return sorted(each["id"] for each in self._api.pages(path) if each["name"] == label)[:1]

        if ids := oldest():
            return ids
        with suppress(RejectedError):  # a reader may file an issue, but not label it
            made = self._api.send("POST", path, {"name": label, "color": f"#{LABEL_COLOUR}"})["id"]
            if (ids := oldest()) != [made]:  # Gitea lets two nodes make the same label
                self._api.set("DELETE", f"{path}/{made}")
        return ids

    def _closer(self, issue: Any) -> str:
        # Asked for no page, Gitea sends the whole timeline.
        events = self._api.get(f"{self._issues}/{issue['number']}/timeline") or ()
        closers = [login_of(event["user"]) for event in events if event["type"] == "close"]
        return closers[-1] if closers else ""
