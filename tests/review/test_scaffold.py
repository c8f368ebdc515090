import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from lessonbook.config import Settings, parse_toml, settings_from
from lessonbook.errors import LessonsError
from lessonbook.records.lint import lint
from lessonbook.records.secrets import Gate
from lessonbook.review.scaffold import corpus_files, lesson_template
from tests.forge.fixtures import hosted  # noqa: F401
from tests.forge.team import Team

CHOICES = {
    "id": "5f0c2b7e91d4",
    "maintainer_email": "o'neil+x@example.com",
    "maintainer_login": "maint",
    "forge": "gitea",
    "fleet": False,
    "install_source": "",
    "default_branch": "main",
}
WHEEL = "probe-1-py3-none-any.whl"
TOOLS = f"{os.environ['PATH']}:{Path(sys.executable).parent}:{Path(__file__).parents[2]}/.tools/bin"


def write_corpus(folder, **choices):
    for path, text in corpus_files(**CHOICES | choices).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


@pytest.mark.parametrize(("fleet", "share"), [(False, "explicit"), (True, "all")])
def test_the_settings_read_back(fleet, share):
    source = './a "b"\\c\n[= id =]'
    text = corpus_files(**CHOICES | {"fleet": fleet, "install_source": source})["lessons.toml"]
    assert settings_from(parse_toml(text.encode())) == Settings(
        "5f0c2b7e91d4", ("o'neil+x@example.com",), ("maint",), "gitea", source, share, fleet
    )


def test_no_file_trips_the_gate():
    for path, text in corpus_files(**CHOICES).items():
        assert lint(text.encode(), path, None, Gate()) == []


def test_code_owners_without_a_login():
    files = corpus_files(**CHOICES | {"maintainer_login": ""})
    assert files[".github/CODEOWNERS"].endswith("\n* o'neil+x@example.com\n")
    assert all(line.startswith("#") for line in files["CODEOWNERS"].splitlines())


@pytest.mark.parametrize("name", ["maintainer_email", "maintainer_login", "default_branch"])
@pytest.mark.parametrize("value", ["${{ secrets.X }}", "a\nb", "a;b"])
def test_text_that_would_become_code_is_refused(name, value):
    with pytest.raises(LessonsError, match="cannot be a corpus's"):
        corpus_files(**CHOICES | {name: value})


def test_the_template_passes_lint_only_once_it_is_filled_in():
    template = lesson_template()
    assert corpus_files(**CHOICES)["TEMPLATE.md"] == template
    findings = lint(template.encode(), "a.md", "lesson", Gate())
    assert ["placeholder" in finding.message for finding in findings] == [True] * 7
    filled = re.sub(r"(?m)^# (?=\w+:)", "", re.sub("<[^>]+>", "something", template))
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


def run_workflow(team, name, runner, context):
    """Run a workflow's steps as a runner does, up to the first that fails."""
    site, _, repository = team.hosted.url.removesuffix(".git").partition("/maint/")
    workflow = yaml.safe_load(corpus_files(**CHOICES)[f".github/workflows/lessons-{name}.yml"])
    (job,) = workflow["jobs"].values()
    (runner / "work").mkdir()
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GITHUB_SERVER_URL": site,
        "GITHUB_REPOSITORY": f"maint/{repository}",
        "RUNNER_TEMP": str(runner),
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    context = {"github.token": team.hosted.tokens["outsider"], **context}
    for step in job["steps"]:
        variables = {
            key: re.sub(r"\${{ (.+) }}", lambda match: str(context[match[1]]), value)
            for key, value in (job.get("env", {}) | step.get("env", {})).items()
        }
        done = subprocess.run(
            ["bash", "-ec", step["run"]],
            cwd=runner / "work",
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            break
    return done


def corpus_with_proposal(repository, folder, install):
    """The tool is a wheel that echoes its arguments. The proposal tries to swap it for another."""
    team = Team(repository, folder)
    write_corpus(folder, install_source=install)
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        wheel.writestr("probe.py", "import sys\ndef main(): print(*sys.argv[1:])")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: probe\nVersion: 1",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
            "RECORD": "",
            "entry_points.txt": "[console_scripts]\nlessons = probe:main",
        }.items():
            wheel.writestr(f"probe-1.dist-info/{name}", text)
    team.git("add", ".")
    team.git("commit", "-m", "Start the corpus")
    team.commit("swap", "lessons.toml", 'install = "./other"')
    team.push("main")
    team.push("swap", who="outsider", url=team.outsider.fork())
    pull = team.outsider.ensure_pull("main", "swap", "Title", "", from_fork=True)
    event = {
        "number": pull.number,
        "base.sha": team.git("rev-parse", "main"),
        "head.sha": pull.commit,
    }
    return team, {f"github.event.pull_request.{key}": value for key, value in event.items()}


@pytest.mark.parametrize("hosted", ["github"], indirect=True)
def test_the_workflows_run_the_tool_that_the_base_names(hosted, tmp_path, tmp_path_factory):  # noqa: F811
    team, event = corpus_with_proposal(hosted, tmp_path, f"./{WHEEL}")
    _, base, head = event.values()
    runner = tmp_path_factory.mktemp("runner")
    done = run_workflow(team, "check", runner, event)
    assert done.stdout == f"review check --base {base} --head {head}\n", done.stderr
    assert team.git("-C", runner / "work", "rev-list", "--count", head) == "3"
    assert hosted.tokens["outsider"] not in (runner / "work/.git/config").read_text()

    shutil.rmtree(runner / "work")
    done = run_workflow(team, "curate", runner, {"secrets.LESSONS_TOKEN": "set"})
    assert done.stdout == "curate\n", done.stderr
    assert team.git("-C", runner / "work", "config", "user.email") == CHOICES["maintainer_email"]


@pytest.mark.parametrize("hosted", ["github"], indirect=True)
@pytest.mark.parametrize("install", ["", "lessonbook"])
def test_the_tool_is_never_installed_by_name(hosted, tmp_path, tmp_path_factory, install):  # noqa: F811
    team, event = corpus_with_proposal(hosted, tmp_path, install)
    done = run_workflow(team, "check", tmp_path_factory.mktemp("runner"), event)
    assert done.returncode == 1
    assert "Set install in lessons.toml on main" in done.stdout
