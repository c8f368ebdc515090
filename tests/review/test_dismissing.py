"""A dismissal on a protected branch, on a real Gitea and on the GitHub stand-in."""

# ruff: noqa: F811
import pytest

from lessonbook.actions.flags import dismiss
from lessonbook.errors import LessonsError
from tests.forge.fixtures import hosted  # noqa: F401
from tests.journal.test_flags import ERROR, call
from tests.review.test_on_forges import forge_fleet  # noqa: F401


def test_only_a_maintainers_token_dismisses(forge_fleet, hosted):
    owner, id = forge_fleet.owner, forge_fleet.publish()
    owner("review", "protect")
    agent = forge_fleet.join("agent", LESSONS_TOKEN=hosted.tokens["agent"])
    agent("flag", id, "--reason", "wrong")
    agent("sync")
    owner("sync")
    agent.variables["LESSONS_MAINTAINER_TOKEN"] = hosted.tokens["agent"]
    with pytest.raises(LessonsError, match="Only a maintainer"):
        call(agent, dismiss, id, "It is fine.", "agent")
    assert call(owner, dismiss, id, "It is right.", "owner").state == "published"
    agent("sync")
    assert agent.hits(ERROR)[0]["flags"] == {}
