import json
import os
import shutil
import socket
import time

from tests.fleet import LESSONS, TOKEN, Fleet, Node, git, lesson_text, write

PORT, LOCK = LESSONS["port"][1], LESSONS["lock"][1]


def test_init_makes_a_pushed_corpus_without_lessons(fleet):
    files = git(fleet.remote, "ls-tree", "-r", "--name-only", "HEAD").split()
    assert {"lessons.toml", "TEMPLATE.md", "CONTRIBUTING.md", "CODEOWNERS"} <= set(files)
    assert "owner@example.com" in git(fleet.remote, "show", "HEAD:lessons.toml")
    assert fleet.join("agent")("list")["lessons"] == []


def test_init_can_bring_the_starter_lessons(tmp_path):
    agent = Fleet(tmp_path, "--starter").join("agent")
    assert len(agent("list")["lessons"]) >= 25
    assert agent("lint")["findings"] == []


def test_init_adopts_a_repository_and_overwrites_nothing(solo):
    git(solo.root, "init", "-q", "-b", "trunk")
    write(solo.root / "CONTRIBUTING.md", "Ours.")
    git(solo.root, "add", ".")
    git(solo.root, "commit", "-qm", "Ours")
    git(solo.root, "add", write(solo.root / "scratch.env", "x"))
    draft = solo.draft()
    assert solo("init", solo.root)["kept"] == ["CONTRIBUTING.md"]
    assert solo("init", solo.root)["created"] == []
    assert (solo.root / "CONTRIBUTING.md").read_text() == "Ours."
    assert git(solo.root, "status", "--porcelain") == "A  scratch.env"
    assert solo("propose", draft["id"])["state"] == "sent"


def test_a_url_with_a_credential_is_refused(tmp_path):
    reply = Node("agent", tmp_path)("join", f"http://me:{TOKEN}@127.0.0.1:1/r.git", code=2)
    assert "LESSONS_TOKEN" in reply["error"]
    assert TOKEN not in reply["error"]


def test_join_again_is_harmless_and_takes_no_other_folder(fleet, tmp_path):
    agent = fleet.join("agent")
    assert agent("join", fleet.url, agent.root)["online"]
    write(tmp_path / "mine" / "x", "x")
    assert "something else" in agent("join", fleet.url, tmp_path / "mine", code=2)["error"]
    agent("join", tmp_path / "absent.git", tmp_path / "new", code=2)
    assert not (tmp_path / "new").exists()


def test_a_silent_server_does_not_hang_git(fleet):
    agent = fleet.join("agent")
    agent.variables["LESSONS_GIT_TIMEOUT"] = "1"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/r.git"
        git(agent.root, "remote", "set-url", "origin", url)
        assert "no answer" in agent("sync")["warnings"][0]


def test_a_sync_changes_what_search_finds(fleet):
    fleet.commit({"lessons/a.md": lesson_text(), "lessons/b.md": lesson_text("lock")})
    agent = fleet.join("agent")
    assert agent.hits(PORT)
    fleet.commit({"lessons/a.md": None, "lessons/b.md": lesson_text("lock", solution="Use WAL.")})
    assert agent.hits(PORT)
    assert agent("sync")["updated"]
    assert agent.hits(PORT) == []
    assert agent.hits(LOCK)[0]["solution"] == "Use WAL."


def test_hand_edits_in_a_joined_clone_become_drafts(fleet):
    fleet.commit({"lessons/a.md": lesson_text()})
    agent = fleet.join("agent")
    write(agent.root / "lessons" / "a.md", lesson_text(solution="By hand."))
    write(agent.root / "lessons" / "new.md", lesson_text("tls"))
    assert agent("show", "a")["solution"] != "By hand."
    fleet.commit({"lessons/b.md": lesson_text("lock")})
    assert len(agent("sync")["warnings"]) == 2
    assert git(agent.root, "status", "--porcelain") == ""
    assert {draft["id"] for draft in agent("status")["drafts"]} == {"a", "new"}
    fleet.owner("review", "approve", agent("propose", "a")["proposal"], "--yes")
    assert fleet.owner("show", "a")["solution"] == "By hand."


def test_an_update_that_was_killed_is_finished(fleet):
    agent = fleet.join("agent")
    fleet.commit({"lessons/a.md": lesson_text()})
    write(agent.root / ".git" / "lessons-updating", git(fleet.remote, "rev-parse", "main"))
    write(agent.root / "lessons" / "a.md", lesson_text()[:40])
    lock, made = write(agent.root / ".git" / "index.lock", ""), time.time() - 4
    os.utime(lock, (made, made))  # so that the sync waits one second for it, and not five
    assert agent("sync")["warnings"] == []
    assert agent("status")["drafts"] == []
    assert (agent.root / "lessons" / "a.md").read_text() == lesson_text()


def test_a_users_folder_is_only_fast_forwarded(fleet, tmp_path):
    fleet.commit({"lessons/a.md": lesson_text()})
    git(tmp_path, "clone", "-q", fleet.url, "mine")
    user = Node("user", tmp_path / "user-home", tmp_path / "mine")
    mine = write(user.root / "lessons" / "a.md", lesson_text(solution="Mine."))
    fleet.commit({"lessons/a.md": lesson_text(cause="Theirs.")})
    assert "not updated" in user("sync")["warnings"][0]
    assert mine.read_text() == lesson_text(solution="Mine.")
    fleet.owner("review", "approve", user("propose", mine)["proposal"], "--yes")
    assert user("sync")["updated"]
    assert (user("show", "a")["cause"], user("show", "a")["solution"]) == ("Theirs.", "Mine.")


def test_a_newer_format_leaves_the_clone_as_it_was(fleet):
    id, agent = fleet.publish(), fleet.join("agent")
    settings = (fleet.owner.root / "lessons.toml").read_text()
    fleet.commit({"lessons.toml": settings.replace("format = 1", "format = 2")})
    assert "Upgrade" in agent("sync", code=2)["error"]
    assert agent.hits(PORT)[0]["id"] == id


def test_a_copy_of_a_corpus_shares_no_work_with_it(fleet, tmp_path):
    agent = fleet.join("agent")
    agent.propose()
    git(tmp_path, "clone", "-q", "--bare", "--single-branch", fleet.url, "copy.git")
    copy = Node("agent", agent.home, tmp_path / "copy")
    agent("memory", "add", "--kind", "summary", "of the original")
    copy("join", tmp_path / "copy.git", copy.root)
    copy("memory", "add", "--kind", "summary", "of the copy")
    for node, remote in ((agent, fleet.remote), (copy, tmp_path / "copy.git")):
        node("sync")
        history = git(remote, "log", "--all", "-p")
        assert ("of the original" in history, "of the copy" in history) == (
            node is agent,
            node is copy,
        )
    assert agent("status")["proposals"][0]["state"] == "sent"
    assert "same id" in copy("status")["warnings"][0]


def test_a_clone_takes_its_work_along_to_a_new_remote(fleet, tmp_path):
    agent = fleet.join("agent")
    fleet.go_offline()
    agent.propose()
    git(agent.root, "remote", "set-url", "origin", tmp_path / "away.git")
    assert agent("sync")["proposals"][0]["state"] == "sent"


def test_init_builds_on_a_remote_with_a_readme_and_writes_nothing_if_it_is_unreachable(
    fleet, tmp_path
):
    settings = (fleet.owner.root / "lessons.toml").read_text()
    fleet.commit({"lessons.toml": None, "README.md": "Ours."})
    other = Node("other", tmp_path / "other-home")
    fleet.go_offline()
    other("init", tmp_path / "other", "--remote", fleet.url, code=2)
    fleet.go_online()
    made = other("init", tmp_path / "other", "--remote", fleet.url, "--install", "lessonbook")
    assert made["created"] == ["lessons.toml"]
    assert git(fleet.remote, "show", "main:README.md") == "Ours."
    assert git(fleet.remote, "show", "main:lessons.toml") != settings.strip()


def test_drafts_from_before_joining_are_named(fleet, tmp_path):
    agent = Node("agent", tmp_path / "agent-home")
    draft = agent.draft()
    (warning,) = agent("join", fleet.url)["warnings"]
    assert draft["path"].startswith(warning.rpartition("from ")[2].rstrip("."))
    assert agent("propose", draft["path"])["state"] == "sent"


def test_ten_searches_and_a_sync_on_a_cold_cache(fleet):
    fleet.publish()
    agent = fleet.join("agent")
    (agent.home / "cache").rename(agent.home / "old-cache")
    running = [agent.start("search", PORT) for _ in range(10)] + [agent.start("sync")]
    assert [(p.communicate()[1][:7], p.returncode) for p in running] == [(b"corpus:", 0)] * 11


def test_watch_follows_the_remote(fleet):
    agent = fleet.join("agent")
    watcher = agent.start("sync", "--watch", "--interval", "0.2", "--json")
    try:
        assert json.loads(watcher.stdout.readline())["online"]
        fleet.publish()
        deadline = time.monotonic() + 60
        while not agent.hits(PORT):
            assert time.monotonic() < deadline
    finally:
        watcher.kill()
        watcher.communicate()


def test_an_old_git_is_named_and_still_searches(fleet, tmp_path):
    fleet.publish()
    agent = fleet.join("agent")
    script = f'[ "$3" = version ] && echo git version 2.30.2 || exec {shutil.which("git")} "$@"'
    write(tmp_path / "old" / "git", f"#!/bin/sh\n{script}\n").chmod(0o755)
    agent.variables["PATH"] = f"{tmp_path / 'old'}:{os.environ['PATH']}"
    for command in (["sync"], ["init", tmp_path / "new"], ["join", fleet.url, tmp_path / "again"]):
        assert "git 2.31 or later, and found git version 2.30.2" in agent(*command, code=2)["error"]
    assert agent.hits(PORT)
