"""The first release and this one, on one remote."""

import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from lessonbook.journal.events import SearchEvent
from lessonbook.journal.stored import days_ago
from tests.fleet import LESSONS, Fleet, Node, Result, git
from tests.journal.test_folded_views import corpus_of
from tests.journal.test_folding import KEPT, journal_refs

FIRST_RELEASE = "a59cc21"
REPOSITORY = Path(__file__).parents[2]
# Its command line, with a clock for the journal that can be set back.
PROGRAM = """
import os, runpy
from lessonbook.journal import store
if at := os.environ.get("RECORDED_AT"):
    store.timestamp = lambda moment=None: at
runpy.run_module("lessonbook", run_name="__main__")
"""


@pytest.fixture(scope="module")
def released_source(tmp_path_factory):
    command = ["git", "-C", REPOSITORY, "archive", FIRST_RELEASE, "src", "lessons", "lessons.toml"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout's history lacks the first release, {FIRST_RELEASE}.")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return folder / "src"


@dataclass
class ReleasedNode(Node):
    def run(self, *args, stdin=b""):
        command = [sys.executable, "-c", PROGRAM, *map(str, args)]
        environment = os.environ | self.environment
        done = subprocess.run(command, env=environment, input=stdin, capture_output=True)
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path, "--fleet")


@pytest.fixture
def join_released(fleet, released_source):
    def join(name, **variables):
        variables["PYTHONPATH"] = str(released_source)
        node = ReleasedNode(name, fleet.folder / f"{name}-home", fleet.folder / name, variables)
        assert node("join", fleet.url, node.root)["warnings"] == []
        return node

    return join


def test_each_approves_the_others_proposal(fleet, join_released):
    old = join_released("old", GIT_AUTHOR_EMAIL="owner@example.com")
    assert "keep-days" not in old.run("curate", "--help").out  # it really is the first release
    new = fleet.join("new")
    fleet.owner("review", "approve", old.propose("port")["proposal"], "--yes")
    proposal = new.propose("lock")["proposal"]
    old("review", "show", proposal)
    old("review", "approve", proposal, "--yes")
    for node in (old, new):
        assert node("sync")["warnings"] == []
        assert len(node("list")["lessons"]) == 2
        assert [each["state"] for each in node("status")["proposals"]] == ["published"]


def in_force(node):
    (hit,) = [each for each in node.hits(LESSONS["port"][1]) if each["reviewed"]]
    return {
        "confirmations": hit["confirmations"],
        "handoffs": [each["text"] for each in node("memory", "list")["memories"]],
        "claims": [each["value"] for each in node("claim", "list", "--agent", "old")["claims"]],
        "warned": "Unseal it" in json.dumps(node("preflight", "zorp map", code=1)),
    }


def searches(node):
    with corpus_of(node) as corpus:
        return sum(each.times for each in corpus.journal.events(SearchEvent, agent="old"))


def test_both_live_with_a_folded_journal(fleet, join_released):
    lesson = fleet.publish("port")
    old = join_released("old", RECORDED_AT=days_ago(30))
    old.hits(LESSONS["port"][1])
    old("confirm", lesson)
    old("memory", "add", "--kind", "handoff", "Finish the migration")
    old("claim", "set", "timeout", "30")
    old("mistake", "--command", "zorp map", "--error", "zorp: sealed", "--lesson", "Unseal it")
    old("sync")
    new, hub = fleet.join("new"), fleet.owner
    new("confirm", lesson)
    leak = new("memory", "add", "--kind", "decision", "swordfish")["id"]
    new("sync")
    (ref,) = [each for each in journal_refs(fleet) if "timeout" in git(fleet.remote, "show", each)]
    assert hub("curate")["folded"]["refs"] == 1
    hub("purge", leak)
    assert (ref in journal_refs(fleet), KEPT in journal_refs(fleet)) == (False, True)

    expected = {"confirmations": 2, "handoffs": ["Finish the migration"], "claims": ["30"]}
    assert in_force(join_released("late")) == expected | {"warned": True}

    # It sends everything again, once: the hub then leaves its ref, and still folds its events.
    assert old("sync")["events_sent"] == 6
    assert hub("curate")["folded"] is None
    old.hits("zeppelin deflated")
    report = old("sync")
    assert (report["events_sent"], report["warnings"]) == (1, [])
    folded = fleet.join("runner")("curate")["folded"]
    assert (folded["events"], folded["refs"]) == (1, 0)
    report = old("sync")
    assert (report["events_sent"], report["warnings"]) == (0, [])
    new("sync")
    assert searches(new) == searches(fleet.join("fresh")) == 2
    assert in_force(new) == expected | {"warned": True}

    # Upgraded, it has its ref folded like any other.
    upgraded = Node("old", old.home, old.root)
    upgraded("memory", "add", "--kind", "decision", "Upgraded")
    assert upgraded("sync")["events_sent"] == 1
    assert hub("curate")["folded"]["refs"] == 1
    assert (upgraded("sync")["events_sent"], searches(upgraded)) == (0, 2)
    assert ref not in journal_refs(fleet)
    assert old("sync")["warnings"] == []  # the first release still opens that node's journal
