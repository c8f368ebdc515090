"""Authors and readers give search its words."""

import pytest

from tests.fleet import LESSONS, TOKEN, Fleet, lesson_text, write
from tests.hooks import Talk
from tests.hub.test_harvest import events

PORT = LESSONS["port"][1]
OTHER_WORDING = "Error: listen EADDRINUSE: server socket taken :::3000"


@pytest.mark.parametrize(
    ("front", "problem", "advice"),
    [
        (
            "",
            "It stops with `fatal: cannot lock ref in /srv/a` at once.",
            "words: fatal: cannot lock ref in",
        ),
        ("", "The page stays blank.", "neither `errors` nor `symptoms`"),
        ("errors: ['cannot open /home/ada/a.db']\n", "It stops.", "Keep: cannot open"),
        ("symptoms: [I see nothing]\n", "The page stays blank.", None),
        ("errors: [Address already in use]\n", PORT, None),
    ],
)
def test_lint_says_when_a_lesson_will_be_hard_to_find(solo, front, problem, advice):
    write(solo.root / "lessons/a.md", lesson_text(front=front, problem=problem))
    findings = solo("lint")["findings"]
    assert [(f["level"], f["kind"]) for f in findings] == (
        [("warning", "hard to find")] if advice else []
    )
    assert all(advice in finding["message"] for finding in findings)


def test_many_lessons_are_listed_filled_in_and_sent_as_one_proposal(fleet):
    fleet.commit({f"lessons/{name}.md": lesson_text(name) for name in LESSONS})
    agent = fleet.join("agent")
    listed = {
        each["id"]: each["suggested_error"] for each in agent("list", "--hard-to-find")["lessons"]
    }
    assert listed.keys() == LESSONS.keys()
    for id in ("port", "tls"):
        agent("edit", id, "--error", listed[id], "--tag", "network")
    agent("edit", "port", "--symptom", "My daemon refuses to boot a second time")
    sent = agent("propose", "port", "tls")
    assert [each["id"] for each in agent("list", "--hard-to-find")["lessons"]] == ["lock"]
    fleet.owner("review", "approve", sent["proposal"], "--yes")
    shown = fleet.owner("show", "port")
    assert (shown["tags"], shown["errors"]) == (["ops", "network"], [listed["port"]])
    assert fleet.owner.hits("daemon refuses to boot")[0]["id"] == "port"


def test_review_marks_a_lesson_that_is_hard_to_find(fleet):
    fleet.join("agent").propose()
    assert fleet.owner("review", "list")["proposals"][0]["concerns"] == ["hard to find"]


@pytest.fixture
def shared(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    fleet.commit({f"lessons/{name}.md": lesson_text(name) for name in LESSONS})
    return fleet


def confirm_for(node, query, id="port"):
    assert id in [hit["id"] for hit in node.hits(query, "--all")]
    node("confirm", id)
    node("sync")


def test_a_confirmation_teaches_its_own_node_at_once_and_the_fleet_in_twos(shared):
    ada, bo, cy = map(shared.join, ("ada", "bo", "cy"))
    later = OTHER_WORDING.replace("3000", "8080")
    assert Talk(ada, "before").fails("npm start", later) == ""
    confirm_for(ada, OTHER_WORDING)
    (search,) = events(ada, "search")
    assert [e["origin"] for kind in ("feedback", "wording") for e in events(ada, kind)] == [
        search["id"]
    ] * 2
    assert "Server cannot bind" in Talk(ada, "after").fails("npm start", later)
    cy("sync")
    assert "Server cannot bind" not in Talk(cy, "one").fails("npm start", later)
    confirm_for(bo, OTHER_WORDING)
    cy("sync")
    assert "Server cannot bind" in Talk(cy, "two").fails("npm start", later)


def test_a_query_leaves_a_node_only_with_share_all_and_masked(shared):
    quiet, open = shared.join("quiet", "--share", "explicit"), shared.join("open")
    confirm_for(quiet, f"{OTHER_WORDING} zebra")
    confirm_for(open, f"{OTHER_WORDING} {TOKEN}")
    shared.owner("sync")
    assert len(events(shared.owner, "feedback")) == 2
    assert [event["agent"] for event in events(shared.owner, "wording")] == ["open"]
    assert "zebra" not in str(events(shared.owner))
    assert shared.holds(TOKEN) == []


def test_unrelated_lowers_a_lesson_for_that_failure_alone(solo):
    write(solo.root / "lessons/port.md", lesson_text(front="errors: [Address already in use]\n"))
    assert "No search or failure" in solo("flag", "port", "--reason", "unrelated", code=2)["error"]
    other = "error: cannot attach debugger to zygote socket: Address already in use"
    assert "Server cannot bind" in Talk(solo, "a").fails("adb attach", other)
    solo("flag", "port", "--reason", "unrelated")
    assert "Server cannot bind" not in Talk(solo, "b").fails("adb attach", other)
    assert "Server cannot bind" in Talk(solo, "c").fails("serve", PORT)
    assert solo("show", "port")["flags"] == {}


def test_unrelated_silences_a_projects_lesson_too(solo):
    front = "errors: [Address already in use]\nprojects: [shop]\n"
    write(solo.root / "lessons/port.md", lesson_text(front=front))
    shop = solo.root.parent / "shop"
    assert "Server cannot bind" in Talk(solo, "a", shop).fails("serve", PORT)
    solo("flag", "port", "--reason", "unrelated", "--project", "shop")
    assert "Server cannot bind" not in Talk(solo, "b", shop).fails("serve", PORT)


def test_curate_proposes_the_wordings_of_two_agents_once(shared):
    def proposed():
        return [p for p in shared.owner("curate")["proposals"] if p["kind"] == "wordings"]

    ada, bo = shared.join("ada"), shared.join("bo")
    confirm_for(ada, OTHER_WORDING)
    confirm_for(ada, "my server refuses to boot a second time")
    assert [
        p for p in shared.owner("curate", "--dry-run")["proposals"] if p["kind"] == "wordings"
    ] == []
    confirm_for(bo, OTHER_WORDING.replace("3000", "4000"))
    confirm_for(bo, "restarting the dev server crashes instantly")
    (proposal,) = proposed()
    shared.owner("review", "approve", proposal["id"], "--yes")
    shown = shared.owner("show", "port")
    assert (shown["errors"], len(shown["symptoms"])) == (
        ["Error: listen EADDRINUSE: server socket taken"],
        2,
    )
    assert proposed() == []
