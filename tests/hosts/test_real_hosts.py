"""The hosts themselves, against a scripted model. docs/hosts.md says how to switch this on."""

import re
import shutil
import sys
from datetime import date

import pytest

from lessonbook.corpus.local import LocalCorpus
from lessonbook.hosts.setup import PROJECT_HOSTS
from lessonbook.hosts.transcripts import Step, Usage, find_transcripts, read_transcript
from lessonbook.journal.events import ConversationEvent, FailureEvent
from lessonbook.state import short_hash
from tests.fleet import LESSONS, git, write
from tests.hooks import checkout
from tests.hosts import scripted_model
from tests.hosts.claude_plugin import ROOT
from tests.hosts.conftest import LESSON
from tests.hosts.real_hosts import HOSTS_PATH, RUNS, Machine, shell
from tests.hosts.test_hook import BUILD, SOLUTION
from tests.hosts.test_links import add_skill
from tests.hosts.test_stops import SEVERE

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not HOSTS_PATH, reason="REAL_HOSTS_PATH is not set"),
]

BRIEF = "named after bilbies"
HANDOFF = "Feed the bilby at noon"
HELP = "Help with the build"
SHOP = "git@example.com:acme/shop.git"
REMEDY = "Start the echidna daemon"
OF_SHOP = f"""---
title: The shop's tests cannot reach their queue
domain: testing
projects: [acme/shop]
errors: ["queue is not listening"]
---
## Problem
The tests end with `queue is not listening`.
## Solution
{REMEDY} before the tests.
"""


@pytest.fixture
def fleet(fleet):
    decision = f"---\ntitle: Releases are {BRIEF}\nupdated: {date.today()}\n---\nYes.\n"
    add_skill(fleet.owner.root, "build/numbat-release")
    settings = (fleet.owner.root / "lessons.toml").read_text() + "\n[hooks]\nhold_out = 0\n"
    fleet.commit({"lessons.toml": settings, "lessons/shop.md": OF_SHOP})
    fleet.commit({"lessons/target.md": LESSON, "decisions/names.md": decision})
    return fleet


@pytest.fixture
def app(tmp_path):
    folder = checkout(tmp_path / "app", SHOP)
    write(folder / "build.sh", "echo 'error: missing --target' >&2\nexit 2\n")
    return folder


def joined(host, fleet, app):
    machine = Machine(host, app.with_name("home"), app)
    machine.run("lessons", "join", fleet.url)
    return machine


def cloned(host, fleet, app, installed):
    """A machine with an empty home folder, and a clone in which these hosts are set up."""
    for each in installed:
        fleet.owner("install", each, "--scope", "project", "--project", app)
    git(app, "add", "-A")
    git(app, "commit", "-qm", "Set up lessons")
    git(app.parent, "clone", "-q", app, "clone")
    return Machine(host, app.with_name("home"), app.with_name("clone"))


def hand_over():
    return shell(f"lessons memory add --kind handoff '{HANDOFF}' --to owner")


def assert_handed_over(machine, fleet):
    shutil.rmtree(machine.home)
    fleet.owner("sync")
    assert HANDOFF in fleet.owner.run("brief").out


def journal_of(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    for name in ("LESSONS_HOME", "LESSONS_REPO", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return LocalCorpus(None).journal


def times_served(request):
    return request.count(SOLUTION)


@pytest.mark.parametrize("host", RUNS)
def test_a_failing_command_brings_the_lesson_to_the_model(host, fleet, app, monkeypatch):
    machine = joined(host, fleet, app)
    machine.run("lessons", "install", host, "--agent", host)
    machine.run("lessons", "skills", "link", host)
    status = f"{sys.executable} -m lessonbook status --offline"  # a login shell has its own PATH
    before, after, *_, last = machine.session(shell(BUILD), shell(status))
    assert re.search(rf"Agent: +{host}", last), "its shell is the same agent as its hooks"
    assert "quokka" not in before
    assert BRIEF in before, "the brief is given"
    assert "submit_intake" in before + after, "the MCP server is connected"
    assert times_served(after) == 1
    assert re.search("lessons/SKILL.md|Search shared lessons", before), "our skill is loaded"
    assert "numbat-release" in before, "the linked skill is loaded"

    monkeypatch.setenv("HOME", str(machine.home))
    found = [item for path in find_transcripts(host) for item in read_transcript(host, path)]
    step, _ = (item for item in found if isinstance(item, Step))
    assert (step.command, step.output) == (BUILD, "error: missing --target")
    assert (step.exit_code, step.cwd) == (2, str(app))
    usage = {item.key: item for item in found if isinstance(item, Usage)}.values()
    assert sum(item.input for item in usage) == 3 * scripted_model.INPUT_TOKENS


@pytest.mark.parametrize("host", [host for host in PROJECT_HOSTS if host in RUNS])
def test_a_fresh_clone_gets_the_lesson_and_leaves_a_handoff(host, fleet, app):
    # Copilot CLI reads Claude Code's settings too, so two of our hooks get each moment.
    machine = cloned(host, fleet, app, PROJECT_HOSTS)
    memory = ["remember", {"kind": "handoff", "text": HANDOFF, "to": "owner"}]
    # In Codex's sandbox only the server can write. Elsewhere it is the end that must send.
    *_, last = machine.session(shell(BUILD), memory if host == "codex" else hand_over())
    assert (times_served(last), last.count(BRIEF)) == (1, 1)
    assert "submit_intake" in last, "the MCP server is connected"
    assert re.search("lessons/SKILL.md|Search shared lessons", last), "our skill is loaded"
    assert git(machine.project, "status", "--porcelain") == ""
    assert_handed_over(machine, fleet)


@pytest.mark.parametrize(
    ("host", "installed"),
    [*((host, None) for host in RUNS), ("copilot", PROJECT_HOSTS), ("opencode", PROJECT_HOSTS)],
)
def test_the_start_lessons_come_and_a_stopped_command_waits(
    host, installed, fleet, app, monkeypatch
):
    wipe = SEVERE.replace("scratchctl wipe", "touch wiped")
    fleet.commit({"lessons/wipe.md": wipe})
    machine = cloned(host, fleet, app, installed) if installed else joined(host, fleet, app)
    machine.run("git", "remote", "set-url", "origin", SHOP)
    if installed:  # so that the user's hooks and the project's see each call
        machine.run("lessons", "join", fleet.url)
    machine.run("lessons", "install", host, "--agent", host)
    counted = shell("touch wiped; echo ran >> runs")
    first, stopped, last = machine.session(counted, counted)
    assert (stopped.count("wombat cache first?"), last.count("wombat cache first?")) == (1, 1)
    assert (machine.project / "runs").read_text() == "ran\n"
    assert first.count(REMEDY) == 1
    journal = journal_of(machine, monkeypatch)
    assert journal.events(FailureEvent) == []
    totals = journal.events(ConversationEvent)[-1]
    tokens = 3 * (scripted_model.INPUT_TOKENS + scripted_model.OUTPUT_TOKENS)
    is_counted = host in ("claude-code", "codex", "copilot", "gemini")
    assert (totals.commands, totals.tokens) == ((1, tokens) if is_counted else (0, 0))


def test_copilot_is_served_by_claude_codes_settings_alone(fleet, app):
    *_, last = cloned("copilot", fleet, app, ["claude-code"]).session(shell(BUILD))
    assert (times_served(last), last.count(BRIEF)) == (1, 1)


@pytest.mark.parametrize("beside_settings", [False, True])
def test_the_claude_code_plugin(beside_settings, fleet, app, tmp_path):
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / name, tmp_path / "marketplace" / name)
    machine = joined("claude-code", fleet, app)
    machine.run("claude", "plugin", "validate", ROOT)
    machine.run("claude", "plugin", "marketplace", "add", tmp_path / "marketplace")
    machine.run("claude", "plugin", "install", "lessons@lessons")
    if beside_settings:
        machine.run("lessons", "install", "claude-code")
    *_, last = machine.session(shell(BUILD), hand_over())
    assert (times_served(last), last.count(BRIEF)) == (1, 1)
    assert "lessons__submit_intake" in last, "the MCP server is connected"
    assert "lessons:lessons" in last, "the skill is loaded"
    assert_handed_over(machine, fleet)


def test_claude_code_gets_the_lesson_for_a_failure_in_the_background(fleet, app):
    machine = joined("claude-code", fleet, app)
    machine.run("lessons", "install", "claude-code")
    slow = shell(f"sh -c 'sleep 3'; {BUILD}", timeout=1000, description="Build slowly")
    *_, last = machine.session(slow, shell("sh -c 'sleep 4'"))
    assert "<status>failed</status>" in last
    assert times_served(last) == 1


def test_copilot_gets_the_lesson_for_a_failure_in_the_background(fleet, app):
    machine = joined("copilot", fleet, app)
    machine.run("lessons", "install", "copilot")
    slow = shell(f"sleep 32; {BUILD}")  # Copilot waits for 30 seconds
    *_, running, last = machine.session(slow, ["read_bash", {"shellId": "0", "delay": 15}])
    assert (times_served(running), times_served(last)) == (0, 1)


def test_copilot_gets_the_lesson_for_a_failure_that_it_never_polls(fleet, app):
    machine = joined("copilot", fleet, app)
    machine.run("lessons", "install", "copilot")
    calls = shell(f"sleep 2; {BUILD}", mode="async"), shell("sleep 6"), shell("sleep 5")
    *_, last = machine.session(*calls)
    assert times_served(last) == 1


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude-code", "Agent", {"description": "Help", "prompt": HELP}),
        ("codex", "spawn_agent", {"message": HELP}),
        ("copilot", "task", {"description": "Help", "prompt": HELP, "name": "helper"}),
        ("opencode", "task", {"description": "Help", "prompt": HELP, "subagent_type": "general"}),
    ],
)
def test_a_subagent_gets_the_brief_and_the_lesson(host, tool, arguments, fleet, app, monkeypatch):
    machine = joined(host, fleet, app)
    machine.run("lessons", "install", host)
    arguments = arguments | ({"agent_type": "general-purpose"} if host == "copilot" else {})
    calls = [shell(BUILD), [tool, arguments], shell("sh -c 'sleep 5'")]
    requests = machine.session(*calls, helpers={HELP: [shell(BUILD)]})
    *_, last = (request for request in requests if "Build the app" not in request)
    assert (times_served(last), last.count(BRIEF), last.count(REMEDY)) == (1, 1, 1)
    by_hooks = {event.subject for event in journal_of(machine, monkeypatch).events(FailureEvent)}
    found = [item for path in find_transcripts(host) for item in read_transcript(host, path)]
    assert {short_hash(item.conversation) for item in found if isinstance(item, Step)} == by_hooks


def test_codex_proposes_unattended_in_its_default_sandbox(fleet, app):
    machine = joined("codex", fleet, app)
    machine.run("lessons", "install", "codex")
    lesson = dict(zip(("title", "problem", "cause", "solution"), LESSONS["port"], strict=True))
    lesson |= {"domain": "ops", "tags": ["ops"], "verification": "The server starts."}
    machine.session(["propose", lesson])
    [branch] = fleet.branches()
    assert lesson["solution"] in git(fleet.remote, "show", branch)
