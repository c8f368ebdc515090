"""A remote and a node's state as a59cc21 stored them. Never regenerate format-1/."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.fleet import Node, git, write
from tests.hosts import transcripts

STORED = Path(__file__).with_name("format-1")
SYNCED = (STORED / "lessons-synced.json").read_text()


@pytest.fixture
def agent(tmp_path):
    remote, node = (
        tmp_path / "remote.git",
        Node("agent", tmp_path / "agent-home", tmp_path / "agent"),
    )
    git(tmp_path, "init", "-q", "--bare", "-b", "main", remote)
    with (STORED / "remote.fast-import").open("rb") as stream:
        subprocess.run(["git", "-C", remote, "fast-import", "--quiet"], stdin=stream, check=True)
    git(tmp_path, "clone", "-q", remote, node.root)
    write(node.root / ".git" / "lessons-synced.json", SYNCED)
    for file in filter(Path.is_file, (STORED / "state").rglob("*")):
        target = state(node) / file.relative_to(STORED / "state")
        text = file.read_text().replace("/srv/fleet", str(tmp_path))
        if file.suffix == ".sql":
            with closing(sqlite3.connect(write(target.with_suffix(".sqlite"), ""))) as database:
                database.executescript(text)
        else:
            write(target, text)
    return node


def state(node):
    return node.home / "corpora" / json.loads(SYNCED)["settings"]["id"]


def test_the_corpus_and_the_journal_open_whole(agent, tmp_path):
    (hit,) = [hit for hit in agent.hits("Address already in use") if hit["reviewed"]]
    assert (hit["id"], hit["confirmations"]) == ("ops/port", 1)
    assert agent("skills", "list")["skills"][0]["name"] == "deploy"
    checks = [w["check"] for w in agent("preflight", "serve && apt install x", code=1)["warnings"]]
    assert {"Did you stop the old server?", "Did you use sudo?"} == set(checks)
    claims = agent("claim", "list", "--agent", "other")["claims"]
    assert [(c["key"], c["value"]) for c in claims] == [("timeout", "45"), ("workers", "8")]
    assert "Restart shard 4" in agent("brief")["text"]
    session = transcripts.write_lines(tmp_path / "copy.jsonl", transcripts.claude())
    again = agent("harvest", session, "--host", "claude-code")
    assert (again["commands"], again["mistakes"]) == (0, 1)
    assert agent("report")["tokens"]["agent"]["input"] == 600
    assert b"build.sh" not in next(agent.home.rglob("harvest.sqlite")).read_bytes()


def test_a_guessed_fix_opens_but_is_not_served(agent):
    shown = agent("show", "mistake:167266a5c80cd798")
    assert (shown["solution"], shown["status"]) == ("sh build.sh --target dev", "archived")
    assert agent("show", shown["id"], "--history")
    assert shown["id"] not in [hit["id"] for hit in agent.hits(transcripts.ERROR, "--all")]
    assert agent("preflight", "sh build.sh")["warnings"] == []


def test_what_waited_is_sent_once_and_a_new_node_reads_it_all(agent, tmp_path):
    assert agent("sync")["events_sent"] == 1
    seen = [(each["state"], each["reason"]) for each in agent("status")["proposals"]]
    assert seen == [
        ("rejected", "Name the proxy."),
        ("closed", "Rejected: Too vague."),
        *[("sent", "")] * 4,
    ]
    agent("propose", "ops/port")
    owner = Node("owner", tmp_path / "owner-home")
    owner("join", tmp_path / "remote.git")
    queue = owner("review", "list")
    assert (len(queue["proposals"]), len(queue["notes"])) == (3, 2)
    owner("review", "approve", *(each["id"] for each in queue["proposals"]), "--yes")
    assert len(owner("list")["lessons"]) == 3
    assert owner("show", "ops/port")["verification"] == "The server answers."
    assert "unknown_key: kept" in git(tmp_path / "remote.git", "show", "main:lessons/ops/port.md")
    texts = " ".join(memory["text"] for memory in owner("memory", "list")["memories"])
    assert ("Deploy on Tuesdays" in texts, "A leak" in texts) == (True, False)


def test_newer_formats_ask_for_an_upgrade_and_are_left_alone(agent):
    item = next((state(agent) / "outbox").glob("*disk*"))
    newer = write(item, item.read_text().replace('"format": 1', '"format": 99')).read_text()
    assert "Upgrade" in agent("sync")["warnings"][0]
    assert item.read_text() == newer
    with closing(sqlite3.connect(state(agent) / "journal.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "Upgrade" in agent("memory", "list", code=2)["error"]
    write(
        agent.root / ".git" / "lessons-synced.json", SYNCED.replace('"format": 1', '"format": 2', 1)
    )
    assert "Upgrade" in agent("list", code=2)["error"]
