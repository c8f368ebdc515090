"""What one node's unreviewed events can do to other nodes, and how a maintainer learns of them."""

import re

import anyio
import pytest

from tests.fleet import LESSONS, lesson_text, write
from tests.hooks import Talk, checkout
from tests.mcp.test_server import connected

ERROR = "OSError: [Errno 98] Address already in use"
FRONT = "errors: [Address already in use]\n"
FIX = LESSONS["port"][3]
NO_TARGET = "make: *** No rule to make target 'free-port'.  Stop."
MISTAKE = ("mistake", "--command", "make migrate", "--error", "error: the schema is frozen")
MISTAKE += ("--lesson", "Thaw the schema first.")


@pytest.fixture
def shop(tmp_path):
    return checkout(tmp_path / "shop", "https://example.com/acme/shop.git")


def publish(fleet, front="", **parts):
    fleet.commit({"lessons/port.md": lesson_text(front=FRONT + front, **parts)})


def inbox(fleet):
    return [(item["kind"], *item["ids"]) for item in fleet.owner("review", "list")["inbox"]]


def test_flags_count_by_node_and_only_warn(fleet):
    publish(fleet)
    (before,) = fleet.owner.hits(ERROR)
    one, two = fleet.join("one"), fleet.join("two")
    for agent, reason in [("claude", "stale"), ("codex", "wrong"), ("gemini", "duplicate")]:
        one("--agent", agent, "flag", "port", "--reason", reason)
    assert one.hits(ERROR)[0]["flags"] == {"wrong": 1}
    two("--agent", "codex", "flag", "port", "--reason", "wrong")
    for node in (one, two, fleet.owner):
        node("sync")
    (after,) = fleet.owner.hits(ERROR)
    assert (after["flags"], after["confidence"]) == ({"wrong": 2}, before["confidence"])
    assert FIX in Talk(fleet.owner, "a").fails("serve", ERROR)
    assert inbox(fleet) == [("flag", "port")]


def test_confirmations_count_by_node(fleet):
    publish(fleet)
    one = fleet.join("one")
    for agent in ("claude", "codex", "gemini"):
        one("--agent", agent, "confirm", "port")
    assert one.hits(ERROR)[0]["confirmations"] == 1


def test_a_flag_silences_a_mistake_on_its_node_and_two_do_so_everywhere(fleet):
    ada, one, two = map(fleet.join, ("ada", "one", "two"))
    id = ada(*MISTAKE)["id"]
    ada("sync")
    for node, is_silenced in ((one, False), (two, True)):
        node("sync")
        for agent in ("claude", "codex"):
            node("--agent", agent, "flag", id, "--reason", "wrong")
        node("preflight", "make migrate")
        node("sync"), ada("sync")
        ada("preflight", "make migrate", code=int(not is_silenced))


def test_a_lesson_that_keeps_being_called_unrelated_comes_to_the_inbox(fleet):
    publish(fleet)
    ada = fleet.join("ada")
    for query, expected in [(ERROR, []), (f"{ERROR}: bind", [("flag", "port")])]:
        ada.hits(query)
        ada("flag", "port", "--reason", "unrelated", "--why", "Mine was a socket file.")
        ada("sync")
        assert inbox(fleet) == expected
    assert "Mine was a socket file." in fleet.owner.run("review", "show", "port").out
    assert len(ada("show", "port", "--history")["feedback"]) == 2
    assert fleet.owner.hits(ERROR)[0]["flags"] == {}
    fleet.owner("review", "dismiss", "port", "--why", "It is narrower now.")
    assert inbox(fleet) == []


def test_other_nodes_cannot_call_a_lesson_out_of_search(fleet, shop, monkeypatch):
    monkeypatch.chdir(shop)
    set_in_journal(fleet, 'share = "all"')
    publish(fleet)
    for node in map(fleet.join, ("one", "two")):
        node.hits(ERROR)
        node("flag", "port", "--reason", "unrelated")
        node("sync")
    assert fleet.owner("sync")["events_received"] > 2
    assert fleet.owner("search", ERROR)["verdict"] == "match"


def test_a_mistake_warns_in_its_project_until_its_author_withdraws_it(fleet, shop):
    ada, bob = fleet.join("ada"), fleet.join("bob")
    id = ada(*MISTAKE, "--project", shop)["id"]
    ada("sync"), bob("sync")
    bob("preflight", "make migrate", "--project", shop, code=1)
    bob("preflight", "make migrate", "--project", "acme/blog")
    assert inbox(fleet) == [("mistake", id)]
    assert "Thaw the schema" in fleet.owner.run("review", "show", id).out
    assert "Only its author" in bob("discard", id, code=2)["error"]
    ada("discard", id)
    ada("sync"), bob("sync")
    bob("preflight", "make migrate", "--project", shop)
    assert (bob.hits("error: the schema is frozen"), inbox(fleet)) == ([], [])


def test_only_a_maintainer_rejects_a_mistake(fleet):
    ada = fleet.join("ada")
    id = ada(*MISTAKE)["id"]
    ada("sync")
    ada("review", "reject", id, "--why", "No.", code=2)
    fleet.owner("review", "reject", id[-3:], "--why", "I mean a pull request.", code=2)
    assert inbox(fleet) == [("mistake", id)]
    fleet.owner("review", "reject", id, "--why", "It is never frozen.")
    fleet.owner("sync"), ada("sync")
    assert ada("preflight", "make migrate")["warnings"] == []


def test_over_mcp_a_mistake_warns_only_its_own_node_and_can_be_withdrawn(fleet):
    ada = fleet.join("ada")
    id = ada(*MISTAKE)["id"]
    ada("sync"), fleet.owner("sync")

    async def story():
        async with connected(fleet.owner) as call:
            assert (await call("preflight", command="make migrate"))["warnings"] == []
        async with connected(ada) as call:
            assert (await call("preflight", command="make migrate"))["warnings"]
            await call("withdraw", proposal=id)
            assert (await call("preflight", command="make migrate"))["warnings"] == []

    anyio.run(story)


@pytest.mark.parametrize(
    ("fix", "command", "output", "is_noticed"),
    [
        ("Run `make free-port`.", "cd app && make -s free-port", NO_TARGET, True),
        ("Run make free-port first.", "make free-port && serve", NO_TARGET, True),
        ("```sh\n$ ./free.sh\n```", "./free.sh", "bash: ./free.sh: Permission denied", True),
        ("Run `make free-port`.", "make free-port && serve", ERROR, True),
        ("Run `make free-port`.", "make free-port && curl x", "curl: (7) Failed to connect", False),
        ("Wait, then `serve --dev` again.", "serve --dev", ERROR, False),
        ("Run `make test`.", "make test", "FAILED tests/a.py::test_x - assert 1 == 2", False),
        ("Run `make free-port`.", "make other", NO_TARGET, False),
    ],
)
def test_a_fix_that_was_run_and_failed_comes_to_the_inbox(fleet, fix, command, output, is_noticed):
    publish(fleet, solution=fix)
    talk = Talk(fleet.owner, "a")
    assert "lessons show port" in talk.fails("serve --dev", ERROR)
    talk.fails(command, output)
    flags = [flag for each in fleet.owner("review", "list")["flags"] for flag in each["flags"]]
    assert [(f["reason"], f["failure"].split(), "free" in f["note"]) for f in flags] == [
        ("failed", output.split(), True)
    ] * is_noticed


def test_a_failed_fix_leaves_the_inbox_with_an_edit(fleet):
    publish(fleet, solution="Run `make free-port`.")
    talk = Talk(fleet.owner, "a")
    talk.fails("serve", ERROR), talk.fails("make free-port", NO_TARGET)
    assert "It ran `make free-port` from this fix" in fleet.owner.run("review", "list").out
    publish(fleet, solution="Run `make ports`.")
    assert inbox(fleet) == []


@pytest.mark.parametrize(("severity", "stops"), [("high", True), ("medium", False)])
def test_a_reviewer_sees_which_commands_a_proposal_would_stop(fleet, severity, stops):
    front = f"{FRONT}severity: {severity}\ntriggers: {{commands: [git push --force]}}\n"
    file = write(fleet.folder / "port.md", lesson_text(front=front))
    id = fleet.join("ada")("propose", file)["proposal"]
    assert ("stops commands" in fleet.owner.run("review", "list").out) == stops
    said = "in every project, as its severity is high: `git push --force`"
    assert (said in fleet.owner.run("review", "show", id).out) == stops


def test_a_proposal_does_not_take_the_place_of_a_reviewed_answer(fleet):
    fleet.commit({"lessons/port.md": lesson_text()})
    assert FIX in Talk(fleet.owner, "a").fails("serve", LESSONS["port"][1])
    rival = write(fleet.folder / "rival.md", lesson_text(front=FRONT, solution="Reboot."))
    fleet.join("ada")("propose", rival, "--allow-duplicate")
    fleet.owner("sync")
    assert FIX in Talk(fleet.owner, "b").fails("serve", LESSONS["port"][1])


def set_in_journal(fleet, setting):
    text = (fleet.owner.root / "lessons.toml").read_text()
    fleet.commit({"lessons.toml": re.sub(rf"(?m)^{setting.split()[0]} = .*", setting, text)})


def test_with_trust_a_flag_is_quoted_and_two_nodes_silence_a_lesson(fleet):
    set_in_journal(fleet, "trust = true")
    publish(fleet)
    told = []
    for node in map(fleet.join, ("one", "two")):
        for agent in ("claude", "codex"):
            node("--agent", agent, "flag", "port", "--reason", "stale", "--why", "It is a socket.")
        node("sync"), fleet.owner("sync")
        told.append(Talk(fleet.owner, node.name).fails("serve", ERROR))
    assert [(FIX in each, "It is a socket." in each) for each in told] == [
        (True,) * 2,
        (False,) * 2,
    ]
    assert "lessons review dismiss port" in fleet.owner("show", "port")["warnings"][0]


def test_a_failed_fix_reaches_the_maintainer_of_a_fleet_that_shares_no_text(fleet, shop):
    publish(fleet, solution="Run `make free-port`.")
    ada = fleet.join("ada")
    talk = Talk(ada, "a", shop)
    talk.fails("serve", ERROR), talk.fails("make free-port", NO_TARGET)
    ada("sync")
    assert "It ran `make free-port` from this fix" in fleet.owner.run("review", "list").out
    assert "the remote's history" not in fleet.holds("No rule to make")


def test_a_mistake_does_not_outrank_the_reviewed_lesson_in_a_search(solo, tmp_path):
    error = "OSError: [Errno 98] Address already in use"
    write(solo.root / "lessons/port.md", lesson_text(front="errors: [Address already in use]\n"))
    here = ("--project", checkout(tmp_path / "shop", "https://example.com/acme/shop.git"))
    solo("mistake", "--command", "serve", "--error", error, "--lesson", "Kill it all.", *here)
    assert solo.hits(error, *here)[0]["kind"] == "lesson"
