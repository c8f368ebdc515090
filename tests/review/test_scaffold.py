import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lessonbook.config import Settings, parse_toml, settings_from
from lessonbook.errors import LessonsError
from lessonbook.records.lint import lint
from lessonbook.records.secrets import Gate
from lessonbook.review.scaffold import Scaffold, corpus_files, lesson_template
from tests.forge.fixtures import hosted  # noqa: F401
from tests.forge.team import Team

CHOICES = {
    "id": "5f0c2b7e91d4",
    "email": "o'neil+x@example.com",
    "login": "maint",
    "forge": "gitea",
    "fleet": False,
    "install": "",
    "branch": "main",
}
TOOLS = f"{os.environ['PATH']}:{Path(sys.executable).parent}:{Path(__file__).parents[2]}/.tools/bin"


def write_corpus(folder, **choices):
    for path, text in corpus_files(Scaffold(**CHOICES | choices)).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


@pytest.mark.parametrize(("fleet", "share"), [(False, "counts"), (True, "all")])
def test_the_settings_read_back(fleet, share):
    source = './a "b"\\c\n[= id =]'
    text = corpus_files(Scaffold(**CHOICES | {"fleet": fleet, "install": source}))["lessons.toml"]
    assert settings_from(parse_toml(text.encode())) == Settings(
        "5f0c2b7e91d4", ("o'neil+x@example.com",), ("maint",), "gitea", source, share, trust=fleet
    )


def test_no_file_trips_the_gate():
    for path, text in corpus_files(Scaffold(**CHOICES)).items():
        assert lint(text.encode(), path, None, Gate()) == []


def test_the_check_runs_as_the_default_branch_has_it_and_with_no_secret():
    check = corpus_files(Scaffold(**CHOICES))[".github/workflows/lessons-check.yml"]
    assert "\n  pull_request_target:\n" in check and "secrets." not in check.replace(
        "detect_secrets.", ""
    )


def test_code_owners_without_a_login():
    files = corpus_files(Scaffold(**CHOICES | {"login": ""}))
    assert files[".github/CODEOWNERS"].endswith("\n* o'neil+x@example.com\n")
    assert all(line.startswith("#") for line in files["CODEOWNERS"].splitlines())


@pytest.mark.parametrize("name", ["email", "login", "branch"])
@pytest.mark.parametrize("value", ["${{ secrets.X }}", "a\nb", "a;b"])
def test_text_that_would_become_code_is_refused(name, value):
    with pytest.raises(LessonsError, match="cannot be a corpus's"):
        corpus_files(Scaffold(**CHOICES | {name: value}))


def test_the_template_passes_lint_only_once_it_is_filled_in():
    template = lesson_template()
    assert corpus_files(Scaffold(**CHOICES))["TEMPLATE.md"] == template
    findings = lint(template.encode(), "a.md", "lesson", Gate())
    assert ["placeholder" in finding.message for finding in findings] == [True] * 7
    filled = re.sub(r"(?m)^# (?=\w+:)", "", re.sub("<[a-z][^>]+>", "something", template))
    assert lint(filled.encode(), "a.md", "lesson", Gate()) == []


@pytest.mark.parametrize("command", [["actionlint"], ["zizmor", "--offline"]], ids=lambda c: c[0])
def test_the_workflows_pass_their_linters(command, tmp_path):
    if not shutil.which(command[0], path=TOOLS):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"No {command[0]}.")
    write_corpus(tmp_path)
    check, curate = (tmp_path / ".github/workflows").iterdir()
    done = subprocess.run(
        [*command, check, curate], env={"PATH": TOOLS}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("hosted", ["gitea"], indirect=True)
def test_gitea_reads_the_forms_and_code_owners(hosted, tmp_path):  # noqa: F811
    team = Team(hosted, tmp_path)
    write_corpus(tmp_path)
    team.git("add", ".")
    team.git("commit", "-m", "Start the corpus")
    pull = team.propose()
    forms = hosted.call("outsider", "GET", "/issue_templates")
    assert {form["name"] for form in forms} == {
        "New lesson",
        "Failure note",
        "Wrong or stale lesson",
    }
    reviewers = hosted.call("maint", "GET", f"/pulls/{pull.number}")["requested_reviewers"]
    assert [reviewer["login"] for reviewer in reviewers] == ["maint"]
