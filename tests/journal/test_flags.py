"""Flags that wait for a maintainer, what an edit does to them, and their dismissal."""

import os
from unittest import mock

import pytest

from lessonbook.actions.flags import dismiss, open_flags
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, RefusedError
from tests.fleet import LESSONS

ERROR = LESSONS["port"][1]


def call(node, function, *args):
    with mock.patch.dict(os.environ, node.environment):
        return function(LocalCorpus(), *args)


def test_a_dismissal_reaches_every_node_and_a_later_flag_counts(fleet):
    id = fleet.publish()
    ada = fleet.join("ada")
    ada("flag", id, "--reason", "wrong", "--note", "It killed the database.")
    ada("--agent", "bob", "flag", id, "--reason", "stale")
    ada("sync")
    fleet.owner("sync")
    (flagged,) = call(fleet.owner, open_flags)
    assert (flagged.id, flagged.silenced) == (id, True)
    said = [(flag.agent, flag.reason, flag.note) for flag in flagged.flags]
    assert said == [("ada", "wrong", "It killed the database."), ("bob", "stale", "")]
    with pytest.raises(RefusedError, match="Only a maintainer"):
        call(ada, dismiss, id, "It is fine.", "ada")

    done = call(fleet.owner, dismiss, id, "That was another process.", "owner")
    assert (done.state, done.flags, done.warnings) == ("published", flagged.flags, ())
    assert call(fleet.owner, open_flags) == []
    with pytest.raises(LessonsError, match="no open flag"):
        call(fleet.owner, dismiss, id, "Again.", "owner")
    ada("sync")
    assert ada.hits(ERROR)[0]["flags"] == {}
    ada("flag", id, "--reason", "wrong")
    assert ada.hits(ERROR)[0]["flags"] == {"wrong": 1}
