from pathlib import Path

import pytest

from lessonbook.journal.claims import agree
from tests.fleet import LESSONS, Fleet, lesson_text, write
from tests.hooks import Talk, checkout, requested_id

PORT = LESSONS["port"][1]
APT = (
    "--command",
    "apt install nginx",
    "--error",
    "E: Could not open lock file /var/lib/dpkg/lock",
)


def sync(*nodes):
    for node in nodes:
        node("sync")


def test_a_mistake_warns_another_agent_of_the_same_command_only(fleet):
    first, second = fleet.join("first"), fleet.join("second")
    first("mistake", *APT, "--lesson", "Did you use sudo?", "--solution", "sudo apt install nginx")
    sync(first, second)
    for command in ("apt install redis", "cd /srv && DEBUG=1 apt-get -y install redis | tee log"):
        (warning,) = second("preflight", command, code=1)["warnings"]
        assert (warning["check"], warning["reviewed"]) == ("Did you use sudo?", False)
    for command in ("apt list", "echo apt install"):
        assert second.run("preflight", command).out == "No known warning.\n"
    (hit,) = second.hits("E: Could not open lock file")
    assert (hit["kind"], hit["reviewed"], hit["author"]) == ("mistake", False, "first")
    second("flag", warning["id"], "--reason", "wrong")
    assert second("preflight", "apt install redis")["warnings"] == []


def test_feedback_counts_once_never_for_the_author_and_only_for_its_version(fleet):
    id, agent = fleet.publish(), fleet.join("agent")
    before = agent.hits(PORT)[0]["confidence"]
    assert "author" in fleet.owner("confirm", id)["warnings"][0]
    for name in ("a", "a", "b"):
        agent("confirm", id, "--agent", name)
    agent("flag", id, "--reason", "Stale", "--agent", "b")
    sync(agent, fleet.owner)
    (hit,) = fleet.owner.hits(PORT)
    assert (hit["confirmations"], hit["flags"]) == (1, {"stale": 1})
    assert hit["warnings"]
    assert hit["confidence"] == before  # the confirmation cancels the flag
    text = (fleet.owner.root / "lessons" / f"{id}.md").read_text()
    fleet.commit({f"lessons/{id}.md": None, "lessons/moved.md": text})
    assert fleet.owner("show", "moved")["confirmations"] == 1
    fleet.commit({"lessons/moved.md": text.replace("another port", "port 0")})
    agent("sync")
    assert "has changed" in agent("confirm", "moved")["warnings"][0]
    assert (agent("show", "moved")["confirmations"], agent("show", "moved")["flags"]) == (0, {})


def test_status_tells_who_was_served_a_retracted_lesson(fleet):
    id, agent = fleet.publish(), fleet.join("agent")
    agent.hits(PORT)
    fleet.owner("retract", id, "--why", "It kills the wrong process", "--direct")
    agent("sync")
    assert "wrong process" in agent("status")["retracted"][0]["message"]
    assert agent("status", "--agent", "other")["retracted"] == []


def test_a_handoff_stays_open_until_it_is_done(fleet):
    day, night = fleet.join("day"), fleet.join("night")
    details = (
        "--to",
        "night",
        "--findings",
        "Shard 4 lags",
        "--next",
        "Restart it",
        "--topic",
        "db",
    )
    id = day("memory", "add", "--kind", "handoff", "Finish the migration", *details)["id"]
    sync(day, night)
    assert "Restart it" in night("brief")["handoffs"][0]["text"]
    assert night("brief", "--agent", "other")["handoffs"] == []
    assert [hit["id"] for hit in night.hits("migration shard", "--kind", "handoff")] == [id]
    night("memory", "done", id)
    sync(night, day)
    assert night("brief")["handoffs"] == []
    assert day("memory", "list", "--open")["memories"] == []
    assert len(day("memory", "list", "--agent", "day", "--tag", "DB")["memories"]) == 1


def test_a_brief_keeps_to_its_budget_and_says_what_it_left_out(solo):
    for number in range(12):
        solo("memory", "add", "--kind", "handoff", f"Task {number} " + "word " * 50, "--agent", "x")
    solo("memory", "add", "--kind", "decision", "Use blue", "--agent", "x")
    brief = solo("brief", "--budget", "700")
    assert len(brief["text"]) <= 700
    assert "Use blue" in brief["text"]
    assert f"{12 - len(brief['handoffs'])} more" in brief["text"]


def test_an_unused_memory_decays_but_is_kept(solo, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr(
            "lessonbook.journal.store.timestamp", lambda: "2001-01-01T00:00:00.000000Z"
        )
        id = solo("memory", "add", "--kind", "summary", "The zeppelin was deflated")["id"]
        solo("memory", "add", "--kind", "handoff", "Polish the submarine")
    assert solo.hits("zeppelin deflated") == []
    assert solo.hits("polish submarine")
    assert len(solo("memory", "list")["memories"]) == 2
    solo("confirm", id, "--agent", "other")
    assert solo.hits("zeppelin deflated")


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("100 MB", "109mb", True),
        ("100 MB", "112 MB", False),
        ("8080", "8443", False),
        ("3.11", "3.12", False),
        ("3.1", "3.10", False),
        ("22.04 LTS", "24.04 LTS", False),
        ("20.x", "22.x", False),
        ("0", "0.0", True),
        ("-5", "5", False),
        ("30s", "31 s", True),
        ("30s", "30ms", False),
        ("Blue ", "blue", True),
        ("1.2.3", "1.2.4", False),
    ],
)
def test_what_agrees(a, b, same):
    assert agree(a, b) == agree(b, a) == same


def test_a_divergence_its_resolution_and_a_seeded_agent(fleet):
    def held(node):
        return {
            c["key"]: (c["value"], c["certainty"], c["origin"])
            for c in node("claim", "list")["claims"]
        }

    a, b, new = fleet.join("a"), fleet.join("b"), fleet.join("new")
    for key, value in {"timeout": "30", "rate": "100/s", "offset": "-5"}.items():
        a("claim", "set", key, value, "--certainty", "0.9" if key != "offset" else "0.3")
    sync(a, b)
    b("claim", "set", "Rate", "105/s")
    assert "contradicts a" in b("claim", "set", "timeout", "60")["warnings"][0]
    sync(b, a, new)
    compared = a("claim", "compare", "a", "b")
    keys = [
        [each["key"] for each in compared[name]] for name in ("agreements", "divergences", "gaps")
    ]
    assert keys == [["rate"], ["timeout"], ["offset"]]
    gaps = a("gaps")
    assert (gaps["divergences"][0]["key"], gaps["weak_claims"][0]["key"]) == ("timeout", "offset")
    a("memory", "add", "--kind", "decision", "Deploy on Tuesdays")
    sync(a, new)
    seeded = {
        c["value"]: c["certainty"] for c in new("claim", "seed", "new", "--from", "a")["claims"]
    }
    assert seeded == {"100/s": 0.7, "-5": 0.7, "Deploy on Tuesdays": 0.7}
    new("claim", "set", "rate", "101/s")
    assert (held(new)["rate"], held(new)["offset"][2]) == (("101/s", 0.8, "observed"), "inherited")

    proposal = b("claim", "resolve", "timeout", "45", "--why", "Measured")["proposal"]
    assert held(b)["timeout"] == ("60", 0.8, "observed")
    fleet.owner("review", "approve", proposal, "--yes")
    sync(a, b, new)
    assert [held(node)["timeout"] for node in (a, b, new)] == [("45", 0.95, "resolved")] * 3
    assert a("gaps")["divergences"] == []
    a("claim", "set", "timeout", "90")
    assert (held(a)["timeout"][0], len(a("gaps")["divergences"])) == ("45", 1)
    fleet.owner("claim", "resolve", "timeout", "90", "--why", "Measured again", "--direct")
    a("sync")
    assert (held(a)["timeout"][0], a("gaps")["divergences"]) == ("90", [])


def test_gaps_group_misses_by_failure_until_a_lesson_answers(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    nodes = [fleet.join(name) for name in ("a", "b")]
    for number, node in enumerate(nodes):
        node.hits(f"fatal: zeppelin /srv/hangar{number}/x deflated at 10:0{number}:00")
    nodes[0].hits("error: something that happened once")
    sync(*nodes, fleet.owner)
    (miss,) = fleet.owner("gaps")["misses"]
    assert (miss["count"], miss["agents"]) == (2, ["a", "b"])
    fleet.commit({"lessons/z.md": lesson_text(title="Zeppelin deflated", problem=miss["error"])})
    assert fleet.owner("gaps")["misses"] == []


def test_a_damaged_journal_stops_no_search_and_says_what_to_do(solo):
    write(solo.root / "lessons" / "port.md", lesson_text())
    solo.hits(PORT)
    write(next(Path(solo.home).rglob("journal.sqlite")), b"garbage" * 999)
    reply = solo("search", PORT)
    assert reply["verdict"] == "match"
    assert "Move it aside" in str(reply["warnings"])


@pytest.mark.parametrize("second", ["zorp_map", "quux_map"])
def test_a_request_and_gaps_give_a_failure_one_id(solo, tmp_path, second):
    shop = checkout(tmp_path / "shop", "https://example.com/acme/shop.git")
    error = "error: could not fetch the bundle '{}' because the registry mirror is not configured"
    Talk(solo, "a", shop).fails("pack", error.format("zorp_map"))
    id = requested_id(Talk(solo, "b", shop).fails("pack", error.format(second)))
    assert [(e["id"], e["conversations"]) for e in solo("gaps")["recurring"]] == [(id, 2)]
