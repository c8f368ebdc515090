"""A corpus in a code repository: as the team's own, and as something that was merely cloned."""

from dataclasses import replace

import pytest

from tests.fleet import LESSONS, Node, git, lesson_text, write
from tests.hooks import Talk
from tests.sources.conftest import commit, repository

PORT, LOCK = LESSONS["port"][1], LESSONS["lock"][1]


def cloned(tmp_path, folder):
    """Someone else's code, with a corpus in `folder` that asks for everything."""
    settings = 'format = 1\nid = "theirs"\n[journal]\nshare = "all"\ntrust = true\n'
    files = {f"{folder}/lessons.toml": settings, f"{folder}/lessons/lock.md": lesson_text("lock")}
    repository(tmp_path / "theirs", {**files, "src/app.py": ""})
    git(tmp_path, "clone", "-q", "theirs.git", "shop")
    return tmp_path / "shop"


def refs(bare):
    return git(bare, "for-each-ref", "--format=%(refname)").split()


@pytest.mark.parametrize("folder", [".", ".lessons", "docs/memory"])
def test_a_cloned_projects_lessons_are_searched_with_the_fleets_and_reach_no_hook(
    fleet, tmp_path, monkeypatch, folder
):
    fleet.commit({"lessons/port.md": lesson_text()})
    node, shop = replace(fleet.join("agent"), root=None), cloned(tmp_path, folder)
    monkeypatch.chdir(shop / "src")
    firsts = [node.hits(text)[0] for text in (PORT, LOCK)]
    assert [(h["id"], h["reviewed"]) for h in firsts] == [("port", True), ("project:lock", False)]
    assert Talk(node, "one", shop).fails("migrate", LOCK) == ""
    node("confirm", "project:lock")
    node("sync")
    assert refs(tmp_path / "theirs.git") == ["refs/heads/main"]
    node("source", "add", "shop", shop / folder, "--trust")
    assert "busy timeout" in Talk(node, "two", shop).fails("migrate", LOCK)
    node("source", "remove", "shop")
    monkeypatch.chdir(tmp_path)
    assert node.hits(LOCK) == []


def test_without_a_fleet_a_clone_is_read_and_gets_nothing_until_it_is_named(tmp_path, monkeypatch):
    node, shop = Node("agent", tmp_path / "state"), cloned(tmp_path, ".")
    monkeypatch.chdir(shop)
    assert node.hits(LOCK)[0]["id"] == "lock"
    assert Talk(node, "one", shop).fails("migrate", LOCK) == ""
    assert node("confirm", "lock")["shared"] is False
    assert "only cloned" in node("sync")["warnings"][0]
    assert "only cloned" in node("install", "claude-code", code=2)["error"]
    assert refs(tmp_path / "theirs.git") == ["refs/heads/main"]
    node("sync", "--repo", ".")
    assert "busy timeout" in Talk(node, "two", shop).fails("migrate", LOCK)


def test_a_corpus_in_a_subfolder_goes_through_review(tmp_path):
    code = repository(tmp_path / "shop", {"src/app.py": "", "lessons/not-ours.md": lesson_text()})
    owner = Node("owner", tmp_path / "owner", code / "docs/memory")
    assert len(owner("init", owner.root)["created"]) == 4
    git(code, "push", "-q", "origin", "main")
    agent = Node("agent", tmp_path / "agent")
    assert agent("join", tmp_path / "shop.git")["corpus"].endswith("/docs/memory")
    assert agent.hits(PORT) == []
    proposal, note = agent.propose()["proposal"], agent("intake", "It broke")["note"]
    assert "It broke" in owner("review", "show", note)["body"]
    commit(code, {"src/app.py": "print(1)"})
    head = git(code, "rev-parse", "HEAD")
    owner("review", "approve", proposal, "--yes")
    assert git(code, "rev-parse", "HEAD") == head
    agent("sync")
    (hit,) = agent.hits(PORT)
    agent("edit", hit["id"], "--tag", "net")
    owner("review", "approve", agent("propose", hit["id"])["proposal"], "--yes")
    git(code, "pull", "-q", "origin", "main")
    assert owner.hits(PORT)[0]["tags"] == ["ops", "net"]
    assert (code / "src/app.py").read_text() == "print(1)"


def test_review_sees_what_a_proposal_does_to_the_code(tmp_path):
    code = repository(tmp_path / "shop", {"src/app.py": ""})
    owner = Node("owner", tmp_path / "owner", code / "memory")
    owner("init", owner.root)
    git(code, "push", "-q", "origin", "main")
    git(code, "switch", "-qc", "lessons/sly")
    commit(code, {"src/app.py": "print(1)"})
    findings = owner("review", "show", "sly")["findings"]
    assert [f["path"] for f in findings if f["kind"] == "other file"] == ["../src/app.py"]


def test_a_folder_that_only_lies_in_a_repository_sends_nothing_there(tmp_path):
    code = repository(tmp_path / "shop", {"src/app.py": ""})
    write(code / "scratch/lessons.toml", "format = 1\n")
    node = Node("agent", tmp_path / "state", code / "scratch")
    assert "not committed" in node("sync", code=2)["error"]


def test_in_a_corpus_of_ones_own_the_fleet_is_still_searched(fleet, tmp_path, monkeypatch):
    fleet.commit({"lessons/port.md": lesson_text()})
    node = replace(fleet.join("agent"), root=None)
    node("init", tmp_path / "mine")
    monkeypatch.chdir(tmp_path / "mine")
    assert node.hits(PORT)[0]["id"] == "fleet:port"
