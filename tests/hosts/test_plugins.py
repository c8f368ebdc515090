"""The installed plugins, in the languages of their hosts, talking to the real `lessons hook`."""

import json
import runpy
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.hosts import transcripts as make
from tests.hosts.test_hook import BUILD, SOLUTION
from tests.hosts.test_install import install

OPENCLAW = """
const { default: plugin } = await import(process.argv[1]);
let middleware;
plugin.register({ on() {}, registerAgentToolResultMiddleware: (f) => (middleware = f) });
console.log(JSON.stringify((await middleware(JSON.parse(process.argv[2]), {})) ?? null));
"""


def lose_the_program(folder):
    (folder / "hook.json").write_text(json.dumps({"command": [f"{folder}/gone"], "seconds": 5}))


def test_hermes_plugin(home, corpus):
    install("hermes", corpus)
    folder, hooks = home / ".hermes/plugins/lessons", {}
    plugin = runpy.run_path(str(folder / "__init__.py"))
    plugin["register"](SimpleNamespace(register_hook=hooks.__setitem__))
    result = make.hermes_result(make.ERROR, 2)
    event = {"tool_name": "terminal", "args": {"command": BUILD}, "result": result, "novel": 1}
    changed = json.loads(hooks["transform_tool_result"](session_id="s1", **event))
    assert SOLUTION in changed.pop("lessons")
    assert changed == json.loads(result)
    lose_the_program(folder)
    assert hooks["transform_tool_result"](session_id="s2", **event) is None
    assert hooks["pre_llm_call"](session_id="s2") is None


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_openclaw_plugin(home, corpus):
    install("openclaw", corpus)
    folder, result = home / ".openclaw/lessons-plugin", make.openclaw_result(make.ERROR, 2)
    event = json.dumps({"toolName": "exec", "args": {"command": BUILD}, "result": result})
    node = ["node", "--input-type=module", "-e", OPENCLAW, (folder / "index.js").as_uri(), event]
    changed = json.loads(subprocess.check_output(node))["result"]
    assert SOLUTION in changed["content"].pop()["text"]
    assert changed == result
    lose_the_program(folder)
    assert json.loads(subprocess.check_output(node)) is None
