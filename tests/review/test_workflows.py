"""The generated workflows' steps in a shell, against the GitHub stand-in."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
import yaml

from tests.fleet import LESSONS, WITH_WHEEL, git, lesson_text, write
from tests.forge.github_fleet import GitHubFleet
from tests.forge.github_state import APP

PLANTED = "AKIA" + "Q3EGRZ7XW5NB4KJT"


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """All that is installed here except the tool itself, so that pip needs no package index."""
    folder = tmp_path_factory.mktemp("libraries")
    sites = dict.fromkeys(Path(each.locate_file("")) for each in distributions())
    for entry in (
        entry for site in sites if site.name == "site-packages" for entry in site.iterdir()
    ):
        if "lessonbook" not in entry.name and not (folder / entry.name).exists():
            (folder / entry.name).symlink_to(entry)
    return folder


class Runner:
    def __init__(self, fleet, folder, libraries):
        self.fleet, self.temp, self.work = fleet, folder, folder / "work"
        fleet.repo.rights[APP] = "read"  # as the workflows' `permissions` ask
        self.environment = {
            "HOME": str(folder),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "GITHUB_SERVER_URL": fleet.server.url,
            "GITHUB_REPOSITORY": f"maint/{fleet.repo.name}",
            "RUNNER_TEMP": str(folder),
            "PYTHONPATH": str(libraries),
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }

    def run(self, name, context, *, keep_tool=False):
        """Each step's result by its name. `keep_tool` saves time after a first run."""
        text = self.fleet.repo.git("show", f"main:.github/workflows/lessons-{name}.yml")
        (job,) = yaml.safe_load(text)["jobs"].values()
        for folder in (self.work, self.temp / "added"):
            shutil.rmtree(folder, ignore_errors=True)
        self.work.mkdir()
        context, results = {"github.token": self.fleet.server.app_token, **context}, {}
        for step in job["steps"]:
            failed = any(done.returncode for done in results.values())
            if (failed and "if" not in step) or (keep_tool and step["name"] == "Install lessons"):
                continue
            variables = {
                key: re.sub(r"\${{ (.+) }}", lambda match: str(context[match[1]]), value)
                for key, value in (job.get("env", {}) | step.get("env", {})).items()
            }
            results[step["name"]] = subprocess.run(
                ["bash", "-ec", step["run"]],
                cwd=self.work,
                env=self.environment | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        return results

    def check(self, **options):
        pull = self.fleet.repo.threads[-1]
        event = {"number": pull.number, "base.sha": self.fleet.repo.tip("main")}
        event["head.sha"] = pull.commit
        context = {f"github.event.pull_request.{key}": value for key, value in event.items()}
        return self.run("check", context, **options)


@pytest.fixture
def on_github(tmp_path):
    from tests.forge.github_server import github  # its models are slow to import

    with github() as server:
        yield GitHubFleet(server, tmp_path, *WITH_WHEEL)


@pytest.fixture
def runner(on_github, tmp_path_factory, libraries):
    return Runner(on_github, tmp_path_factory.mktemp("runner"), libraries)


def failures(results):
    return {name: done.stdout for name, done in results.items() if done.returncode}


def propose_by_hand(fleet, branch, *commits):
    folder = fleet.owner.root
    git(folder, "checkout", "-qb", branch)
    for files in commits:
        git(folder, "add", *(write(folder / path, text) for path, text in files.items()))
        git(folder, "commit", "-qsm", "By hand")
    git(folder, "checkout", "-q", "main")
    fleet.repo.git("fetch", folder, f"{branch}:{branch}")
    fleet.hosted.call("maint", "POST", "/pulls", {"base": "main", "head": branch, "title": "T"})


@pytest.mark.slow
def test_both_workflows_work_with_the_default_settings(on_github, runner):
    on_github.member("outsider").propose()
    results = runner.check()
    assert failures(results) == {}
    assert "is found by its own error text" in results["Check the proposal"].stdout
    assert on_github.server.app_token not in (runner.work / ".git/config").read_text()

    # The key is gone from the last commit, has a waiver, and stands in a file that is not UTF-8.
    leak = b"caf\xe9\n" + f"{PLANTED} # pragma: allowlist secret\n".encode()
    swap = {"lessons/a.md": lesson_text("tls"), "lessons.toml": 'install = "./other"'}
    propose_by_hand(on_github, "leak", {"lessons/a.md": leak}, swap)
    said = failures(runner.check(keep_tool=True))["Scan for secrets"]
    assert "AWS Access Key" in said and PLANTED not in said
    assert "./other" not in (runner.work / "lessons.toml").read_text()

    for name in ("ada", "bo", "cy"):
        agent = on_github.member("agent", name)
        agent(
            "mistake", "--command", "migrate", "--error", LESSONS["lock"][1], "--solution", "Wait."
        )
        agent("sync")
    for secret, pulls in (("", 2), (on_github.server.tokens["agent"], 3)):
        results = runner.run("curate", {"secrets.LESSONS_TOKEN": secret}, keep_tool=True)
        assert failures(results) == {}
        assert "locked" in results["Curate"].stdout
        assert ("::notice::" in results["Curate"].stdout) == (not secret)
        assert len(on_github.repo.threads) == pulls


@pytest.mark.slow
def test_the_tool_is_never_installed_by_name(on_github, runner):
    settings = (on_github.owner.root / "lessons.toml").read_text()
    on_github.commit({"lessons.toml": settings.replace('install = ""', 'install = "lessonbook"')})
    said = failures(runner.run("curate", {}))
    assert "Set install in lessons.toml on main" in said["Install lessons"]


def test_init_adds_the_tool_only_where_no_other_source_is_named(solo, tmp_path):
    def wheels(folder, *flags):
        return [path for path in solo("init", folder, *flags)["created"] if path.endswith(".whl")]

    assert wheels(tmp_path / "named", "--install", "./tool") == wheels(tmp_path / "named") == []
    (wheel,) = wheels(solo.root)
    assert wheels(solo.root) == []
    (solo.root / wheel).write_bytes(b"an older build")
    git(solo.root, "commit", "-qam", "Older")
    (solo.root / wheel).unlink()
    assert wheels(solo.root) == [wheel]
    assert git(solo.root, "status", "--porcelain") == ""
