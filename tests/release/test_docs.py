import doctest
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from docs import make_commands
from lessonbook.review.scaffold import Scaffold, corpus_files
from lessonbook.state import data_home
from tests.fleet import Fleet, Node
from tests.hooks import Talk, checkout
from tests.hub.test_proof import talks
from tests.release.commands import commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_command_reference_is_current():
    assert make_commands.PAGE.read_text() == make_commands.page(), "Run `make docs`."


def test_every_command_and_option_is_explained():
    for _, command in commands():
        assert all([command.help, *(each.help for each in command.params)]), command.name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_shows_what_is_printed(home):
    shop = checkout(home / "shop", "https://example.com/acme/shop.git")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    conversations = (Talk(Node("owner", data_home()), f"s{n}", shop) for n in range(9))
    printed = []

    def check(shown, text):
        printed.append(text)
        expected = re.escape(" ".join(shown.split())).replace("…", ".*")
        assert re.fullmatch(expected, " ".join(text.split())), text

    def build():
        error = "error: no deploy target is set for the shop bundle"
        return next(conversations).fails("./build.sh", error)

    def run(command):
        for start in re.findall(r"(\S+)…", command):  # an id that was printed before
            command = command.replace(f"{start}…", re.search(rf"{start}\S+", "".join(printed))[0])
        done = subprocess.run(
            ["sh", "-c", command], env=environment, cwd=shop, capture_output=True, text=True
        )
        assert done.returncode <= 1, done.stderr
        return done.stdout

    environment["LESSONS_HOME"] = str(data_home())
    for kind, block in re.findall(
        r"(?s)```(console|text)\n(.*?)```", (ROOT / "README.md").read_text()
    ):
        if kind == "text" and "agents have met" in block:
            check(block, next(conversations).starts())
        elif kind == "text":
            check(block, build() or build())  # nobody is asked about a first occurrence
        for command, shown in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block):
            if command == "lessons report":
                talks(Node("owner", data_home()), 540, 32)
                talks(Node("owner", data_home()), 60, 15, held_out=True)
            check(shown, run(command))
    assert len(printed) > 8


def test_the_project_is_a_corpus_made_from_the_templates(solo):
    settings = tomllib.loads((ROOT / "lessons.toml").read_text())
    scaffold = Scaffold(
        id=settings["id"],
        email=settings["maintainers"][0]["email"],
        login=settings["maintainers"][0]["login"],
        forge=settings["forge"],
        fleet=False,
        install=settings["install"],
        branch="main",
    )
    files = corpus_files(scaffold)
    del files["lessons/.gitkeep"], files["README.md"]
    for path, text in files.items():
        assert (ROOT / path).read_text().startswith(text), path
    assert solo("lint", "--repo", ROOT)["findings"] == []


def test_the_examples_of_the_python_api_run(tmp_path, home):
    node = Fleet(tmp_path, "--starter", "--fleet").join("ada")
    os.chdir(home)  # in a project, the lesson that is confirmed would be given at the start
    assert doctest.testfile(str(ROOT / "docs" / "failures.md"), module_relative=False) == (0, 3)
    page = str(ROOT / "docs" / "api.md")
    with mock.patch.dict(os.environ, node.environment):
        done = doctest.testfile(page, module_relative=False, optionflags=doctest.ELLIPSIS)
    assert (done.failed, done.attempted > 10) == (0, True)


def test_the_manual_stays_short():
    words = {page.name: len(page.read_text().split()) for page in ROOT.glob("docs/*.md")}
    assert words["guide.md"] < 2000
    assert sum(words.values()) - words["commands.md"] <= 24_000
