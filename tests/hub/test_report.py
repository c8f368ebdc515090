"""The report's figures."""

import sqlite3
from contextlib import closing
from datetime import datetime
from types import SimpleNamespace

import pytest

from lessonbook.journal.events import days_ago
from tests.fleet import LESSONS, Fleet, Node, git, lesson_text
from tests.hooks import Talk, checkout
from tests.hub.reporting import add_lesson, receive

TOKENS = {"input": 10, "cache_read": 200, "cache_write": 30, "output": 4}


def fail_with(node, text):
    process = node.start("run", "--", "sh", "-c", 'echo "$0" >&2; exit 1', text)
    process.communicate()
    assert process.returncode == 1


def test_figures_without_data_are_null_and_say_how_to_get_it(solo):
    report = solo("report")
    assert report["tokens"] == {}
    assert set(report["fleet"].values()) == {None}
    assert [report[key] for key in ("new_lessons", "review_queue")] == [None] * 2
    assert [job["quiet"] for job in report["jobs"]] == [None, None]
    assert (report["proof"]["verdict"], report["proof"]["given"]["rate"]) == ("too_few", None)
    for flags in ([], ["--markdown"]):
        text = solo.run("report", *flags).out
        assert "No data" in text and "lessons harvest" in text and "0%" not in text


def test_usage_sums_by_agent_and_for_the_fleet(solo):
    outcomes = {"commands": 5, "successes": 3, "failures": 1, "seconds": 1.5}
    receive(solo, "usage", "ann", **TOKENS, **outcomes, calls=2, tools={"Bash": 5, "Read": 1})
    receive(solo, "usage", "ann", **TOKENS, calls=1, tools={"Read": 7})
    receive(solo, "usage", "bob", commands=4, successes=4)
    report = solo("report")
    assert report["tokens"] == {"ann": {name: 2 * n for name, n in TOKENS.items()}}
    ann, bob = report["agents"]["ann"], report["agents"]["bob"]
    assert list(ann["tools"].items()) == [("Read", 8), ("Bash", 5)]
    assert (ann["model_calls"], ann["commands"]["success_rate"]) == (3, 0.75)
    assert (bob["tokens"], bob["searches"], bob["tool_seconds"]) == (None, None, None)
    assert report["fleet"]["commands"] == {
        "total": 9,
        "successes": 7,
        "failures": 1,
        "success_rate": 0.875,
        "failure_rate": 0.125,
    }
    assert report["fleet"]["tool_seconds"] == 1.5
    rows = [line.split() for line in solo.run("report").out.splitlines()]
    assert ["ann", *["no", "data"] * 2, "5", "25%", "13", "488"] in rows
    assert ["bob", *["no", "data"] * 2, "4", "0%", *["no", "data"] * 2] in rows


def test_no_event_is_lost_or_counted_twice_between_batches(solo, monkeypatch):
    monkeypatch.setattr("lessonbook.journal.queries._EVENTS_AT_ONCE", 3)
    for _ in range(7):
        receive(solo, "usage", input=1)
    assert solo("report")["tokens"]["ann"]["input"] == 7


def test_a_period_is_whole_days_with_both_ends(solo):
    moments = ("01T23:59:59.999999", "02T00:00:00.000000", "03T23:59:59.999999", "04T00:00:00.0")
    for power, moment in enumerate(moments):
        receive(solo, "usage", at=f"2024-03-{moment}Z", input=10**power)

    def total(*flags):
        return solo("report", *flags)["tokens"]["ann"]["input"]

    assert total() == 1111
    assert total("--since", "2024-03-02", "--until", "2024/03/03") == 110
    assert total("--until", "2024-03-01") == 1
    assert total("--markdown", "--until", "2024-03-09") == 1100
    assert solo("report", "--markdown")["tokens"] == {}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--since", "2024-03-02", "--until", "2024-03-01"], "Swap them"),
        (["--since", "last week"], "%Y-%m-%d"),
        (["--html", "missing/page.html"], "missing/page.html"),
    ],
)
def test_bad_options_name_the_cause(solo, flags, cause):
    assert cause in solo("report", *flags, code=2)["error"]


@pytest.mark.parametrize("junk", [None, True, -5, "7", [1], {"a": [1]}, 1e300, 10**400])
def test_fields_of_any_type_count_for_nothing(solo, junk):
    add_lesson(solo, "ops/port")
    receive(solo, "usage", **TOKENS)
    names = [*TOKENS, "calls", "commands", "successes", "failures", "seconds", "tools", "verdict"]
    fields = dict.fromkeys([*names, "outcome", "version", "signature", "output"], junk)
    for kind in ("usage", "search", "served", "feedback", "job", "claim", "mistake", "memory"):
        receive(solo, kind, **fields, subject=junk)
        receive(solo, kind, **fields, subject="ops/port")
    receive(solo, "usage", tools={"Bash": junk})
    report = solo("report", "--html", "page.html", "--markdown")
    assert {name: v for name, v in report["fleet"].items() if v} == {"tokens": TOKENS}


def test_events_from_any_year_leave_the_page_small(solo, home):
    for year in ("0001", "9999"):
        receive(solo, "failure", at=f"{year}-01-01T00:00:00.000000Z")
    for flags in ([], ["--until", "0001-01-02", "--markdown"], ["--since", "9999-01-01"]):
        assert solo("report", "--html", "page.html", *flags)["fleet"]["repetition"]
        assert (home / "page.html").stat().st_size < 50_000


def test_repeats_are_counted_by_week_with_and_without_start_lessons(solo, home):
    for name, day, held_out in (("a", 3, False), ("b", 4, False), ("c", 10, False), ("d", 5, True)):
        at = f"2024-03-{day:02}T10:00:00.000000Z"
        receive(solo, "conversation", subject=name, at=at, lessons=["port"], held_out=held_out)
        if name in "bd":
            receive(solo, "failure", subject=name, lesson="port")
    assert solo("report", "--html", "page.html")["weeks"] == {
        "2024-03-04": {"given": 2, "given_met": 1, "held_out": 1, "held_out_met": 1},
        "2024-02-26": {"given": 1, "given_met": 0, "held_out": 0, "held_out_met": 0},
    }
    assert ">50%<" in (home / "page.html").read_text().partition("Repeats over time")[2]


def test_a_fleet_at_work(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    ann = fleet.join("ann")
    fail_with(ann, LESSONS["port"][1])  # before there is a lesson
    port, lock = fleet.publish("port"), fleet.publish("lock")
    ann("sync")
    bob = fleet.join("bob")
    fail_with(bob, LESSONS["port"][1])
    bob("confirm", port)
    bob("flag", lock, "--reason", "stale")
    assert ann.hits(LESSONS["port"][1])
    for node in (ann, bob):
        assert not node.hits("panic: zebra quorum lost")
    bob.propose("tls")
    for node in (ann, bob, fleet.owner):
        node("sync")

    report = fleet.owner("report")
    assert report["fleet"]["repetition"] == {
        "failures": 2,
        "repeated": 1,
        "rate": 0.5,
        "answered": 1,
    }
    assert [report["agents"][name]["repetition"]["rate"] for name in ("ann", "bob")] == [0, 1]
    searches = report["fleet"]["searches"]
    assert (searches["match"], searches["none"], searches["hit_rate"]) == (1, 2, 1 / 3)
    keys = ("confirmations", "agents", "flags")
    by_id = {each["id"]: [each[key] for key in keys] for each in report["lessons"]}
    assert (by_id[port], by_id[lock][2]) == ([1, 2, {}], {"stale": 1})
    assert [each["lesson"] for each in report["fix_for_good"]] == [port]
    assert [(miss["count"], miss["agents"]) for miss in report["gaps"]["misses"]] == [
        (2, ["ann", "bob"])
    ]
    assert [(each["kind"], each["author"]) for each in report["review_queue"]] == [
        ("proposal", "bob")
    ]
    digest = fleet.owner.run("report", "--markdown").out
    assert f"| {LESSONS['port'][0]} |" in digest and f"### {LESSONS['lock'][0]}" in digest

    fleet.owner("retract", lock, "--why", "It is stale.", "--direct")
    fleet.go_offline()
    offline = fleet.owner("report")
    assert offline["review_queue"] is None and "review queue" in offline["warnings"][0]
    assert offline["fleet"] == report["fleet"]
    assert [each["id"] for each in offline["new_lessons"]] == [port]


def test_approval_dates_from_the_merge_and_survives_a_move(fleet, monkeypatch):
    def on(day):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T00:00:00Z")
        clock = SimpleNamespace(time=datetime.fromisoformat(f"{day}T00:00:00Z").timestamp)
        monkeypatch.setattr("lessonbook.git.objects.time", clock)

    ann = fleet.join("ann")
    on("2024-01-01")
    proposal = ann.propose("port")
    on("2024-02-01")
    fleet.owner("review", "approve", proposal["proposal"], "--yes")
    (file,) = (fleet.owner.root / "lessons" / "ops").glob("*.md")
    text = file.read_text()
    uid = text.split("uid: ")[1].split()[0].strip("'\"")
    on("2024-03-01")
    moved = {file.relative_to(fleet.owner.root): None, "lessons/net/é port.md": text}
    fleet.commit(moved | {"lessons/ops/lock.md": lesson_text("lock")})
    ann("sync")
    for agent, day in (("bob", "01-15"), ("ann", "02-02"), ("cy", "02-04"), ("bob", "02-09")):
        receive(ann, "served", agent, at=f"2024-{day}T00:00:00.000000Z", subject=uid)

    (new,) = ann("report", "--since", "2024-02-01", "--until", "2024-02-28")["new_lessons"]
    assert (new["id"], new["served"]) == ("net/é port", 3)
    assert datetime.fromisoformat(new["approved"]) == datetime.fromisoformat("2024-02-01T00:00Z")


def test_a_shallow_clone_does_not_guess_when_a_lesson_was_approved(fleet, tmp_path):
    fleet.commit({"lessons/ops/port.md": lesson_text("port")})
    fleet.commit({"lessons/ops/lock.md": lesson_text("lock")})
    git(tmp_path, "clone", "-q", "--depth=2", fleet.remote.as_uri(), "shallow")
    report = Node("ci", tmp_path / "ci", tmp_path / "shallow")("report")
    known = {each["id"]: bool(each["approved"]) for each in report["lessons"]}
    assert known == {"ops/lock": True, "ops/port": False}


def test_quiet_nodes_and_jobs(solo):
    receive(solo, "search", "ann", origin="busy")
    receive(solo, "job", "ann", origin="busy", at=days_ago(8), subject="harvest")
    receive(solo, "job", "bob", origin="gone", at=days_ago(9), subject="harvest")
    receive(solo, "search", "bob", origin="gone", at=days_ago(-400))
    for age in (20, 4):
        receive(solo, "job", "curator", origin=f"runner{age}", at=days_ago(age), subject="curate")
    report = solo("report")
    assert [(n["node"], n["quiet"]) for n in report["nodes"]] == [("gone", True), ("busy", False)]
    assert [(job["job"], job["node"]) for job in report["jobs"] if job["quiet"]] == [
        ("curate", "runner4"),
        ("harvest", "gone"),
        ("harvest", "busy"),
    ]
    text = solo.run("report").out
    assert "node gone (bob)" in text and "harvest on busy (ann)" in text
    receive(solo, "job", "curator", origin="runner0", subject="curate")
    assert solo("report")["jobs"][0]["quiet"] is False


def test_an_event_that_is_not_json_hides_no_feedback(fleet):
    port = fleet.publish("port")
    ann = fleet.join("ann")
    ann("confirm", port)
    ann("confirm", port, "--agent", "bob", "--note", "junk")
    (journal,) = ann.home.rglob("journal.sqlite")
    with closing(sqlite3.connect(journal)) as connection, connection:
        connection.execute("""UPDATE events SET line = replace(line, '"junk"', 'NaN')""")
    ann("sync")
    fleet.owner("sync")
    assert fleet.owner("report")["lessons"][0]["confirmations"] == 1


def test_repetition_counts_real_repeats_by_project(solo, tmp_path):
    shop, blog = (checkout(tmp_path / n, f"git@example.com:acme/{n}") for n in ("shop", "blog"))
    for name, folder in {"a": shop, "b": shop, "c": blog}.items():
        talk = Talk(solo, name, folder)
        for output in ("sh: 1: tox: not found", "sh: 1: tox: not found", "SyntaxError: bad", ""):
            talk.fails("make check", output)
    report = solo("report")
    assert report["projects"] == {
        "acme/shop": {"failures": 2, "repeated": 1, "rate": 0.5, "answered": 0},
        "acme/blog": {"failures": 1, "repeated": 0, "rate": 0, "answered": 0},
    }
    assert report["fleet"]["repetition"]["failures"] == 3
    assert "acme/shop" in solo.run("report").out


def test_a_project_that_came_as_a_hash_has_the_name_that_a_lesson_gives_it(tmp_path):
    fleet = Fleet(tmp_path)
    fleet.commit({"lessons/port.md": lesson_text(front="projects: [acme/shop]\n")})
    node, shop = fleet.join("ann"), checkout(tmp_path / "shop", "https://example.com/acme/shop")
    Talk(node, "a", shop).fails("make", "error: no deploy target is set for the shop bundle")
    node("sync")
    fleet.owner("sync")
    assert list(fleet.owner("report")["projects"]) == ["acme/shop"]
