"""The README that `init` gives a corpus."""

import pytest

from tests.fleet import TOKEN, Node, git, write


@pytest.fixture
def owner(tmp_path):
    (tmp_path / "corpus").mkdir()
    git(tmp_path / "corpus", "init", "-q", "-b", "main")
    return Node("owner", tmp_path / "state", tmp_path / "corpus")


def test_it_is_pushed_without_a_local_path_and_is_no_lesson(fleet):
    text = git(fleet.remote, "show", "main:README.md")
    assert "lessons join URL" in text and str(fleet.folder) not in text
    for node in (fleet.owner, fleet.join("ann")):
        assert node.hits("Failures that our agents and people have met", "--all") == []
        assert node("lint")["findings"] == []


@pytest.mark.parametrize(
    ("remote", "shown"),
    [
        (f"https://me:{TOKEN}@example.com/acme/k.git?key=1", "https://example.com/acme/k.git"),
        ("git@example.com:acme/k.git", "git@example.com:acme/k.git"),
        ("ssh://me:pw@example.com:2222/k.git", "ssh://example.com:2222/k.git"),
        ("https://example.com/a;reboot", "URL"),
    ],
    ids=["token", "scp", "ssh", "shell"],
)
def test_it_names_the_remote_without_a_credential(owner, remote, shown):
    git(owner.root, "remote", "add", "origin", remote)
    owner("init", owner.root, "--forge", "git")  # without --remote, nothing is fetched or pushed
    assert (owner.root / "README.md").read_text().split("lessons join ")[1].split()[0] == shown


@pytest.mark.parametrize("name", ["README.md", "Readme.rst", ".github/readme.md"])
def test_a_readme_that_exists_stays_the_only_one(owner, name):
    own = write(owner.root / name, "Mine")
    assert "README.md" not in owner("init", owner.root)["created"]
    assert own.read_text() == "Mine"
