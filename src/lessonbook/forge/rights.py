"""What to do about a right that a token or a plan lacks, in each forge's own terms."""

import re
from collections.abc import Mapping

NO_PROTECTION = (
    "GitHub protects no branch of a private repository on a free plan, so whoever can push can "
    "publish without review. Make the repository public, move to a paid plan, or keep it in an "
    "organisation and give agents only read access, so that they propose from forks."
)
_ABOUT_WORKFLOWS = re.compile("refusing to allow .* workflow")


def on_gitea(headers: Mapping[str, str]) -> str:
    return "Give the token's account this right, and the token the scopes repository, issue, user."


def on_github(headers: Mapping[str, str]) -> str:
    named = headers.get("x-accepted-github-permissions", "")
    if re.fullmatch(r"[\w=,; ]{1,200}", named):
        return f"Give the token the permission {named}."
    return (
        "Give the token's account this right. A classic token needs the scope `repo`; any other "
        "needs write access to Contents, Pull requests and Issues."
    )


def for_workflows(refusal: str, *, fork: bool = False) -> str:
    """The next step if GitHub refused a push for the workflow files in it, or else nothing."""
    if not _ABOUT_WORKFLOWS.search(refusal):
        return ""
    right = "the scope `workflow`, or write access to Workflows"
    if fork:
        return f'Press "Sync fork" on your fork\'s page, or give the token {right}.'
    return f"Give the token {right}."
