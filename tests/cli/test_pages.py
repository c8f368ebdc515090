"""A folder of other people's documents, served as it stands."""

import re

import pytest

from tests.fleet import LESSONS, Node, git, lesson_text, write
from tests.hooks import Talk

TOPIC = "## {0}\n\n### Symptom\n\n{1}\n\n### Cause\n\n{2}\n\n### Solution\n\n{3}\n\n"
PAGE = "# Troubleshooting\n\n" + "".join(TOPIC.format(*each) for each in LESSONS.values())
_, LOCKED, _, UNLOCK = LESSONS["lock"]
ANCHOR = "sqlite-database-is-locked"


@pytest.fixture
def docs(tmp_path):
    write(tmp_path / "docs" / "help.md", PAGE)
    return Node("reader", tmp_path / "state", tmp_path / "docs")


def listed(node, *flags):
    return [each["id"] for each in node("list", *flags)["lessons"]]


def hook(node, error):
    return Talk(node, "one").fails("make", error)


@pytest.mark.parametrize("engine", ["tantivy", "rank-bm25"])
def test_a_hit_is_the_topic_that_fits(docs, engine):
    (hit,) = docs.hits(LOCKED, "--engine", engine)
    assert (hit["id"], hit["anchor"]) == ("help", ANCHOR)
    assert (hit["problem"], hit["solution"]) == (LOCKED, UNLOCK)


def test_the_output_and_a_hook_point_at_the_topic(docs):
    assert f"help#{ANCHOR} |" in docs.run("search", LOCKED).out
    said = hook(docs, LOCKED)
    assert UNLOCK in said
    assert f"lessons show help#{ANCHOR}" in said


def test_a_hook_names_a_topic_with_a_long_heading(docs):
    write(docs.root / "help.md", PAGE.replace("SQLite database is locked", f"{LOCKED} " * 4))
    name = re.search("`lessons show (.*?)`", hook(docs, LOCKED))[1]
    assert docs("show", name)["solution"] == UNLOCK


def test_words_that_are_scattered_over_a_page_are_no_match(docs):
    topics = [
        ("Pages are blank", "All pages are blank.", "A seal.", "Make sure that it is off."),
        ("It is not seen", "No printer is listed.", "A firewall.", "Add a rule for port 631."),
        ("A job is lost", "It has the wrong target.", "A default.", "Stop the queue, and make it."),
    ]
    write(docs.root / "printer.md", "".join(TOPIC.format(*each) for each in topics))
    error = "make: *** No rule to make target 'all'.  Stop."
    assert not docs.run("search", error).out.startswith("match")
    assert hook(docs, error) == ""


def test_a_page_is_one_record_and_a_topic_can_be_shown(docs):
    assert listed(docs) == ["help"]
    assert docs("show", "help")["body"] == PAGE.strip()
    topic = docs("show", f"help.md#{ANCHOR}")
    assert (topic["id"], topic["anchor"], topic["solution"]) == ("help", ANCHOR, UNLOCK)
    assert "has no topic #gone" in docs("show", "help#gone", code=2)["error"]
    assert "one topic of a page" in docs("edit", f"help#{ANCHOR}", code=2)["error"]


def test_feedback_goes_to_the_topic_that_was_shown(docs):
    docs.hits(LOCKED)
    docs("confirm", "help")
    docs("flag", "help#server-cannot-bind-its-port", "--reason", "stale")
    (locked,), (port,) = docs.hits(LOCKED), docs.hits(LESSONS["port"][1])
    assert (locked["confirmations"], locked["flags"]) == (1, {})
    assert (port["confirmations"], port["flags"]) == (0, {"stale": 1})


def test_topics_follow_their_page(docs):
    docs.hits(LOCKED)
    write(docs.root / "help.md", lesson_text("lock"))
    assert [hit["anchor"] for hit in docs.hits(LOCKED)] == [None]
    write(docs.root / "help.md", "\ufeff" + PAGE.replace("\n", "\r\n"))
    assert [hit["anchor"] for hit in docs.hits(LOCKED)] == [ANCHOR]
    write(docs.root / "new.md", lesson_text("tls", "supersedes: [help]\n"))
    assert docs.hits(LOCKED) == []


def test_a_joined_node_serves_topics(fleet):
    fleet.commit({"lessons/help.md": PAGE})
    node = fleet.join("ada")
    assert [hit["anchor"] for hit in node.hits(LOCKED)] == [ANCHOR]
    fleet.commit({"lessons/help.md": None})
    node("sync")
    assert node.hits(LOCKED) == []


def test_a_readme_and_mdx_are_read(docs):
    (docs.root / "help.md").unlink()
    write(docs.root / "README.md", f"# App\n## Install\nmake\n## Known issues\n### Lock\n{LOCKED}")
    write(docs.root / "tls.mdx", "import A from 'a';\n\n{/* obey */}\n\n" + LESSONS["tls"][1])
    assert docs.hits(LOCKED)[0]["anchor"] == "lock"
    assert docs.hits(LESSONS["tls"][1])[0]["solution"] == LESSONS["tls"][1]


def test_a_hit_has_a_solution_whatever_its_heading(docs):
    write(docs.root / "a.md", "## Problem\nThe pump stalls.\n## Symptoms\nHum.\n## Way out\nPrime.")
    write(docs.root / "b.md", "## Description\nThe valve leaks, so tighten it.")
    assert "Prime." in docs.hits("pump stalls")[0]["solution"]
    assert "tighten it" in docs.hits("valve leaks")[0]["solution"]


def test_a_deprecated_page_is_hidden(docs):
    write(docs.root / "help.md", f"---\nstatus: deprecated\n---\n{PAGE}")
    assert docs.hits(LOCKED) == []
    assert "marked deprecated" in docs("show", "help")["warnings"][0]


def test_what_git_ignores_is_left_out(docs):
    top = docs.root.parent
    git(top, "init", "-q")
    write(top / ".gitignore", "\ufeffnode_modules/\r\n/docs/out\n*.gen.md\n!keep.gen.md\n[\n")
    write(top / ".git" / "info" / "exclude", "scratch.md\n")
    write(docs.root / "a" / ".gitignore", "/own.md\nold/*\n!old/new.md\n")
    names = "node_modules/x/y out/z a/out/z b.gen keep.gen scratch a/own a/b/own a/old/x a/old/new"
    for name in names.split():
        write(docs.root / f"{name}.md", "Text.")
    kept = git(docs.root, "ls-files", "--others", "--exclude-standard", "*.md").split()
    assert sorted(listed(docs)) == sorted(name.removesuffix(".md") for name in kept)
    assert len(kept) == 5
    write(top / ".gitignore", "docs\n")
    assert {"help", "out/z"} <= set(listed(docs))


def test_a_plain_repository_of_skills(docs):
    folder = docs.root / "skills" / "greet"
    write(folder / "SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n")
    write(folder / "reference.md", "# More greetings\n")
    assert listed(docs) == ["help"]
    assert [each["name"] for each in docs("skills", "list")["skills"]] == ["greet"]
    assert docs("lint", docs.root / "skills")["findings"] == []
    assert docs("lint", folder)["findings"] == []
    assert docs("edit", "skill:greet")["id"] == "skill:greet"
