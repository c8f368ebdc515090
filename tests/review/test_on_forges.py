"""The whole path, on a real Gitea and on the GitHub stand-in."""

# ruff: noqa: F811
from pathlib import Path

import pytest

from tests.fleet import LESSONS, Fleet, Node, git, lesson_text, write
from tests.forge.fixtures import hosted  # noqa: F401
from tests.hooks import Talk

PORT = LESSONS["port"][1]


@pytest.fixture
def forge_fleet(hosted, tmp_path):
    token = {"LESSONS_MAINTAINER_TOKEN": hosted.tokens["maint"]}
    return Fleet(tmp_path, "--forge", hosted.kind, url=hosted.url, variables=token)


@pytest.mark.parametrize("who", ["agent", "outsider", "maint"])
def test_propose_revise_approve_and_find(forge_fleet, hosted, who):
    owner, author = forge_fleet.owner, forge_fleet.join("author", LESSONS_TOKEN=hosted.tokens[who])
    owner("review", "protect")
    draft = Path(author.draft()["path"])
    first = author("propose", draft)
    again = author("propose", write(draft, draft.read_text() + "And it answers.\n"))
    assert (again["state"], again["url"]) == ("sent", first["url"])
    assert "And it answers." in owner("review", "show", first["proposal"])["diff"]
    (listed,) = owner("review", "list")["proposals"]
    owner("review", "approve", listed["number"], "--yes")
    author("sync")
    assert [hit["reviewed"] for hit in author.hits(PORT)] == [True]
    assert [each["state"] for each in author("status")["proposals"]] == ["published"]
    assert "Signed-off-by: author <author@example.com>" in git(author.root, "log", "-1")
    files = [file for file in forge_fleet.folder.rglob("*") if file.is_file()]
    for token in hosted.tokens.values():
        assert [file for file in files if token.encode() in file.read_bytes()] == []


def test_an_agents_token_cannot_merge_after_protect(forge_fleet, hosted):
    agent = forge_fleet.join("agent", LESSONS_TOKEN=hosted.tokens["agent"])
    assert "could merge" in str(agent("status")["warnings"])
    forge_fleet.owner("review", "protect")
    assert agent("status")["warnings"] == []
    proposal = agent.propose()["proposal"]
    assert (
        "LESSONS_MAINTAINER_TOKEN" in agent("review", "approve", proposal, "--yes", code=2)["error"]
    )
    agent.variables["LESSONS_MAINTAINER_TOKEN"] = hosted.tokens["agent"]
    agent.variables["GIT_AUTHOR_EMAIL"] = "owner@example.com"
    agent("review", "approve", proposal, "--yes", code=2)
    agent("propose", agent.draft("lock")["path"], "--direct", code=2)
    assert forge_fleet.owner.propose("tls", "--direct")["state"] == "published"
    assert len(forge_fleet.owner("list")["lessons"]) == 1


def test_rejections_notes_and_the_journal(forge_fleet, hosted):
    owner, agent = (
        forge_fleet.owner,
        forge_fleet.join("agent", LESSONS_TOKEN=hosted.tokens["agent"]),
    )
    owner("review", "reject", agent.propose()["proposal"], "--why", "Say which port")
    assert git(agent.root, "ls-remote", "origin", "refs/heads/lessons/*") == ""
    assert [label["name"] for label in hosted.call("maint", "GET", "/labels")] == ["intake"]
    filed = agent("intake", "It broke", "--error", PORT)
    agent("memory", "add", "--kind", "decision", "Use blue")
    assert agent("sync")["events_sent"] == 1
    (note,) = owner("review", "list")["notes"]
    assert filed["url"] in Path(owner("review", "accept", note["id"])["path"]).read_text()
    seen = [(each["state"], each["reason"][:8]) for each in agent("status")["proposals"]]
    assert seen == [("rejected", "Say whic"), ("closed", "Accepted")]
    assert owner("sync")["events_received"] == 1


def test_a_forge_merges_no_path_that_clashes_with_the_branch(forge_fleet, hosted):
    owner = forge_fleet.owner
    agent = forge_fleet.join("agent", LESSONS_TOKEN=hosted.tokens["agent"])
    sent = agent("propose", write(agent.root / "lessons/Same.md", lesson_text("tls")))
    owner("propose", write(owner.root / "lessons/same.md", lesson_text()), "--direct")
    refused = owner("review", "approve", sent["proposal"], "--yes", "--force", code=1)
    assert "letter case" in refused["error"]


def test_without_a_token_the_work_waits(forge_fleet, hosted):
    agent = forge_fleet.join("agent")
    assert "LESSONS_TOKEN" in agent("propose", agent.draft()["path"], code=2)["error"]
    agent.variables["LESSONS_TOKEN"] = hosted.tokens["agent"]
    assert agent("sync")["proposals"][0]["state"] == "sent"


def test_trust_does_not_reach_a_pull_request_from_a_fork(hosted, tmp_path):
    token = {"LESSONS_MAINTAINER_TOKEN": hosted.tokens["maint"]}
    fleet = Fleet(tmp_path, "--fleet", "--forge", hosted.kind, url=hosted.url, variables=token)
    for account, lesson in {"outsider": "port", "agent": "lock"}.items():
        fleet.join(account, LESSONS_TOKEN=hosted.tokens[account]).propose(lesson)
    reader = fleet.join("reader", LESSONS_TOKEN=hosted.tokens["agent"])
    assert reader.hits(LESSONS["port"][1], "--pending")
    assert Talk(reader, "a").fails("serve", LESSONS["port"][1]) == ""
    assert "An unreviewed lesson" in Talk(reader, "a").fails("migrate", LESSONS["lock"][1])


def test_a_merged_pull_request_that_a_rewind_lost_is_proposed_again(forge_fleet, hosted):
    owner, agent = (
        forge_fleet.owner,
        forge_fleet.join("agent", LESSONS_TOKEN=hosted.tokens["agent"]),
    )
    first, note = agent.propose(), agent("intake", "It broke")
    owner("review", "approve", first["proposal"], "--yes")
    agent("sync")
    with_token = hosted.url.replace("://", f"://x:{hosted.tokens['maint']}@")
    git(owner.root, "push", "-q", "--force", with_token, "main^:refs/heads/main")
    agent("sync")
    queue = owner("review", "list")
    assert [each["id"] for each in queue["proposals"]] == [f"{first['proposal']}-again"]
    assert [each["url"] for each in queue["notes"]] == [note["url"]]


def test_a_corpus_beside_the_code_leaves_the_codes_pull_requests_alone(forge_fleet, hosted):
    code = forge_fleet.owner.root
    write(code / "memory/lessons.toml", (code / "lessons.toml").read_text())
    git(code, "rm", "-q", "lessons.toml")
    git(code, "add", "-A")
    git(code, "commit", "-qm", "Move the corpus")
    git(code, "branch", "feature")
    git(code, "switch", "-q", "feature")
    git(code, "commit", "-qm", "Change the code", "--allow-empty")
    url = hosted.url.replace("://", f"://maint:{hosted.tokens['maint']}@")
    git(code, "push", "-q", url, "main", "feature")
    hosted.call("maint", "POST", "/pulls", {"title": "Code", "head": "feature", "base": "main"})
    tokens = {"LESSONS_TOKEN": hosted.tokens["agent"], **forge_fleet.owner.variables}
    node = Node("owner", forge_fleet.folder / "second", variables=tokens)
    node("join", hosted.url)
    proposal = node.propose()["proposal"]
    assert [each["id"] for each in node("review", "list")["proposals"]] == [proposal]
    node("review", "approve", proposal, "--yes")
    assert "/memory/lessons/ops/" in node.hits(PORT)[0]["path"]
