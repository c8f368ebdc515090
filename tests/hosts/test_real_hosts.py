"""The hosts themselves, against a scripted model. docs/hosts.md says how to switch this on."""

import json
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from lessonbook.hosts.transcripts import Step, Usage, find_transcripts, read_transcript
from tests.hosts import scripted_model
from tests.hosts.conftest import LESSON
from tests.hosts.test_links import add_skill

HOSTS_PATH = os.environ.get("REAL_HOSTS_PATH")
pytestmark = pytest.mark.skipif(not HOSTS_PATH, reason="REAL_HOSTS_PATH is not set")

URL = f"http://127.0.0.1:{scripted_model.PORT}"
PROMPT = "Build the app"
# Only loopback exists in there, and every process ends with the namespace.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
OPENCLAW = """// The model is scripted.
{
  agents: { defaults: { model: { primary: "mock/scripted" }, workspace: "PROJECT" } },
  tools: { toolSearch: false }, // so that the request lists every tool
  models: { providers: { mock: {
    baseUrl: "URL/v1", apiKey: "none", api: "openai-completions",
    models: [{ id: "scripted", name: "Scripted", contextWindow: 200000, maxTokens: 8192 }],
  } } },
}
"""
CODEX = """model = "scripted"
model_provider = "mock"
sandbox_mode = "danger-full-access"

[model_providers.mock]
name = "mock"
base_url = "URL/v1"
"""
HERMES = """model:
  provider: custom  # scripted
  default: scripted
  base_url: URL/v1
  api_key: none
  context_length: 200000
"""
GEMINI = '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
# Each host's command, and the variables and settings that point it at the model.
RUNS = {
    "claude-code": (
        ["claude", "-p", PROMPT, "--allowedTools", "Bash"],
        {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "none"},
        {},
    ),
    "codex": (
        ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", PROMPT],
        {},
        {".codex/config.toml": CODEX},
    ),
    "gemini": (
        ["gemini", "--skip-trust", "--yolo", "-m", "scripted", "-p", PROMPT],
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "none"},
        {".gemini/settings.json": GEMINI},
    ),
    "hermes": (["hermes", "chat", "-q", PROMPT], {}, {".hermes/config.yaml": HERMES}),
    "openclaw": (
        ["openclaw", "agent", "--local", "--agent", "main", "--message", PROMPT],
        {},
        {".openclaw/openclaw.json": OPENCLAW},
    ),
}


@pytest.fixture(scope="module")
def one_corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("one corpus")
    (root / "lessons").mkdir()
    (root / "lessons/target.md").write_text(LESSON)
    (root / "decisions").mkdir()
    decision = f"---\ntitle: Releases are named after bilbies\nupdated: {date.today()}\n---\nYes.\n"
    (root / "decisions/names.md").write_text(decision)
    add_skill(root, "build/numbat-release")
    return root


@pytest.mark.parametrize("host", RUNS)
def test_a_failing_command_brings_the_lesson_to_the_model(host, one_corpus, tmp_path, monkeypatch):
    command, variables, settings = RUNS[host]
    home, project, log = tmp_path / "home", tmp_path / "app", tmp_path / "requests.jsonl"
    home.mkdir()
    project.mkdir()
    (project / "build.sh").write_text("echo 'error: missing --target' >&2\nexit 2\n")
    for name, text in settings.items():
        (home / name).parent.mkdir()
        (home / name).write_text(text.replace("URL", URL).replace("PROJECT", str(project)))
    environment = {"HOME": str(home), "PATH": f"{HOSTS_PATH}:/usr/bin:/bin:/usr/sbin", **variables}

    def run(*words):
        options = {"env": environment, "cwd": project, "stdin": subprocess.DEVNULL}
        subprocess.run([*ISOLATED, *words], check=True, timeout=400, **options)

    lessons = Path(sys.executable).with_name("lessons")
    run(lessons, "install", host, "--repo", one_corpus, "--agent", host)
    run(lessons, "skills", "link", host, "--repo", one_corpus)
    run(sys.executable, scripted_model.__file__, log, *command)

    requests = [line for line in log.read_text().splitlines() if json.loads(line).get("tools")]
    before, after = requests
    assert "quokka" not in before
    assert "named after bilbies" in before, "the brief is given"
    assert "submit_intake" in before + after, "the MCP server is connected"
    assert "Name the target quokka" in after
    assert re.search("lessons/SKILL.md|Search shared lessons", before), "our skill is loaded"
    assert "numbat-release" in before, "the linked skill is loaded"

    monkeypatch.setenv("HOME", str(home))
    found = [item for path in find_transcripts(host) for item in read_transcript(host, path)]
    [step] = [item for item in found if isinstance(item, Step)]
    assert (step.command, step.output) == (scripted_model.COMMAND, "error: missing --target")
    assert (step.exit_code, step.cwd) == (2, str(project))
    usage = {item.key: item for item in found if isinstance(item, Usage)}.values()
    assert sum(item.input for item in usage) == 2 * scripted_model.INPUT_TOKENS
