"""A default branch that is renamed or rewound, and a remote that loses refs."""

import os
import shutil
import time

import pytest

from tests.faults.injected import copy_machine
from tests.fleet import LESSONS, git, lesson_text, write
from tests.review.test_proposing import approve, change

PORT = LESSONS["port"][1]


def said(reply):
    return " ".join(reply["warnings"])


@pytest.mark.parametrize("how", ["renamed", "HEAD left behind", "old one kept"])
def test_a_new_default_branch_is_followed(fleet, how):
    agent = fleet.join("agent")
    git(fleet.remote, "branch", "-c" if how == "old one kept" else "-m", "main", "trunk")
    head = "main" if how == "HEAD left behind" else "trunk"
    git(fleet.remote, "symbolic-ref", "HEAD", f"refs/heads/{head}")
    proposed = agent.propose()
    assert "now trunk" in said(proposed)
    approve(fleet, proposed)
    assert (
        git(fleet.remote, "branch", "--format=%(refname:short)", "--contains", "trunk") == "trunk"
    )
    assert agent("sync")["updated"]
    assert [node.hits(PORT)[0]["reviewed"] for node in (agent, fleet.owner)] == [True, True]


def test_a_deleted_default_branch_is_an_error_with_a_step_that_works(fleet):
    agent = fleet.join("agent")
    git(fleet.remote, "update-ref", "-d", "refs/heads/main")
    git(agent.root, *agent("sync", code=2)["error"].split("`")[1].split()[1:])
    assert agent("sync")["warnings"] == []


def test_a_rewind_is_named_and_a_retraction_stays_in_force(fleet):
    harmful, before = fleet.publish(), git(fleet.remote, "rev-parse", "main")
    lost = fleet.publish("lock")
    fleet.owner("retract", harmful, "--why", "It destroys data", "--direct")
    agent = fleet.join("agent")
    git(fleet.remote, "update-ref", "refs/heads/main", before)
    for reply in (agent("sync"), agent("status", "--offline")):
        assert f"Gone: {lost}" in said(reply)
        assert f"Brought back: {harmful}" in said(reply)
    shutil.rmtree(agent.root)
    assert fleet.join("agent").hits(PORT) == []
    assert agent("retract", harmful, "--why", "Again")["state"] == "sent"
    # The author's retraction is published at once, and its lesson goes to review.
    assert [each["state"] for each in fleet.owner("sync")["proposals"]] == ["sent"]
    assert "status: retracted" in git(fleet.remote, "show", f"main:lessons/{harmful}.md")
    assert "stays in force" not in said(agent("sync"))


def test_a_history_that_was_only_squashed_sends_nothing_again(fleet):
    agent = fleet.join("agent")
    approve(fleet, agent.propose())
    agent("sync")
    squashed = git(fleet.remote, "commit-tree", "-m", "All in one", "main^{tree}")
    git(fleet.remote, "update-ref", "refs/heads/main", squashed)
    assert "No file was lost" in said(agent("sync"))
    assert fleet.branches() == []


def test_an_open_proposal_does_not_bring_rewound_commits_back(fleet):
    fleet.publish("lock")
    agent = fleet.join("agent")
    (id,) = agent.propose()["records"]
    git(fleet.remote, "update-ref", "refs/heads/main", "main^")
    agent("sync")
    assert git(fleet.remote, "diff", "--name-only", "main", *fleet.branches()) == f"lessons/{id}.md"


def test_what_a_backup_lacks_is_sent_again_also_for_a_machine_that_is_gone(fleet, tmp_path):
    agent, gone = fleet.join("agent"), fleet.join("gone")
    shutil.copytree(fleet.remote, tmp_path / "backup")
    gone("memory", "add", "--kind", "summary", "of a container")
    gone("sync")
    agent.propose()
    agent("intake", "It broke")
    agent("sync")
    shutil.rmtree(fleet.remote)
    (tmp_path / "backup").rename(fleet.remote)
    assert [each["state"] for each in agent("status")["proposals"]] == ["queued"] * 2
    agent("sync")
    queue = fleet.owner("review", "list")
    assert (len(queue["proposals"]), len(queue["notes"])) == (1, 1)
    assert len(fleet.join("late")("memory", "list")["memories"]) == 1


@pytest.mark.parametrize("verdict", ["published", "rejected"])
def test_a_copy_of_a_machine_does_not_send_what_was_decided(fleet, verdict):
    agent = fleet.join("agent")
    fleet.go_offline()
    proposed = agent.propose()
    fleet.go_online()
    twin = copy_machine(agent, "twin")
    agent("sync")
    if verdict == "published":
        approve(fleet, proposed)
        edit = change(fleet.owner, proposed["records"][0], "It runs.", "Edited since.")
        fleet.owner("propose", edit, "--direct")
    else:
        fleet.owner("review", "reject", proposed["proposal"], "--why", "No")
    assert [each["state"] for each in twin("sync")["proposals"]] == [verdict]
    assert fleet.branches() == []


def test_a_sync_whose_journal_is_refused_is_not_finished(fleet):
    agent = fleet.join("agent")
    agent("mistake", "--command", "make all", "--error", "It broke", "--lesson", "Use ninja")
    hook = fleet.refuse_pushes()
    assert agent.run("sync").out.startswith("Fetched, but not finished.")
    assert "journal_refused" not in agent("sync")
    hook.unlink()
    assert agent.run("sync").out.startswith("Synced. Journal: 1 sent")


def test_a_clone_that_cannot_be_updated_is_a_failure_with_its_cause(fleet):
    agent = fleet.join("agent")
    fleet.commit({"lessons.toml": "format = 99\n"})
    reply = agent("sync", code=2)
    assert reply["error"].startswith("The clone was not updated.")
    assert "format 99" in reply["error"] and not reply["updated"]


def test_status_tells_no_sync_from_one_that_is_dated_in_the_future(fleet):
    assert "Last sync: never" in fleet.owner.run("status", "--offline").out
    agent = fleet.join("agent")
    (stamp,) = agent.home.glob("corpora/*/synced/*")
    os.utime(stamp, (time.time() + 86400,) * 2)
    assert "Last sync: not known" in agent.run("status", "--offline").out


def test_a_source_whose_folder_has_moved_keeps_its_last_copy(fleet, tmp_path):
    node, source = fleet.join("agent"), tmp_path / "handbook"
    write(source / "docs" / "lock.md", lesson_text("lock"))
    git(source, "init", "-q", "-b", "main")
    git(source, "add", "-A")
    git(source, "commit", "-qm", "Add a page")
    node("source", "add", "ops", source.as_uri(), "--path", "docs")
    git(source, "mv", "docs", "manual")
    git(source, "commit", "-qm", "Move it")
    for command in (["sync"], ["status"], ["source", "list"]):
        assert "no Markdown at docs" in " ".join(node(*command)["warnings"])
    assert node.hits(LESSONS["lock"][1])[0]["id"] == "ops:lock"


def test_a_proposal_is_built_again_also_after_a_rewind_that_its_node_has_missed(fleet):
    before = git(fleet.remote, "rev-parse", "main")
    fleet.commit({"lessons/ops/lost.md": lesson_text("tls")})
    ada = fleet.join("ada")
    branch = f"lessons/{ada.propose('lock')['proposal']}"
    git(fleet.remote, "update-ref", "refs/heads/main", before)
    for noted in ada.home.glob("corpora/*/branch.json"):
        noted.unlink()
    shutil.rmtree(ada.root)
    fleet.join("ada")("sync")
    assert git(fleet.remote, "rev-parse", f"{branch}^") == before
