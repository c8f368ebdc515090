"""What a forge tells of its pull requests, issues and accounts."""

import re
from typing import Literal, NamedTuple

NO_PROTECTION = (
    "GitHub protects no branch of a private repository on a free plan, so whoever can push can "
    "publish without review. Make the repository public, move to a paid plan, or keep it in an "
    "organisation and give agents only read access, so that they propose from forks."
)


class PullRequest(NamedTuple):
    number: int
    title: str
    body: str
    author: str
    url: str
    branch: str
    commit: str
    state: Literal["open", "merged", "closed"]
    from_fork: bool
    created: str
    updated: str  # a review or a comment moves it too


class RequestedChanges(NamedTuple):
    login: str
    text: str
    commit: str  # the one that was reviewed
    at: str


class Issue(NamedTuple):
    number: int
    title: str
    body: str
    author: str
    url: str
    open: bool
    created: str


class Access(NamedTuple):
    login: str  # empty for an app, whose token belongs to no account
    can_push: bool
    can_merge: bool
    can_be_protected: bool = True  # whether the repository's plan allows it


def for_workflows(refusal: str, *, fork: bool = False) -> str:
    """The next step if GitHub refused a push for the workflow files in it, or else nothing."""
    if not re.search("refusing to allow .* workflow", refusal):
        return ""
    right = "the scope `workflow`, or write access to Workflows"
    if fork:
        return f'Press "Sync fork" on your fork\'s page, or give the token {right}.'
    return f"Give the token {right}."
