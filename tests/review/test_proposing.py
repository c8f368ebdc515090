import json
import shutil
from pathlib import Path

import pytest

from lessonbook.git.remote import Remote
from lessonbook.review.outbox import Outbox
from tests.fleet import LESSONS, git, lesson_text, write

PORT = LESSONS["port"][1]


def change(node, id, old, new):
    draft = Path(node("edit", id)["path"])
    assert old in draft.read_text()
    return write(draft, draft.read_text().replace(old, new))


def approve(fleet, proposed):
    return fleet.owner("review", "approve", proposed["proposal"], "--yes")


def test_from_a_draft_to_a_hit_on_another_node(fleet):
    author, reader = fleet.join("author"), fleet.join("reader")
    proposed = author.propose()
    assert (proposed["state"], proposed["duplicates"]) == ("sent", [])
    reader("sync")
    assert reader.hits(PORT) == []
    assert [hit["reviewed"] for hit in reader.hits(PORT, "--pending")] == [False]
    approve(fleet, proposed)
    for node in (author, reader):
        node("sync")
        (hit,) = node.hits(PORT, "--pending")
        assert (hit["reviewed"], hit["status"], hit["evidence_level"]) == (True, "published", "E1")
    assert author("status")["proposals"][0]["state"] == "published"
    assert "Signed-off-by: author <author@example.com>" in git(fleet.remote, "log", "-1", "main")
    assert fleet.branches() == []


def test_the_commit_holds_only_the_lesson_and_touches_nothing(fleet, monkeypatch, tmp_path):
    owner = fleet.owner
    git(owner.root, "add", write(owner.root / "scratch.env", "x"))
    before = (owner.root / ".git" / "index").read_bytes(), git(owner.root, "rev-parse", "HEAD")
    owner.variables |= {"GIT_DIR": str(tmp_path), "GIT_INDEX_FILE": str(tmp_path / "index")}
    (id,) = owner.propose()["records"]
    assert git(fleet.remote, "diff", "--name-only", "main", *fleet.branches()) == f"lessons/{id}.md"
    assert before == (
        (owner.root / ".git" / "index").read_bytes(),
        git(owner.root, "rev-parse", "HEAD"),
    )


def test_offline_work_is_sent_once_even_if_the_clone_is_lost(fleet):
    agent = fleet.join("agent")
    fleet.go_offline()
    assert agent.propose()["state"] == "queued"
    assert agent("intake", "It broke")["state"] == "queued"
    assert (agent("sync")["online"], agent("status")["queued"]) == (False, 2)
    fleet.go_online()
    shutil.rmtree(agent.root)
    fleet.join("agent")("sync")
    queue = fleet.owner("review", "list")
    assert (len(queue["proposals"]), len(queue["notes"]), agent("status")["queued"]) == (1, 1, 0)


def test_a_refused_push_is_an_error_and_the_work_is_kept(fleet):
    agent, hook = fleet.join("agent"), fleet.refuse_pushes()
    reply = agent("propose", agent.draft()["path"], code=2)
    assert (reply["state"], "not today" in reply["error"]) == ("queued", True)
    assert "not today" in agent("sync", code=2)["error"]
    hook.unlink()
    assert agent("sync")["proposals"][0]["state"] == "sent"


def test_proposing_again_updates_the_same_proposal(fleet, home):
    agent = fleet.join("agent")
    file = write(home / "scratch.md", lesson_text())
    first = agent("propose", file)
    commit = git(fleet.remote, "rev-parse", *fleet.branches())
    assert agent("propose", file)["proposal"] == first["proposal"]
    assert git(fleet.remote, "rev-parse", *fleet.branches()) == commit
    assert (
        agent("propose", write(file, lesson_text(solution="Better.")))["proposal"]
        == first["proposal"]
    )
    assert "+Better." in fleet.owner("review", "show", first["proposal"])["diff"]
    assert agent("propose", write(file, lesson_text("lock")))["proposal"] != first["proposal"]
    assert len(fleet.branches()) == 2


def test_a_reviewers_edit_survives_a_revision(fleet, tmp_path):
    agent = fleet.join("agent")
    proposed = agent.propose()
    (id,), branch = proposed["records"], f"lessons/{proposed['proposal']}"
    git(tmp_path, "clone", "-q", "-b", branch, fleet.url, "reviewer")
    file = tmp_path / "reviewer" / "lessons" / f"{id}.md"
    write(file, file.read_text().replace("still listens", "is still listening"))
    git(file.parent, "commit", "-qsam", "Reword")
    git(file.parent, "push", "-q")
    agent("propose", change(agent, id, "It runs.", "It answers."))
    agent("propose", change(agent, id, "It answers.", "It replies."))
    approve(fleet, proposed)
    shown = fleet.owner("show", id)
    assert ("is still listening" in shown["cause"], shown["verification"]) == (True, "It replies.")


def test_a_revision_that_waited_while_the_first_was_approved_is_not_lost(fleet):
    agent = fleet.join("agent")
    proposed = agent.propose()
    (id,) = proposed["records"]
    fleet.go_offline()
    agent("propose", change(agent, id, "It runs.", "It answers."))
    fleet.go_online()
    approve(fleet, proposed)
    agent("sync")
    (sequel,) = fleet.owner("review", "list")["proposals"]
    fleet.owner("review", "approve", sequel["id"], "--yes")
    assert fleet.owner("show", id)["verification"] == "It answers."


def test_a_stale_clone_undoes_nothing(fleet):
    id, behind = fleet.publish(), fleet.join("behind")
    stale = change(behind, id, "It runs.", "It answers.")
    fleet.owner("retract", id, "--why", "It was wrong", "--direct")
    approve(fleet, behind.propose("lock"))
    assert "retracted" in behind("propose", stale, code=2)["error"]
    assert "It answers." in stale.read_text()
    assert fleet.owner("show", id)["warnings"] == [
        f"{id} is retracted: do not rely on it. It was wrong"
    ]


def test_a_retraction_outlives_an_edit_that_was_waiting(fleet):
    id, agent = fleet.publish(), fleet.join("agent")
    edit = agent("propose", change(agent, id, "It runs.", "It answers."))
    approve(fleet, agent("retract", id, "--why", "It was wrong"))
    fleet.owner("review", "approve", edit["proposal"], "--yes", code=2)
    assert fleet.owner.hits(PORT) == []


def test_edits_merge_three_ways_even_on_adjacent_fields(fleet):
    id, first, second = fleet.publish(), fleet.join("first"), fleet.join("second")
    one = first("propose", change(first, id, "domain: ops", "domain: net"))
    two = second("propose", change(second, id, "tags: [ops]", "tags: [port]"))
    approve(fleet, one)
    approve(fleet, two)
    shown = fleet.owner("show", id)
    assert (shown["domain"], shown["tags"]) == ("net", ["port"])


def test_a_true_conflict_is_settled_through_edit(fleet):
    id, agent = fleet.publish(), fleet.join("agent")
    draft = change(agent, id, "It runs.", "Mine.")
    fleet.owner("propose", change(fleet.owner, id, "It runs.", "Theirs."), "--direct")
    assert "lessons edit" in agent("propose", draft, code=2)["error"]
    agent("sync")
    agent("edit", id)
    assert "merge conflict" in agent("propose", draft, code=1)["findings"][0]["message"]
    write(draft, draft.read_text().split("<<<<<<<")[0] + "Both.\n")
    approve(fleet, agent("propose", draft))
    assert fleet.owner("show", id)["verification"] == "Both."


def test_a_copy_of_a_published_lesson_cannot_replace_it(fleet, home):
    id, agent = fleet.publish(), fleet.join("agent")
    copy = write(home / "copy.md", (agent.root / "lessons" / f"{id}.md").read_text() + "More.\n")
    assert f"lessons edit {id}" in agent("propose", copy, code=2)["error"]


def test_broken_front_matter_is_not_retracted_into_two_blocks(fleet):
    broken = lesson_text().replace("[ops]", "[a, b")
    fleet.commit({"lessons/x.md": broken})
    assert "Line 4" in fleet.owner("retract", "x", "--why", "Wrong", "--direct", code=2)["error"]
    assert (fleet.owner.root / "lessons" / "x.md").read_text() == broken


def test_an_old_lessons_faults_do_not_stop_its_retraction(fleet):
    fleet.commit({"lessons/x.md": "# Old\n\nNo sections at all.\n"})
    approve(fleet, fleet.join("agent")("retract", "x", "--why", "Outdated"))
    assert fleet.owner("list")["lessons"] == []


def test_lint_errors_point_into_the_authors_file(fleet, home):
    file = write(home / "x.md", lesson_text(cause="TODO"))
    (finding,) = fleet.owner("propose", file, code=1)["findings"]
    assert (finding["path"], finding["line"]) == (str(file), 13)
    assert fleet.branches() == []


@pytest.mark.parametrize("published", [True, False])
def test_a_duplicate_is_named_before_anything_is_sent(fleet, published):
    agent = fleet.join("agent")
    id = fleet.publish() if published else fleet.owner.propose()["records"][0]
    before = fleet.branches()
    draft = agent.draft(title="Port is taken at start-up", solution="Stop the process that has it.")
    reply = agent("propose", draft["path"], code=2)
    assert [each["id"] for each in reply["duplicates"]] == [id]
    assert f"lessons confirm {id}" in reply["error"]
    assert fleet.branches() == before
    agent("confirm", id)
    sent = agent("propose", draft["path"], "--allow-duplicate")
    assert fleet.owner("review", "show", sent["proposal"])["duplicates"][0]["id"] == id


def test_direct_is_for_maintainers_as_the_default_branch_lists_them(fleet):
    agent = fleet.join("agent")
    settings = agent.root / "lessons.toml"
    write(settings, settings.read_text().replace("owner@", "agent@"))
    assert "maintainer" in agent("propose", agent.draft()["path"], "--direct", code=2)["error"]
    assert agent("status")["proposals"] == []


class Killed(BaseException):
    pass


@pytest.mark.parametrize("decision", [None, "approve", "reject"])
@pytest.mark.parametrize("step", ["before the push", "after the push"])
def test_a_crash_while_sending_sends_nothing_twice(fleet, monkeypatch, step, decision):
    agent, push = fleet.join("agent"), Remote.push

    def dying(remote, updates, **options):
        if step == "after the push":
            push(remote, updates, **options)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Remote, "push", dying)
        agent.propose()
    if step == "before the push":
        agent("sync")
    (proposal,) = fleet.owner("review", "list")["proposals"]
    if decision:
        flags = ["--yes"] if decision == "approve" else ["--why", "No"]
        fleet.owner("review", decision, proposal["id"], *flags)
    agent("sync")
    expected = {None: "sent", "approve": "published", "reject": "rejected"}[decision]
    assert [each["state"] for each in agent("status")["proposals"]] == [expected]
    assert len(fleet.branches()) == (decision is None)


def test_agents_share_one_clone(fleet):
    agent = fleet.join("agent")
    running = [agent.start("propose", agent.draft(name)["path"], "--json") for name in LESSONS]
    assert [json.loads(process.communicate()[0])["state"] for process in running] == ["sent"] * 3
    assert len(fleet.branches()) == 3


def test_a_damaged_outbox_item_holds_up_no_other(fleet):
    agent = fleet.join("agent")
    fleet.go_offline()
    agent.propose()
    fleet.go_online()
    state = next((agent.home / "corpora").iterdir())
    write(state / "outbox" / "torn.json", '{"format": 1, "id"')
    assert "torn.json is damaged" in agent("sync")["warnings"][0]
    assert [item.state for item in Outbox(state / "outbox").items()] == ["sent"]
