"""What a hook is called with, whichever host calls it: its options, and a moment in a session."""

import json
from collections.abc import Callable
from typing import Literal, NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.failures.outcome import has_failed, looks_failed
from lessonbook.hosts.fields import text

TIMEOUT_SECONDS = 15  # how long hosts are told to wait for a hook
TURN_END_SECONDS = 0.6  # someone is waiting, and the machine stays, so sending is only begun
_USAGE = "Use: lessons hook HOST [--repo CORPUS | --corpus URL] [--agent NAME] [--harvest DIR]..."
_OPTIONS = ("--repo", "--corpus", "--agent", "--command", "--harvest")


class HookOptions(NamedTuple):
    host: str
    repo: str | None
    corpus: str | None
    agent: str | None
    command: str | None
    harvest: list[str]


class Outcome(NamedTuple):
    """How a tool call ended. With neither `failed` nor an exit code, nobody knows."""

    output: str
    exit_code: int | None
    failed: bool
    is_cut: bool = False  # the host has dropped the end of the output


class Place(NamedTuple):
    conversation: str
    folder: str  # where the agent works; empty if the host does not say
    subagent: str = ""
    transcript: str = ""


class Moment(NamedTuple):
    """One of a few kinds of event. They share a type, since each type slows every hook down.

    - start: a session or a sub-agent begins. If `compacted`, the model has only lost most of it.
    - compact: the model loses most of the conversation, in a host that takes no text then.
    - before, after: a command is about to run, or has ended.
    - end: the session, or a turn that may be its last, is over.
    """

    kind: Literal["start", "compact", "before", "after", "end"]
    place: Place
    command: str = ""
    outcome: Outcome = Outcome("", None, False)
    warns_late: bool = False  # before a command, the host passes on a denial but no warning
    compacted: bool = False
    seconds: float = TIMEOUT_SECONDS  # how long the host waits for this hook

    @property
    def failed(self) -> bool | None:
        return has_failed(self.outcome.exit_code, self.outcome.failed)

    def looks_failed(self, is_known: Callable[[list[str]], bool] = lambda words: False) -> bool:
        return looks_failed(self.command, self.outcome.output, self.failed, is_known)


def hook_options(argv: list[str]) -> HookOptions:
    """The arguments of `lessons hook`. They are read by hand, since typer is too slow to load."""
    hosts: list[str] = []
    values: dict[str, list[str]] = {name: [] for name in _OPTIONS}
    words = iter(argv)
    for word in words:
        name, equals, value = word.partition("=")
        if name in values:
            values[name].append(value if equals else next(words, ""))
        elif word != "--json":
            hosts.append(word)
    if len(hosts) != 1 or any("" in given for given in values.values()):
        raise LessonsError(f"The arguments are not understood. {_USAGE}")
    harvest = values.pop("--harvest")
    repo, corpus, agent, command = (given[-1] if given else None for given in values.values())
    return HookOptions(hosts[0], repo, corpus, agent, command, harvest)


def exited(output: str, code: int | None) -> Outcome:
    return Outcome(output, code, bool(code))


def place_of(payload: object) -> Place:
    """The place in Claude Code's keys, which most hosts have copied."""
    keys = ("session_id", "cwd", "agent_id", "transcript_path")
    return Place(*(text(payload, key) for key in keys))


def start_of(payload: object) -> Moment | None:
    """A session's or a sub-agent's start, as Claude Code, Codex and VS Code report it."""
    event, place = text(payload, "hook_event_name"), place_of(payload)
    if event == "SessionStart":
        return Moment("start", place, compacted=text(payload, "source") == "compact")
    return Moment("start", place) if event == "SubagentStart" and place.subagent else None


def reply_under(key: str) -> Callable[[object, str], str]:
    return lambda payload, context: json.dumps({key: context})


def denial_under(key: str, **decision: object) -> Callable[[str], str]:
    return lambda reason: json.dumps({**decision, key: reason})


def additional_context(payload: object, context: str) -> str:
    """Claude Code's reply, which other hosts have copied. It holds no permission decision."""
    output = {"hookEventName": text(payload, "hook_event_name"), "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output})


def denial(reason: str) -> str:
    """Claude Code's way to stop a command, which other hosts have copied."""
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}})
