"""A repository on the GitHub stand-in: a bare Git repository, and its issues in memory."""

import os
import subprocess
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from tests.forge.gitea_server import ACCOUNTS

GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
PRE_RECEIVE = """#!/bin/sh
while read -r _ new ref; do
  if [ "$NO_WORKFLOW_SCOPE" ]; then
    for file in $(git log --format= --name-only "$new" --not --all -- .github/workflows); do
      echo "refusing to allow a Personal Access Token to create or update workflow" \\
        "\\`$file\\` without \\`workflow\\` scope" >&2
      exit 1
    done
  fi
  case "$ref" in refs/pull/*) echo "deny updating a hidden ref" >&2; exit 1 ;; esac
  case " $LOCKED_REFS " in
    *" $ref "*) echo "error: GH013: Repository rule violations found for $ref." >&2; exit 1 ;;
  esac
done
"""
APP = "fleet[bot]"  # whoever holds an installation's token, as a workflow does
_ids = count(1)


class Refusal(Exception):
    def __init__(self, status, message, detail=None, headers=None):
        self.status, self.headers = status, headers or {}
        self.facts = {"message": message}
        if detail:
            self.facts["errors"] = [{"code": "custom", "message": detail}]


def now():
    return datetime.fromtimestamp(time.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    if not login:
        return None
    kind = "Bot" if login == APP else "User"
    return {"login": login, "id": (*ACCOUNTS, APP).index(login) + 1, "type": kind}


@dataclass
class Thread:
    """An issue, or with `head` a pull request."""

    number: int
    author: str
    title: str
    body: str | None
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    remarks: dict = field(default_factory=dict)  # beside the lines, by a review's id
    created_at: str = field(default_factory=now)
    updated_at: str = field(default_factory=now)
    closed_by: str | None = None
    closed_at: str | None = None
    merged_at: str | None = None
    head: "Repository | None" = None
    branch: str = ""
    base: str = ""
    commit: str = ""
    deleted: bool = False
    moved_to: str = ""  # the API's path of an issue that was transferred

    @property
    def state(self):
        return "closed" if self.closed_at else "open"

    def close(self, login):
        self.closed_by, self.closed_at = login, now()


@dataclass(eq=False)
class Repository:
    owner: str
    name: str
    folder: Path
    rights: dict
    parent: "Repository | None" = None
    threads: list = field(default_factory=list)
    rulesets: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    merge_methods: tuple = ("squash", "merge", "rebase")
    has_merge_queue: bool = False
    is_private_on_free_plan: bool = False
    pushed_at: str = "2020-01-01T00:00:00Z"
    id: int = field(default_factory=lambda: next(_ids))

    def create(self):
        self.folder.mkdir(parents=True)
        self.git("init", "--bare", "--template=", "--initial-branch=main")
        hook = self.folder / "hooks/pre-receive"
        hook.parent.mkdir()
        hook.write_text(PRE_RECEIVE)
        hook.chmod(0o755)
        if self.parent and self.parent.tip("main"):
            self.git("fetch", self.parent.folder, "main:main")
        return self

    def git(self, *arguments, check=True):
        command = ["git", "-C", self.folder, *arguments]
        done = subprocess.run(
            command, env=GIT_ENVIRONMENT, capture_output=True, text=True, check=check
        )
        return None if done.returncode else done.stdout.strip()

    def tip(self, branch):
        return self.git("rev-parse", "--verify", "-q", f"refs/heads/{branch}", check=False)

    def can_push(self, login):
        return self.rights.get(login) in ("write", "admin")

    def exempt(self, login, ruleset):
        return any(
            actor["actor_id"] == user(login)["id"]
            if actor["actor_type"] == "User"
            else actor["actor_id"] == 5 and self.rights.get(login) == "admin"
            for actor in ruleset["bypass_actors"]
        )

    def locked_refs(self, login):
        return [
            ref
            for ruleset in self.rulesets
            if ruleset["enforcement"] == "active"
            and {"type": "update"} in ruleset["rules"]
            and not self.exempt(login, ruleset)
            for ref in ruleset["conditions"]["ref_name"]["include"]
        ]

    def thread(self, number, pull=False):
        if not 0 < number <= len(self.threads) or (pull and not self.threads[number - 1].head):
            raise Refusal(404, "Not Found")
        thread = self.threads[number - 1]
        if thread.deleted:
            raise Refusal(410, "This issue was deleted")
        if thread.moved_to:
            raise Refusal(301, "Moved Permanently", headers={"Location": thread.moved_to})
        return thread

    def follow_branches(self, pushed_to, login):
        """Move open pull requests to their branch's tip, or close them if it is gone."""
        listed = pushed_to.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)")
        tips = dict(line.split() for line in listed.splitlines())
        for pull in self.threads:
            if pull.head is not pushed_to or pull.closed_at:
                continue
            if pull.branch not in tips:
                pull.close(login)
            elif tips[pull.branch] != pull.commit:
                pull.commit, pull.updated_at = tips[pull.branch], now()
                spec = f"+refs/heads/{pull.branch}:refs/pull/{pull.number}/head"
                self.git("fetch", pushed_to.folder, spec)

    def merged_tree(self, pull):
        """None for a conflict."""
        return self.git("merge-tree", "--write-tree", pull.base, pull.commit, check=False)

    def merge(self, pull, method, message, login):
        identity = ["-c", f"user.name={pull.author}", "-c", f"user.email={pull.author}@example.com"]
        tree, parent = self.merged_tree(pull), self.tip(pull.base)
        parents = ["-p", parent, *(["-p", pull.commit] if method == "merge" else [])]
        if method == "rebase":
            message = self.git("log", "-1", "--format=%B", pull.commit)
        commit = self.git(*identity, "commit-tree", tree, *parents, "-m", message)
        self.git("update-ref", f"refs/heads/{pull.base}", commit, parent)
        pull.close(login)
        pull.merged_at = pull.closed_at
        return commit
