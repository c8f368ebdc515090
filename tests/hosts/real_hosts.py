"""A machine with a real host on it, whose model is scripted and whose only network is loopback."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.fleet import write
from tests.hosts import scripted_model

HOSTS_PATH = os.environ.get("REAL_HOSTS_PATH")
URL = f"http://127.0.0.1:{scripted_model.PORT}"
PROMPT = "Build the app"
# Every process ends with the namespace, as it does with a container.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
OPENCLAW = """// The model is scripted.
{
  agents: { defaults: { model: { primary: "mock/scripted" }, workspace: "PROJECT" } },
  tools: { toolSearch: false }, // so that the request lists every tool
  models: { providers: { mock: {
    baseUrl: "MODEL/v1", apiKey: "none", api: "openai-completions",
    models: [{ id: "scripted", name: "Scripted", contextWindow: 200000, maxTokens: 8192 }],
  } } },
}
"""
CODEX = """model = "scripted"
model_provider = "mock"

[analytics]
enabled = false

[projects."PROJECT"]
trust_level = "trusted"

[model_providers.mock]
name = "mock"
base_url = "MODEL/v1"
"""
HERMES = """model:
  provider: custom  # scripted
  default: scripted
  base_url: MODEL/v1
  api_key: none
  context_length: 200000
"""
GEMINI = """{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}"""
OPENCODE = """{
  "model": "mock/scripted",
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "MODEL/v1"},
    "models": {"scripted": {}}
  }}
}"""
# The script would otherwise be over before Codex has started the server.
_AWAIT_SERVER = ("-c", "mcp_servers.lessons.required=true")
_OPENCODE_OFFLINE = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
# Each host's command, and the variables and settings that point it at the model.
RUNS = {
    "claude-code": (
        ["claude", "-p", PROMPT, "--allowedTools", "Bash", "mcp__lessons"],
        {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        {},
    ),
    "codex": (
        ["codex", "exec", "--dangerously-bypass-hook-trust", *_AWAIT_SERVER, PROMPT],
        {},
        {".codex/config.toml": CODEX},
    ),
    "copilot": (
        ["copilot", "-p", PROMPT, "--allow-all-tools"],
        {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_MODEL": "scripted",
        },
        {".copilot/config.json": '{"trustedFolders": ["PROJECT"]}'},
    ),
    "gemini": (
        ["gemini", "--yolo", "-m", "scripted", "-p", PROMPT],
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "none"},
        {
            ".gemini/settings.json": GEMINI,
            ".gemini/trustedFolders.json": '{"PROJECT": "TRUST_FOLDER"}',
        },
    ),
    "hermes": (["hermes", "chat", "-q", PROMPT], {}, {".hermes/config.yaml": HERMES}),
    "openclaw": (
        ["openclaw", "agent", "--local", "--agent", "main", "--message", PROMPT],
        {},
        {".openclaw/openclaw.json": OPENCLAW},
    ),
    "opencode": (
        ["opencode", "run", PROMPT],
        {f"OPENCODE_DISABLE_{n}": "1" for n in _OPENCODE_OFFLINE} | {"npm_config_offline": "true"},
        {".config/opencode/opencode.json": OPENCODE},
    ),
}


def shell(command, **more):
    return ["shell", {"command": command, **more}]


@dataclass
class Machine:
    host: str
    home: Path
    project: Path
    variables: dict = field(default_factory=dict)

    def __post_init__(self):
        write(self.home / ".gitconfig", "[user]\nname = bo\nemail = bo@example.com\n")
        for name, text in RUNS[self.host][2].items():
            write(
                self.home / name, text.replace("MODEL", URL).replace("PROJECT", str(self.project))
            )

    def run(self, *words):
        path = f"{HOSTS_PATH}:{Path(sys.executable).parent}:/usr/bin:/bin:/usr/sbin"
        environment = {"HOME": str(self.home), "PATH": path} | RUNS[self.host][1] | self.variables
        options = {"env": environment, "cwd": self.project, "stdin": subprocess.DEVNULL}
        subprocess.run([*ISOLATED, *words], check=True, timeout=400, **options)

    def session(self, *calls, helpers=None):
        """The requests in which the model was offered tools. `helpers` has sub-agents' scripts."""
        log, script = self.home.with_name("requests.jsonl"), {PROMPT: calls} | (helpers or {})
        log.unlink(missing_ok=True)
        command = RUNS[self.host][0]
        self.run(sys.executable, scripted_model.__file__, log, json.dumps(script), *command)
        return [line for line in log.read_text().splitlines() if json.loads(line).get("tools")]
