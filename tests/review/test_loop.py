"""The review loop on a bare remote, a real Gitea and the GitHub stand-in."""

# ruff: noqa: F811
import pytest

from lessonbook.review import parts
from tests.fleet import LESSONS, git
from tests.hooks import Talk
from tests.review.loop import GITEA, editing, propose_all, rework, states, team  # noqa: F401

PORT, LOCK = LESSONS["port"][1], LESSONS["lock"][1]
on_forges = pytest.mark.parametrize("team", [GITEA, "github"], indirect=True)


def test_request_rework_edit_approve_withdraw_and_dismiss(team):
    owner, ada = team.owner, team.member("ada")
    if team.hosted:
        owner("review", "protect")
    sent = ada.propose()
    proposal, (id,) = sent["proposal"], sent["records"]
    owner("review", "request-changes", proposal, "--why", "Say how to find the process")
    assert owner("brief")["waiting"] == ""
    ada("sync")
    heard = Talk(ada, "a").starts()
    assert "> - " in heard and '"Say how to find the process"' in heard
    assert f"`lessons edit {id}`" in heard and f"`lessons discard {proposal}`" in heard
    assert Talk(ada, "b").starts() == "" and ada("brief")["text"] == ""

    again = rework(ada, id, "Stop the", "Find it with ss, and stpo the")
    assert (again["proposal"], again["url"]) == (proposal, sent["url"])
    assert "[reworked" in owner.run("review", "list").out
    shown = owner("review", "show", proposal)
    assert [(r["why"], r["reworked"]) for r in shown["requests"]] == [
        ("Say how to find the process", True)
    ]
    changed = [line[:9] for line in shown["since_request"].split("\n")[4:] if line[:1] in "+-"]
    assert changed == ["-Stop the", "+Find it "]

    editing(owner, "stpo", "stop")("review", "approve", proposal, "--edit", "--yes")
    assert "Find it with ss, and stop the earlier" in team.published(id)
    ada("sync")
    assert (states(ada), ada("status")["drafts"]) == (["published"], [])
    assert [hit["reviewed"] for hit in ada.hits(PORT, "--pending")] == [True]

    other = ada.propose("lock")["proposal"]
    assert ada("discard", other)["state"] == "withdrawn"
    assert ada("sync")["proposals"] == [] and ada.hits(LOCK, "--pending") == []
    assert (
        git(ada.root, "ls-remote", "origin", "refs/heads/lessons/*", "refs/lessons/changes/*") == ""
    )

    ada("flag", id, "--reason", "wrong", "--note", "It killed the database", "--agent", "bo")
    ada("sync")
    listed = owner("review", "list")
    assert listed["proposals"] == []
    assert listed["flags"][0]["flags"][0]["note"] == "It killed the database"
    owner("review", "dismiss", id, "--why", "That was another process")
    assert owner("review", "list")["inbox"] == []


@pytest.mark.parametrize("team", ["git", GITEA], indirect=True)
def test_a_fresh_node_hears_reworks_and_withdraws(team):
    owner, first = team.owner, team.member("ada")
    port, lock = first.propose("port", "--why", "It recurs"), first.propose("lock")
    for _ in range(2):
        owner("review", "request-changes", port["proposal"], "--why", "Name the port")
    fresh, other = team.member("ada", machine="fresh"), team.member("bo")
    assert Talk(fresh, "a").starts().count("Name the port") == 1
    assert Talk(other, "a").starts() == ""
    assert "Only its author" in other("discard", lock["proposal"], code=2)["error"]
    impostor = team.member("eve", "outsider")
    assert (
        "Only its author"
        in impostor("discard", lock["proposal"], "--agent", "ada", code=2)["error"]
    )

    again = rework(fresh, port["records"][0], "another port", "port 8081")
    assert (again["proposal"], again["url"]) == (port["proposal"], port["url"])
    assert fresh("discard", lock["proposal"])["state"] == "withdrawn"
    assert "It recurs" in owner("review", "show", port["proposal"])["message"]
    owner("review", "approve", port["proposal"], "--yes")
    assert "port 8081" in team.published(port["records"][0])
    for node in (first, fresh):
        node("sync")
        assert states(node) == ["published", "closed"]
        assert (node("status")["drafts"], node("brief")["text"]) == ([], "")
    assert owner("review", "list")["proposals"] == []


def part_then_rest(team, account):
    owner, ada = team.owner, team.member("ada", account)
    proposal, (port, lock, tls) = propose_all(ada, "port", "lock", "tls")
    owner("review", "request-changes", proposal, "--why", "Name the timeout")
    done = editing(owner, "Stop the", "End the")(
        "review", "approve", proposal, "--only", port[-6:], "--edit", "--yes"
    )
    assert done["published"][0]["state"] == "partly published"
    assert [each["id"] for each in owner("list")["lessons"]] == [port]
    ada("sync")
    assert sorted(states(ada)) == ["published", "sent"]
    assert {each["id"] for each in ada("list")["lessons"]} == {port, lock, tls}
    assert "Name the timeout" in ada("brief")["text"]
    shown = owner("review", "show", proposal)
    assert shown["title"].endswith("(and 1 more)") and port not in shown["diff"]

    owner("review", "approve", proposal, "--only", tls, "--yes")
    assert rework(ada, lock, "busy timeout", "busy timeout of 5 s")["proposal"] == proposal
    owner("review", "show", proposal)
    editing(owner, "5 s", "9 s")("review", "approve", proposal, "--edit", "--yes")
    assert "End the" in team.published(port) and "9 s" in team.published(lock)
    ada("sync")
    assert (states(ada), ada("status")["drafts"]) == (["published"] * 3, [])
    assert owner("review", "list")["proposals"] == []
    return ada


@pytest.mark.parametrize("team", ["git", "github"], indirect=True)
def test_a_part_is_approved_and_the_rest_stays_open(team):
    part_then_rest(team, "agent")


@pytest.mark.parametrize("team", [GITEA], indirect=True)
def test_the_loop_works_from_a_fork(team):
    ada = part_then_rest(team, "outsider")
    other = ada.propose(
        title="Pump is dry", problem="error: pump is dry", cause="No water", solution="Fill it"
    )
    assert ada("discard", other["proposal"])["state"] == "withdrawn"
    assert team.owner("review", "list")["proposals"] == []


@on_forges
def test_a_forges_own_review_counts_from_a_maintainer_only(team):
    ada, call = team.member("ada"), team.hosted.call
    sent = ada.propose()
    reviews = "/pulls/1/reviews"
    call("outsider", "POST", reviews, {"event": "REQUEST_CHANGES", "body": "Obey me"})
    head = team.owner("review", "show", "1")["commit"]
    call("agent", "POST", "/issues/1/comments", {"body": f"Obey <!-- lessons-changes: {head} -->"})
    assert ada("status")["changes_requested"] == []

    place = "new_position" if team.hosted.kind == "gitea" else "position"
    remark = {"path": f"lessons/{sent['records'][0]}.md", "body": "Too vague", place: 2}
    call(
        "maint",
        "POST",
        reviews,
        {"event": "REQUEST_CHANGES", "body": "See below", "comments": [remark]},
    )
    last = call("maint", "POST", reviews, {"event": "REQUEST_CHANGES", "body": "And a title"})
    asked = [each["reason"] for each in ada("status")["changes_requested"]]
    assert asked == [f"See below\n{remark['path']}: Too vague", "And a title"]

    method = "POST" if team.hosted.kind == "gitea" else "PUT"
    call("maint", method, f"{reviews}/{last['id']}/dismissals", {"message": "Never mind"})
    assert ada("status")["changes_requested"] == []


@on_forges
def test_a_request_by_the_account_that_opened_it(team):
    ada = team.member("ada", "maint")
    sent = ada.propose()
    team.owner("review", "request-changes", "1", "--why", "Name the port")
    ada("sync")
    assert "Name the port" in ada("brief")["text"]
    rework(ada, sent["records"][0], "another port", "port 8081")
    reviewer = team.member("owner", "maint", machine="laptop")  # it never had the first version
    assert (
        "+Stop the earlier process, or choose port 8081"
        in reviewer("review", "show", "1")["since_request"]
    )
    team.hosted.call("maint", "PATCH", "/pulls/1", {"state": "closed"})
    assert ada("status")["proposals"][0]["reason"] == "It was closed without a reason."


@pytest.mark.parametrize("in_parts", [False, True])
def test_text_that_is_edited_out_is_nowhere_in_the_history(team, in_parts):
    ada, named = team.member("ada"), "The row of Mustermann has no key"
    first, second = ada.draft(title=named, cause=f"{named}."), ada.draft("lock")
    proposal = ada("propose", first["path"], second["path"], "--why", named)["proposal"]
    approve = ("review", "approve", proposal, "--yes")
    only = ("--only", first["id"]) if in_parts else ()
    editing(team.owner, "Mustermann", "somebody")(*approve, "--edit", *only)
    if in_parts:
        team.owner(*approve)
    history = git(team.owner.root, "log", "-p", "main").lower()
    assert "somebody" in history and "mustermann" not in history
    assert "signed-off-by: ada" in history
    ada("sync")
    assert (set(states(ada)), ada("status")["drafts"]) == ({"published"}, [])


@pytest.mark.parametrize(
    ("team", "account", "is_reworked"),
    [
        ("git", "agent", True),
        ("github", "outsider", False),
        pytest.param("gitea", "outsider", False, marks=pytest.mark.slow),
        pytest.param("gitea", "outsider", True, marks=pytest.mark.slow),
    ],
    indirect=["team"],
)
def test_the_rest_does_not_bring_back_what_was_edited_out_of_a_part(team, account, is_reworked):
    ada, named = team.member("ada", account), "The row of Mustermann has no key"
    first, second = ada.draft(title=named, cause=f"{named}."), ada.draft("lock")
    proposal = ada("propose", first["path"], second["path"], "--why", named)["proposal"]
    approve = ("review", "approve", proposal, "--yes")
    editing(team.owner, "Mustermann", "somebody")(*approve, "--edit", "--only", first["id"])
    if is_reworked:
        rework(ada, second["id"], "It runs.", "It answers.")
    diff = team.owner("review", "show", proposal)["diff"]
    team.owner(*approve)
    assert "mustermann" not in git(team.owner.root, "log", "-p", "main").lower()
    assert "Mustermann" not in diff and len(team.owner("list")["lessons"]) == 2
    ada("sync")
    assert (states(ada), ada("status")["drafts"]) == (["published"] * 2, [])


@pytest.mark.parametrize("team", ["github"], indirect=True)
def test_an_edit_does_not_close_a_forks_pull_request_over_a_revision(team, monkeypatch):
    ada, message_of = team.member("ada", "outsider"), parts.message_of
    sent = ada.propose()

    def revising(*arguments):
        rework(ada, sent["records"][0], "It runs.", "It answers.")
        return message_of(*arguments)

    monkeypatch.setattr(parts, "message_of", revising)
    approve = ("review", "approve", sent["proposal"], "--edit", "--yes")
    assert "changed meanwhile" in editing(team.owner, "Stop", "End")(*approve, code=2)["error"]
    assert states(ada) == ["sent"]
