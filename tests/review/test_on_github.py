"""What only GitHub does: its kinds of token, its plans and its settings. On the stand-in."""

# ruff: noqa: F811
import os
import subprocess
from pathlib import Path

import pytest

from lessonbook.forge import open_forge
from tests.fleet import LESSONS, Node, git, lesson_text, write
from tests.forge.fixtures import on_github  # noqa: F401
from tests.forge.github_server import github
from tests.forge.github_state import APP
from tests.forge.loopback import Reply, serve


def states(node):
    return [each["state"] for each in node("status", "--offline")["proposals"]]


def test_an_apps_token_proposes_and_files_a_note_once(on_github):
    app = on_github.join("app", LESSONS_TOKEN=on_github.server.app_token)
    proposed = app.propose()
    assert proposed["state"] == app("intake", "It broke")["state"] == "sent"
    on_github.owner("review", "approve", proposed["proposal"], "--yes")
    app("sync")
    assert states(app) == ["published", "sent"]

    forge = open_forge("github", on_github.url, on_github.server.app_token)
    stranger = open_forge("github", on_github.url, on_github.server.tokens["outsider"])
    theirs = stranger.ensure_issue("key", "Title", "Body", "")
    first, again = (forge.ensure_issue("key", "Title", "Body", "") for _ in range(2))
    assert first == again != theirs
    for _ in range(2):
        forge.close_issue(first.number, "Done")
    assert len(on_github.repo.thread(first.number).comments) == 1


def test_an_app_that_may_not_push_keeps_its_proposal(on_github):
    on_github.repo.rights[APP] = "read"
    app = on_github.join("app", LESSONS_TOKEN=on_github.server.app_token)
    assert "Contents" in app("propose", app.draft()["path"], code=2)["error"]
    on_github.repo.rights[APP] = "write"
    assert app("sync")["proposals"][0]["state"] == "sent"


def test_a_refusal_names_githubs_own_permission(on_github):
    on_github.server.withheld["issues.create"] = "issues=write"
    error = on_github.member("agent")("intake", "It broke", code=2)["error"]
    assert "issues=write" in error
    assert "repository, issue, user" not in error


def test_a_free_private_repository_is_told_its_choices(on_github):
    on_github.repo.is_private_on_free_plan = True
    said = [
        on_github.owner("review", "protect", code=2)["error"],
        *on_github.member("agent")("status")["warnings"],
        *on_github.owner("init", on_github.owner.root)["warnings"],
    ]
    assert len(said) == 3
    for each in said:
        assert "public" in each and "paid plan" in each and "read access" in each
        assert "scope" not in each and "lessons review protect" not in each
    assert "review protect" not in on_github.owner.run("init", on_github.owner.root).out
    assert on_github.member("outsider")("status")["warnings"] == []


@pytest.mark.parametrize("who", ["outsider", None])
def test_a_node_that_may_not_push_keeps_its_journal_and_syncs(on_github, who):
    id = on_github.publish()
    node = on_github.member(who) if who else on_github.join("reader")
    node("confirm", id)
    if who:
        on_github.propose_offline(node, "lock")
    (warning,) = node("sync")["warnings"]
    assert "journal stays on this node" in warning
    assert node("sync")["warnings"] == []
    assert "journal stays on this node" in node("status")["warnings"][0]
    assert states(node) == (["sent"] if who else [])

    node.variables["LESSONS_TOKEN"] = on_github.server.tokens["agent"]
    assert node("sync")["events_sent"] == 1
    assert node("status", "--offline")["warnings"] == []


def test_init_names_the_right_to_push_workflows(tmp_path):
    with github() as server:
        url, token = server.new_repository().url, server.tokens["maint"]
        owner = Node("owner", tmp_path / "home", variables={"LESSONS_MAINTAINER_TOKEN": token})
        server.without_workflow_scope.add("maint")
        error = owner("init", tmp_path / "corpus", "--remote", url, code=2)["error"]
        assert "Workflows" in error
        assert "git pull" not in error
        server.without_workflow_scope.clear()
        assert owner("init", tmp_path / "corpus", "--remote", url)["pushed"]


def test_a_fork_that_lacks_a_newer_workflow_still_proposes(on_github):
    on_github.server.without_workflow_scope.add("outsider")
    outsider = on_github.member("outsider")
    outsider.propose()
    on_github.commit({".github/workflows/new.yml": "on: push", "lessons/a.md": lesson_text("tls")})
    on_github.owner("review", "approve", outsider.propose("lock")["proposal"], "--yes")
    outsider("sync")
    assert outsider.hits(LESSONS["lock"][1])[0]["reviewed"]
    assert (outsider.root / ".github/workflows/new.yml").exists()

    # The fork does not have this lesson yet, so an edit must bring the workflow along.
    draft = Path(outsider("edit", "a")["path"])
    write(draft, draft.read_text() + "And it answers.\n")
    assert "Sync fork" in outsider("propose", draft, code=2)["error"]


def test_a_note_that_was_deleted_or_moved_blocks_nothing(on_github):
    agent = on_github.member("agent")
    for problem in ("It leaked", "It belongs elsewhere", "It broke"):
        agent("intake", problem)
    other = on_github.server.new_repository()
    moved = other.call("maint", "POST", "/issues", {"title": "It belongs elsewhere"})
    on_github.repo.threads[0].deleted = True
    on_github.repo.threads[1].moved_to = f"{other.api}/issues/1"
    agent("sync")
    deleted, elsewhere, _ = (each["reason"] for each in agent("status")["proposals"])
    assert states(agent) == ["closed", "closed", "sent"]
    assert "deleted" in deleted and moved["html_url"] in elsewhere


def test_a_note_that_cannot_be_read_holds_up_no_proposal(on_github):
    agent = on_github.member("agent")
    agent("intake", "It broke")
    on_github.owner("review", "approve", agent.propose()["proposal"], "--yes")
    on_github.repo.threads[0].close("maint")
    on_github.server.withheld["issues.get"] = "issues=read"
    (warning,) = agent("sync")["warnings"]
    assert "issues=read" in warning
    assert states(agent) == ["sent", "published"]


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_approving_where_squashing_is_off(on_github, method):
    on_github.repo.merge_methods = (method,)
    agent = on_github.member("agent")
    on_github.owner("review", "approve", agent.propose()["proposal"], "--yes")
    agent("sync")
    assert states(agent) == ["published"]
    assert "Signed-off-by: agent" in git(agent.root, "log", "-1")


def test_a_cap_on_pull_requests_is_named_and_the_proposal_waits(on_github, monkeypatch):
    monkeypatch.setattr(on_github.server, "pull_cap", 1)
    outsider = on_github.member("outsider")
    first = outsider.propose()["proposal"]
    said = outsider.run("propose", outsider.draft("lock")["path"])
    assert "bypass list" in said.out + said.err and "LESSONS_TOKEN" not in said.out + said.err
    on_github.owner("review", "approve", first, "--yes")
    assert sorted(each["state"] for each in outsider("sync")["proposals"]) == ["published", "sent"]


def test_a_merge_queue_is_named_with_the_way_on(on_github):
    on_github.repo.has_merge_queue = True
    proposal = on_github.member("agent").propose()["proposal"]
    error = on_github.owner("review", "approve", proposal, "--yes", code=2)["error"]
    assert "Nothing was merged" in error and "add it to the queue" in error


@pytest.mark.parametrize(
    ("remote", "version"),
    [("https://github.com/o/n", "2026-03-10"), ("https://code.example/o/n", "2022-11-28")],
)
def test_requests_name_a_version_that_the_host_has(remote, version, monkeypatch):
    asked = []
    with serve(lambda request: asked.append(request.headers) or Reply(200, [])) as url:
        monkeypatch.setattr("lessonbook.forge.address.Address.github_api", url)
        open_forge("github", remote, None).open_issues()
    assert [headers["X-GitHub-Api-Version"] for headers in asked] == [version]


def commit_on_the_web(fleet, branch, parent):
    """GitHub is the committer, and adds no sign-off unless the repository asks for one."""
    folder = fleet.owner.root
    git(folder, "fetch", "-q", fleet.repo.folder, parent)
    git(folder, "checkout", "-q", "FETCH_HEAD")
    git(folder, "add", write(folder / "lessons/web.md", lesson_text("tls")))
    web = {"GIT_COMMITTER_NAME": "GitHub", "GIT_COMMITTER_EMAIL": "noreply@github.com"}
    subprocess.run(["git", "commit", "-qm", "Edit"], cwd=folder, env=os.environ | web, check=True)
    fleet.repo.git("fetch", folder, f"HEAD:refs/heads/{branch}")
    fleet.repo.follow_branches(fleet.repo, "maint")
    git(folder, "checkout", "-q", "main")


def test_an_edit_on_the_web_needs_no_sign_off_of_its_own(on_github):
    proposal = on_github.member("agent").propose()["proposal"]
    commit_on_the_web(on_github, f"lessons/{proposal}", f"lessons/{proposal}")
    approved = on_github.owner("review", "approve", proposal, "--yes")
    assert "sign-off" in approved["warnings"][0]


def test_a_proposal_that_nobody_signed_off_is_still_refused(on_github):
    commit_on_the_web(on_github, "patch-1", "main")
    fields = {"base": "main", "head": "patch-1", "title": "By hand"}
    on_github.hosted.call("maint", "POST", "/pulls", fields)
    refused = on_github.owner("review", "approve", "1", "--yes", code=1)
    assert "sign-off is missing" in refused["findings"][0]["message"]
