"""Each level of sharing, and each project, sends only what it allows."""

import json
import os
import random
import re
from pathlib import Path

import pytest

from lessonbook.actions.purge import purge
from lessonbook.errors import NotFoundError
from lessonbook.failures.reading import read_failure
from lessonbook.journal import outgoing
from lessonbook.journal.events import Event, FailureEvent, SearchEvent
from tests.fleet import LESSONS, Fleet, Node, git, project, write
from tests.hooks import checkout
from tests.hosts.transcripts import write_lines
from tests.journal.test_folded_views import corpus_of
from tests.journal.test_sharing import events, fail, on_the_remote

CARD, ADDRESS = "4111 1111 1111 1111", "jane.roe@customer.example"
ERROR = "error: no deploy target is set for the frobnicator bundle"
PARTS = ("--cause", "Unset.", "--solution", "Set it.", "--verification", "It runs.", "--tag", "ops")


def set_settings(fleet, share="all", first_line=""):
    settings = (fleet.owner.root / "lessons.toml").read_text()
    settings = re.sub(r'(?m)^share = ".*"', f'share = "{share}"', settings)
    fleet.commit({"lessons.toml": f"{first_line}\n{settings}"})


def checks_in(folder, url):
    server = {"command": "lessons", "args": ["mcp", "--corpus", url]}
    write(folder / ".mcp.json", json.dumps({"mcpServers": {"lessons": server}}))
    return folder


class Planter:
    """Acts on a node, and marks each input with its project and its kind."""

    def __init__(self, fleet, node, lesson, seed):
        self.fleet, self.node, self.lesson, self.random = fleet, node, lesson, random.Random(seed)
        self.where = ""

    def mark(self, kind):
        return f"zq{self.where}x{kind}"

    def failure(self):
        personal = f"{ADDRESS} {CARD} /home/{self.mark('home')}/a"
        error = self.random.choice([LESSONS["lock"][1], "error: the export has no target"])
        output = f"row of {self.mark('row')}\n{error} for {self.mark('error')} {personal}"
        return f"pay {self.mark('command')} {personal}", output

    def fail(self):
        fail(self.node, self.failure(), conversation=self.mark(f"talk{self.random.randrange(3)}"))

    def fail_elsewhere(self):
        other = project(self.fleet.folder / "other", "acme/other")
        fail(
            self.node, (f"cd {other} && pay {self.mark('away')}", f"error: {self.mark('away')} is")
        )

    def search(self):
        self.node.hits(f"sqlite database is locked for {self.mark('query')} {ADDRESS}")

    def read_private_page(self):
        self.node.hits("the kiln overheats at night")

    def judge(self):
        self.node.run("confirm", self.lesson)

    def call_unrelated(self):
        self.node.run("flag", self.lesson, "--reason", "unrelated")

    def remember(self):
        self.node("memory", "add", "--kind", "handoff", self.mark("typed"))

    def harvest(self):
        self.node("harvest", self.transcript(), "--host", "claude-code")

    def transcript(self):
        command, output = self.failure()
        session = self.mark(f"session{self.random.randrange(1000)}")
        output = f"Exit code 1\n{output}"
        call = {"type": "tool_use", "id": session, "name": "Bash", "input": {"command": command}}
        result = {
            "type": "tool_result",
            "tool_use_id": session,
            "is_error": True,
            "content": output,
        }
        head = {"sessionId": session, "cwd": str(Path.cwd())}
        rows = [
            head | {"type": role, "message": {"role": role, "content": [block]}}
            for role, block in (("assistant", call), ("user", result))
        ]
        return write_lines(self.fleet.folder / f"{session}.jsonl", rows)

    def as_another_agent(self):
        self.node.name = self.random.choice(["ann", "bo"])


@pytest.mark.parametrize("level", ["off", "explicit", "counts", "all"])
def test_a_planted_mark_leaves_only_where_the_level_allows_it(tmp_path, level):
    fleet = Fleet(tmp_path)
    lesson = fleet.publish("lock")
    set_settings(fleet, "all", 'projects = ["acme/*"]')
    node = fleet.join("ann", "--share", level)
    page = "# The kiln overheats\n\nThe kiln overheats at night. Open the vent.\n"
    node("source", "add", "notes", write(tmp_path / "notes" / "zqxpage.md", page).parent)
    folders = {
        "fleet": project(tmp_path / "zqfleetxfolder", "acme/zqfleetxname"),
        "personal": project(tmp_path / "zqpersonalxfolder", "ann/zqpersonalxname"),
        "local": project(tmp_path / "zqlocalxfolder", ""),
        "client": checks_in(project(tmp_path / "c", "acme/zqclientxname"), "/srv/client.git"),
        "plain": write(tmp_path / "zqplainxfolder" / "a", "").parent,
    }
    planter = Planter(fleet, node, lesson, seed=level)
    names = "fail fail_elsewhere search read_private_page judge call_unrelated remember harvest"
    steps = [(where, step) for where in folders for step in (*names.split(), "as_another_agent")]
    planter.random.shuffle(steps)
    for planter.where, step in steps:
        os.chdir(folders[planter.where])
        getattr(planter, step)()
    node("curate")
    node("join", fleet.url, node.root, "--share", "all")  # a higher level sends nothing of before
    sent = on_the_remote(fleet)
    typed = {"zqfleetxtyped", "zqfleetxname", "zqplainxtyped"}
    captured = {"zqfleetxcommand", "zqfleetxerror", "zqfleetxquery"}
    allowed = {"off": set(), "explicit": typed, "counts": typed, "all": typed | captured}[level]
    assert set(re.findall(r"zq[a-z]*x[a-z]+", sent.lower())) == allowed
    assert CARD not in sent
    assert ADDRESS not in sent
    assert bool(events(sent, "failure")) == (level in ("counts", "all"))


def test_every_kind_of_event_has_its_list_of_fields():
    kinds = {each.kind for each in Event.__subclasses__()} - {"heard"}
    assert kinds <= outgoing.FIELDS.keys()


def test_a_new_corpus_notices_a_repeat_across_machines_without_any_text(fleet, tmp_path):
    os.chdir(project(tmp_path / "shop", "acme/bakery"))
    first, second = fleet.join("first"), fleet.join("second")
    fail(first, ("deploy", ERROR))
    first("sync")
    second("sync")
    fail(second, ("deploy", ERROR), conversation="two")
    second("sync")
    sent = on_the_remote(fleet)
    assert len(events(sent, "request")) == 1
    assert len({each["project"] for each in events(sent, "failure")}) == 1
    assert not [text for text in ("frobnicator", "bakery") if text in sent]


def test_share_off_covers_what_waits_for_any_corpus_for_good(tmp_path):
    (tmp_path / "b").mkdir()
    fleet, other = Fleet(tmp_path, "--fleet"), Fleet(tmp_path / "b", "--fleet")
    node = fleet.join("ann")
    fail(node, ("deploy", ERROR))
    node("join", other.url, "--share", "off")
    node("memory", "add", "--kind", "handoff", "Finish the frobnicator")
    node("join", other.url, "--share", "all")
    node("sync")
    assert "frobnicator" not in on_the_remote(fleet)


def test_a_narrower_list_of_projects_holds_back_what_waits(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    node = fleet.join("ann")
    fail(node, ("deploy", ERROR))
    set_settings(fleet, "all", 'projects = ["Acme/Shop"]')
    os.chdir(project(tmp_path / "shop", "acme/shop"))
    fail(node, ("deploy shop", "error: the shop is shut"))
    node("sync")
    assert [e["command"] for e in events(on_the_remote(fleet), "failure")] == ["deploy shop"]


@pytest.mark.parametrize("url", ["git@host.invalid:Acme/l.git", "https://host.invalid/acme/l"])
@pytest.mark.parametrize("listed", [False, True])
def test_the_projects_are_the_owner_s_on_the_corpus_s_host(fleet, home, url, listed):
    if listed:
        set_settings(fleet, "all", 'projects = ["acme/*", "forge.invalid/partner/*"]')
    write(home / ".ssh/config", "Host work\n  HostName host.invalid\n")
    git(fleet.owner.root, "remote", "set-url", "origin", url)
    leaves = {
        "https://host.invalid/ann/diary": False,
        "https://host.invalid/acme-old/shop": False,
        "https://forge.invalid/acme/shop": False,
        "https://host.invalid/partner/shop": False,
        "git@forge.invalid:partner/shop.git": listed,
        "https://ann@Host.invalid/acme/shop": True,
        "ssh://git@ssh.host.invalid:443/acme/shop": True,
        "git@work:acme/shop.git": True,
    }
    for number, (remote, expected) in enumerate(leaves.items()):
        os.chdir(checkout(home / str(number), remote))
        assert fleet.owner("memory", "add", "--kind", "handoff", "Go")["shared"] == expected, remote


def test_a_harvested_failure_belongs_where_it_was_met(fleet, tmp_path):
    set_settings(fleet)
    planter = Planter(fleet, fleet.owner, "", 0)
    files = []
    for name in ("client", "shop"):
        os.chdir(project(tmp_path / name, f"acme/{name}"))
        files.append(planter.transcript())
    checks_in(tmp_path / "client", "/srv/client.git")
    os.chdir(tmp_path)
    fleet.owner("harvest", *files, "--host", "claude-code")
    for kind in ("failure", "usage"):
        assert [each["project"] for each in events(on_the_remote(fleet), kind)] == ["acme/shop"]


def test_work_waits_for_the_corpus_that_its_project_checks_in(fleet, tmp_path):
    (tmp_path / "own").mkdir()
    own, node = Fleet(tmp_path / "own"), Node("ann", tmp_path / "ann")
    node("join", own.url)
    os.chdir(checks_in(project(tmp_path / "shop", ""), fleet.url))
    node("memory", "add", "--kind", "handoff", "Change the zebra prices")
    node("sync")
    node("sync", "--corpus", fleet.url)
    assert "zebra" in on_the_remote(fleet)
    assert "zebra" not in on_the_remote(own)


@pytest.mark.parametrize(
    ("command", "leaves"),
    [
        ("cd src && make", False),
        ("cd missing && make", False),
        ('cd "$(git rev-parse --show-toplevel)" && make', False),
        ("./configure --prefix=/ && grep -C 3 a", False),
        ("cd src && cd '../../my diary' && make", True),
        ("(pushd ~; make)", True),
        ('git -C "$HOME/my diary" push', True),
        ("cd $ELSEWHERE && make", True),
    ],
)
def test_a_command_that_changes_its_folder(fleet, home, command, leaves):
    shop = project(home / "shop", "acme/shop")
    write(shop / "src" / "a", "")
    project(home / "my diary", "")
    os.chdir(shop)
    assert stays(fleet.owner, command, ERROR) == leaves


@pytest.mark.parametrize(
    ("command", "printed", "leaves"),
    [
        ("./go.sh", "", True),
        ("bash src/../go.sh", "", True),
        ("../diary/build", "", True),
        ("make", "make: Entering directory '{home}/my diary'", True),
        ("npm run go", "> cd ../diary && make", True),
        ("go", "    at {home}/diary/src/gone.js:3:1", True),
        ("./stay.sh", "  at {home}/shop/vendor/lib/a.js, {home}/copy/a.js, {home}/a.js", False),
        ("go", 'File "{home}/.pyenv/lib/a.py" in {home}/.cache/hook/a.py', False),
    ],
)
def test_a_script_that_works_in_another_repository(
    fleet, home, monkeypatch, command, printed, leaves
):
    for name in ("diary", "my diary", ".pyenv", ".cache/hook", "shop/vendor/lib"):
        project(home / name, "ann/other")
    project(home / "copy", "acme/shop")
    os.chdir(shop := project(home / "shop", "acme/shop"))
    write(shop / "go.sh", '#!/bin/sh\ncd "$HOME/diary" && make\n')
    write(shop / "stay.sh", '#!/bin/sh\ncd "$(dirname "$0")" && make\n')
    write(shop / "src" / "a", "")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{home}/.pyenv/shims")
    assert stays(fleet.owner, command, f"{printed.format(home=home)}\n{ERROR}") == leaves


def stays(node, command, output):
    fail(node, (command, output))
    with corpus_of(node) as corpus:
        (failure,) = corpus.journal.events(FailureEvent)
        return corpus.journal.is_private(failure.id)


def test_a_lesson_from_a_failure_takes_only_fixed_words_and_shows_them(fleet, tmp_path):
    os.chdir(project(tmp_path / "divorce", ""))
    error = f"ValueError: cannot bill {ADDRESS} with the card {CARD} in /srv/roe/a.csv"
    fail(fleet.owner, ("python bill.py --name Mustermann", error))
    said = fleet.owner.run("new", "--from", "last", *PARTS, "--propose").out
    assert "cannot bill … with the card" in said
    sent = on_the_remote(fleet)
    assert "cannot bill … with the card" in sent
    assert not [t for t in (ADDRESS, "4111", "Mustermann", "/srv/roe", "divorce") if t in sent]


@pytest.mark.parametrize("by_text", [False, True])
def test_a_purge_takes_what_was_made_from_the_event(tmp_path, by_text):
    fleet = Fleet(tmp_path, "--fleet")
    lesson, node = fleet.publish("lock"), fleet.join("ann")
    fail(node, ("migrate", f"{LESSONS['lock'][1]} for Özlem"), ("deploy", ERROR))
    node("confirm", lesson)
    node("sync")
    sent = on_the_remote(fleet)
    assert "Özlem" in events(sent, "wording")[0]["query"]
    name, text = ("", "öZLEM") if by_text else (events(sent, "failure")[0]["id"], "")
    with corpus_of(fleet.owner) as corpus:
        assert len(purge(corpus, "owner", name, text=text).events) == 3
        with pytest.raises(NotFoundError):
            purge(corpus, "owner", "", text="Özlem")
    node("sync")
    history = git(fleet.remote, "log", "--all", "-p")
    assert ("Özlem" in history, "frobnicator" in history) == (False, True)


def test_search_warns_of_a_source_that_has_gone(solo, tmp_path):
    notes = write(tmp_path / "notes" / "kiln.md", "# The kiln overheats\n\nOpen the vent.\n").parent
    solo("source", "add", "notes", notes)
    notes.rename(tmp_path / "moved")
    assert "has gone" in " ".join(solo("search", "kiln overheats", code=1)["warnings"])


def test_a_search_is_signed_by_its_masked_text_and_is_read_again_only_for_that(solo, monkeypatch):
    plain = "fatal: cannot reach the registry"
    secret = f"{plain} with --password correcthorsebattery"
    solo("search", secret, code=1)
    monkeypatch.delattr("lessonbook.actions.recording.read_failure")
    solo("search", plain, code=1)
    with corpus_of(solo) as corpus:
        masked, unmasked = corpus.journal.events(SearchEvent)
    assert masked.signature == read_failure(masked.query).signature
    assert masked.signature != read_failure(secret).signature
    assert unmasked.signature == read_failure(plain).signature
