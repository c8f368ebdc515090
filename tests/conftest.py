import os
import ssl
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from tests.fleet import Fleet, Node, Templates

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# Each command that talks to a forge would read every certificate of the system again.
_ssl_context = cache(ssl.create_default_context)
# No test's repository grows enough to need the process that tidies up after each fetch and push.
GIT_SETTINGS = """[user]
name = owner
email = owner@example.com
[maintenance]
auto = false
[receive]
autogc = false
"""
AMBIENT = ("LESSONS_", "XDG_", "GIT_", "GH_", "GITHUB_", "GITEA_", "CLAUDE_", "CODEX_", "HERMES_")


@pytest.fixture(scope="session")
def fleet_templates(tmp_path_factory):
    return Templates(tmp_path_factory.mktemp("templates"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, fleet_templates):
    """An empty home folder with a git identity, and none of the caller's settings."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(AMBIENT) or name in ("EDITOR", "VISUAL", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (folder / ".gitconfig").write_text(GIT_SETTINGS)
    monkeypatch.chdir(folder)
    # A test says when its nodes sync, unless it runs the program itself.
    monkeypatch.setattr("lessonbook.actions.recording.send_soon", lambda corpus: None)
    monkeypatch.setattr(ssl, "create_default_context", _ssl_context)
    fleet_templates.start_test()
    monkeypatch.setattr(Fleet, "templates", fleet_templates)
    return folder


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


@pytest.fixture
def solo(tmp_path):
    """A node whose corpus is a plain, empty folder."""
    (tmp_path / "corpus" / "lessons").mkdir(parents=True)
    return Node("solo", tmp_path / "state", tmp_path / "corpus")
