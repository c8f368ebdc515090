"""A harvested fix reaches a model only once it has earned that."""

import pytest

from lessonbook.shell.effects import may_edit_files
from tests.hooks import Talk
from tests.hosts import transcripts
from tests.hub.test_harvest import events, session

FAILED, ERROR = "git push", "fatal: The current branch dev has no upstream branch."
FIX = "git push -u origin HEAD"


def harvest(node, folder, name, *steps):
    file = session(node.home, name, *(steps or [(FAILED, ERROR), FIX]))
    file.write_text(file.read_text().replace(transcripts.CWD, str(folder)))
    return node("harvest", file, "--host", "claude-code")


def test_the_same_fix_in_two_conversations_of_a_project_earns_it(fleet, shop, blog):
    ada = fleet.join("ada")
    harvest(ada, shop, "one")
    harvest(ada, blog, "two")
    harvest(ada, shop, "three", (FAILED, ERROR), "git push origin dev")
    assert Talk(ada, "a", shop).fails(FAILED, ERROR) == ""
    assert ada.hits(ERROR) == []
    assert "Only a lead" in ada.hits(ERROR, "--all", "--kind", "mistake")[0]["warnings"][0]
    assert ada("curate", "--dry-run")["proposals"] == []
    harvest(ada, shop, "four")
    assert FIX in Talk(ada, "a", shop).fails(FAILED, ERROR)
    assert Talk(ada, "b", blog).fails(FAILED, ERROR) == ""
    assert Talk(ada, "c", shop).begins(FAILED) == ""


def test_a_confirmation_earns_it(fleet, shop):
    ada = fleet.join("ada")
    harvest(ada, shop, "one")
    ada("confirm", f"mistake:{events(ada, 'mistake')[0]['id']}")
    assert FIX in Talk(ada, "a", shop).fails(FAILED, ERROR)


def test_a_dismissed_flag_no_longer_counts_against_it(fleet, shop):
    for name in ("one", "two"):
        harvest(fleet.owner, shop, name)
    leads = [f"mistake:{event['id']}" for event in events(fleet.owner, "mistake")]
    for lead in leads:
        fleet.owner("--agent", "bo", "flag", lead, "--reason", "wrong")
    assert Talk(fleet.owner, "a", shop).fails(FAILED, ERROR) == ""
    fleet.owner("review", "dismiss", *leads, "--why", "That was another remote.")
    assert FIX in Talk(fleet.owner, "b", shop).fails(FAILED, ERROR)


def test_a_slip_or_a_fix_that_changes_files_is_no_lead(fleet, shop):
    for name, steps in {
        "slip": [("python a.py", "SyntaxError: invalid syntax"), "python a.py --fast"],
        "edit": [(FAILED, ERROR), "git checkout app/models.py", FAILED],
    }.items():
        assert harvest(fleet.owner, shop, name, *steps)["mistakes"] == 0


def test_curate_limits_a_lead_to_its_project_and_warns_of_no_command_that_usually_works(
    fleet, shop
):
    for name in ("ada", "bo"):
        node = fleet.join(name)
        harvest(node, shop, name, FAILED, FAILED, (FAILED, ERROR), FIX)
        node("sync")
    (proposal,) = fleet.owner("curate")["proposals"]
    diff = fleet.owner("review", "show", proposal["id"])["diff"]
    assert ("projects: [acme/shop]" in diff, "triggers" in diff) == (True, False)


@pytest.mark.parametrize(
    ("fix", "edits"),
    [
        ("pip install six\npython run.py 2>&1 >/dev/null", False),
        ("export LANG=C.UTF-8\npython run.py", False),
        ("git fetch origin", False),
        ("git stash", True),
        ("git restore .", True),
        ("git branch -D dev", True),
        ("sed -i s/a/b/ run.py", True),
        ("echo x >> settings.py", True),
        ("cat > run.py <<EOF\nx\nEOF", True),
        ("python apply_fix.py\npython run.py", True),
        ("sudo rm -r build", True),
        ("ruff check --fix .", True),
        ("cargo clean", True),
    ],
)
def test_what_counts_as_changing_files(fix, edits):
    assert may_edit_files(fix, "python run.py") == edits
