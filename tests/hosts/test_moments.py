"""What each payload is read as, whichever of our hooks it arrives through."""

import json

import pytest

from lessonbook.hosts import HOSTS, host_module, sender_of
from lessonbook.hosts.moments import Moment, Outcome, Place
from tests.hosts import transcripts as make
from tests.hosts.test_hook import BUILD, claude_style, finished

FAILED = Outcome(make.ERROR, 2, True)
HERE, HELPER = Place("s1", ""), Place("s1", "", "helper")
TIME = {"timestamp": make.at(0)}
VS_CODE = {**TIME, "transcript_path": "/t.jsonl"}
TERMINAL = {"tool_name": "run_in_terminal", "tool_input": {"command": BUILD}, "tool_use_id": "t"}
NESTED, FLAT = "hookSpecificOutput", "additionalContext"
COPILOT_FAILURE = finished("copilot", None, BUILD, make.ERROR, 2)
WARNED = "<PreToolUse-context>\nDid you fetch?\n</PreToolUse-context>"
SHARED = {
    "Copilot's failure": (COPILOT_FAILURE, Moment("after", HERE, BUILD, FAILED), FLAT),
    "Copilot's failure in camel case": (
        {
            "sessionId": "s1",
            "toolName": "bash",
            "toolArgs": json.dumps({"command": BUILD}),
            "toolResult": {"textResultForLlm": make.copilot_text(make.ERROR, 2)},
        },
        Moment("after", HERE, BUILD, FAILED),
        FLAT,
    ),
    "Copilot's command that still runs": (
        COPILOT_FAILURE | {"tool_result": {"text_result_for_llm": "building"}},
        Moment("after", HERE, BUILD, Outcome("building", None, False)),
        FLAT,
    ),
    "Copilot's sub-agent fails": (
        COPILOT_FAILURE | {"session_id": "helper", "agent_id": "helper", "parent_agent_id": "s1"},
        Moment("after", HELPER, BUILD, FAILED),
        FLAT,
    ),
    "Copilot's sub-agent starts": (
        {"sessionId": "s1", "agentName": "general", "agent_id": "helper", **TIME},
        Moment("start", HELPER),
        FLAT,
    ),
    "Copilot starts": (claude_style("SessionStart", **TIME), Moment("start", HERE), FLAT),
    "Copilot is about to run": (
        claude_style("PreToolUse", tool_name="Bash", tool_input={"command": BUILD}, **TIME),
        Moment("before", HERE, BUILD),
        FLAT,
    ),
    "Copilot's turn ends": (
        claude_style("Stop", stop_reason="end_turn", **VS_CODE),
        Moment("end", HERE, seconds=0.6),
        FLAT,
    ),
    "VS Code starts": (claude_style("SessionStart", **VS_CODE), Moment("start", HERE), NESTED),
    "VS Code starts in camel case": (
        {"hookEventName": "SessionStart", "sessionId": "s1", **TIME},
        Moment("start", HERE),
        NESTED,
    ),
    "VS Code's failure": (
        claude_style("PostToolUse", **VS_CODE, **TERMINAL)
        | {"tool_response": f"{make.ERROR}\n\nCommand exited with code 2"},
        Moment("after", HERE, BUILD, FAILED),
        NESTED,
    ),
    "VS Code does not say": (
        claude_style("PostToolUse", **VS_CODE, **TERMINAL, tool_response=make.ERROR),
        Moment("after", HERE, BUILD, Outcome(make.ERROR, None, False)),
        NESTED,
    ),
    "VS Code stops": (claude_style("Stop", **VS_CODE), Moment("end", HERE, seconds=0.6), NESTED),
    "VS Code's failure after our warning": (
        claude_style("PostToolUse", **VS_CODE, **TERMINAL)
        | {"tool_response": f"{make.ERROR}\nCommand exited with code 2\n{WARNED}"},
        Moment("after", HERE, BUILD, FAILED),
        NESTED,
    ),
    "Cursor's failure": (
        finished("cursor", None, BUILD, make.ERROR, 2) | {"cursor_version": "1"},
        Moment("after", HERE, BUILD, FAILED, warns_late=True),
        "additional_context",
    ),
}


def moment(host, payload):
    """Without the path of the transcript, which test_totals.py checks."""
    found = host_module(sender_of(payload, host)).moment(payload)
    return found and found._replace(place=found.place._replace(transcript=""))


@pytest.mark.parametrize("host", ["claude-code", "copilot"])
@pytest.mark.parametrize("case", SHARED)
def test_the_sender_is_told_by_its_payload(host, case):
    payload, expected, key = SHARED[case]
    found = moment(host, payload)
    assert (type(found), found) == (type(expected), expected)
    assert list(json.loads(host_module(sender_of(payload, host)).reply(payload, "text"))) == [key]


@pytest.mark.parametrize("host", ["claude-code", "copilot"])
def test_vs_codes_other_tools_are_passed_over(host):
    edit = claude_style("PostToolUse", **VS_CODE, **TERMINAL) | {"tool_name": "editFiles"}
    assert moment(host, edit) is None


@pytest.mark.parametrize("host", HOSTS)
def test_the_end_of_a_session_says_how_long_the_host_waits(host):
    payload = {
        "cursor": {"conversation_id": "s1", "hook_event_name": "sessionEnd"},
        "hermes": claude_style("on_session_finalize"),
        "openclaw": {"hook": "session_end", "ctx": {"sessionId": "s1"}},
        "opencode": {"hook": "dispose", "input": {"sessionID": "s1"}},
    }.get(host, claude_style("SessionEnd"))
    found = moment(host, payload)
    assert found == Moment("end", HERE, seconds={"codex": 3, "openclaw": 2}.get(host, 15))


def test_a_plugin_of_claude_code_has_little_time_at_the_end(monkeypatch):
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", "/plugin")
    assert moment("claude-code", claude_style("SessionEnd")).seconds == 1.5


@pytest.mark.parametrize("host", ["claude-code", "codex", "opencode"])
def test_a_subagent_starts(host):
    payload = claude_style("SubagentStart", agent_id="helper")
    if host == "opencode":
        payload = {"hook": "experimental.chat.system.transform", "parentID": "s1"}
        payload["input"] = {"sessionID": "helper"}
    assert moment(host, payload) == Moment("start", HELPER)


def test_a_result_in_an_unknown_shape_is_no_success(home):
    payload = finished("claude-code", home, BUILD, "", 0) | {"tool_response": make.ERROR}
    assert moment("claude-code", payload).outcome == Outcome(make.ERROR, None, False)


def test_powershell_is_a_shell(home):
    failure = finished("claude-code", home, BUILD, make.ERROR, 2) | {"tool_name": "PowerShell"}
    assert moment("claude-code", failure) == Moment("after", HERE, BUILD, FAILED)


def test_a_failure_in_the_background_is_read_from_its_notification(home):
    output = make.write_lines(home / "tasks/b1.output", [])
    output.write_text(make.ERROR)
    rows = make.claude_call("c1", "Bash", {"command": BUILD}, "Running in the background")
    transcript = str(make.write_lines(home / "t.jsonl", rows))
    notice = (
        "<task-notification>\n<task-id>b1</task-id>\n<tool-use-id>c1</tool-use-id>\n"
        f"<output-file>{output}</output-file>\n<status>failed</status>\n<summary>Background "
        'command "Build it" failed with exit code 2</summary>\n</task-notification>'
    )

    def told(prompt):
        payload = claude_style("UserPromptSubmit", prompt=prompt, transcript_path=transcript)
        return moment("claude-code", payload)

    assert told(notice) == Moment("after", HERE, BUILD, FAILED)
    assert told(notice.replace("tasks/b1.output", "t.jsonl")) is None
    assert told(f"What does this mean? {notice}") is None


def test_copilots_failure_in_the_background_is_read_when_it_is_polled(home):
    def left_running(shell, command):
        result = {"content": f"go\n<command with shellId: {shell} is still running.>"}
        start = {"toolCallId": f"c{shell}", "arguments": {"command": command}}
        return [{"data": start}, {"data": {"toolCallId": f"c{shell}", "result": result}}]

    rows = left_running("1", BUILD) + left_running("12", "make other")
    make.write_lines(home / ".copilot/session-state/s1/events.jsonl", rows)
    poll = COPILOT_FAILURE | {"tool_name": "read_bash", "tool_input": {"shellId": "1"}}
    assert moment("copilot", poll) == Moment("after", HERE, BUILD, FAILED)
    assert moment("copilot", poll | {"tool_input": {"shellId": "2"}}) is None
    read = {"data": {"result": {"content": "error: no\n<shellId: 1 completed with exit code 2>"}}}
    make.write_lines(home / ".copilot/session-state/s1/events.jsonl", [*rows, read])
    notice = {"sessionId": "s1", "hook_event_name": "Notification"}
    notice["message"] = 'Shell command "Build" (shellId: 1) has exited with exit code 2.'
    assert moment("copilot", notice).outcome == ("error: no", 2, True, False)
    assert moment("copilot", notice | {"message": notice["message"].replace("2", "0")}) is None
