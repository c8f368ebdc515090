from pathlib import Path

import pytest

from tests.fleet import LESSONS, TOKEN, lesson_text, write


def test_a_new_draft_is_clean_searchable_and_outside_the_corpus(solo):
    draft = solo.draft(title="KeyError: retry bug #42", error="Address already in use")
    assert solo("lint", draft["path"])["findings"] == []
    assert not Path(draft["path"]).is_relative_to(solo.root)
    (hit,) = solo.hits(LESSONS["port"][1])
    assert (hit["title"], hit["reviewed"], hit["status"]) == (
        "KeyError: retry bug #42",
        False,
        "draft",
    )
    solo("discard", draft["id"])
    assert solo("list")["lessons"] == []


def test_a_title_cannot_choose_the_path(solo):
    draft = solo("new", "--title", "../../数据库", "--domain", "../..")
    assert draft["id"].startswith("general/lesson-")


def test_nothing_prompts_without_a_terminal(solo):
    solo.variables["EDITOR"] = "false"
    assert "--title" in solo("new", code=2)["error"]


def test_the_editor_fills_the_template(solo, tmp_path):
    solo.variables["EDITOR"] = "true"
    assert "not changed" in solo("new", "--editor", code=2)["error"]
    solo.variables["EDITOR"] = f"cp {write(tmp_path / 'typed.md', lesson_text())}"
    assert Path(solo("new", "--editor")["path"]).read_text() == lesson_text()


def test_typed_text_outlives_a_refusal(solo, tmp_path):
    typed = lesson_text(solution=f"Use {TOKEN}")
    solo.variables["EDITOR"] = f"cp {write(tmp_path / 'typed.md', typed)}"
    error = solo("new", "--editor", code=2)["error"]
    assert Path(error.split("Your text is in ")[1].split(":")[0]).read_text() == typed
    assert solo("list")["lessons"] == []


@pytest.mark.parametrize(
    "command",
    [
        ("new", "--title", TOKEN),
        ("new", "--title", "x", "--tag", TOKEN),
        ("new", "--title", "x", "--solution", f"```\n{TOKEN}\n```"),
        ("flag", "{id}", "--reason", "wrong", "--note", TOKEN),
        ("retract", "{id}", "--why", TOKEN),
        ("intake", "x" * 80 + " " + TOKEN),
        ("mistake", "--command", f"deploy {TOKEN}", "--lesson", "x"),
        ("memory", "add", "--kind", "summary", TOKEN),
        ("claim", "set", TOKEN, "1"),
        ("claim", "resolve", "key", TOKEN, "--why", "x"),
        ("propose", "{file}"),
    ],
    ids=lambda command: command[0],
)
def test_no_route_stores_or_sends_a_secret(fleet, home, command):
    id, agent = fleet.publish(), fleet.join("agent")
    file = write(home / "leak.md", lesson_text("lock", title=f"Leak {TOKEN}"))
    command = [word.format(id=id, file=file) for word in command]
    assert "secret" in agent(*command, code=2)["error"]
    agent(*command, "--redact")
    agent.hits(f"denied for {TOKEN}")
    agent("sync")
    assert fleet.holds(TOKEN[4:16]) == fleet.holds(TOKEN[4:16].lower()) == []
