import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.git.remote import Remote
from tests.fleet import Fleet, Node, git, write


def remember(node, text):
    return node("memory", "add", "--kind", "summary", text)


def memories(node):
    return sorted(memory["text"] for memory in node("memory", "list")["memories"])


def journal_refs(fleet):
    return git(fleet.remote, "for-each-ref", "--format=%(refname)", "refs/lessons/journal").split()


def twin_of(node, name):
    twin = Node(name, node.home.with_name(f"{name}-home"), node.root.with_name(name))
    shutil.copytree(node.home, twin.home)
    shutil.copytree(node.root, twin.root)
    return twin


def event_line(id, **fields):
    event = {"v": 1, "id": id, "at": "2026-01-01T00:00:00Z", "agent": "other", "kind": "memory"}
    return json.dumps(event | {"subject": "summary", "text": id} | fields)


def push_batch(fleet, *lines):
    folder = Path(tempfile.mkdtemp(dir=fleet.folder))
    git(folder, "init", "-q")
    write(folder / "batch.jsonl", "\n".join(lines).encode() + b"\n\xff\x00")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Batch")
    git(folder, "push", "-qf", fleet.url, "HEAD:refs/lessons/journal/other")


def test_recording_needs_no_git(solo):
    solo.variables["PATH"] = ""
    assert solo.start("memory", "add", "--kind", "summary", "Kept").communicate()[0]
    assert memories(solo) == ["Kept"]


def test_an_event_past_the_limit_is_refused(solo):
    assert "64 KiB" in solo("memory", "add", "--kind", "summary", "x" * 70_000, code=2)["error"]


def test_two_machines_from_one_image_lose_nothing(fleet):
    first = fleet.join("first")
    remember(first, "in the image")
    second = twin_of(first, "second")
    for node in (first, second):
        remember(node, node.name)
    for node in (first, second, first):
        node("sync")
    assert memories(first) == memories(second) == ["first", "in the image", "second"]
    assert len(journal_refs(fleet)) == 1


def test_a_damaged_batch_and_unknown_events_stop_nobody(fleet):
    odd = [
        event_line("a", kind="dream"),
        event_line("b", v=2),
        event_line("c", subject=[1], text=7),
    ]
    push_batch(fleet, '{"v": 1, "id": "torn', "[]", "[" * 9999, *odd, event_line("good"))
    agent = fleet.join("agent")
    assert memories(agent) == ["good"]
    assert "4 damaged" in fleet.owner("sync")["warnings"][0]


def test_a_fast_clock_does_not_outrank_an_agents_later_word(fleet):
    future = {"at": "2999-01-01T00:00:00Z", "kind": "claim", "subject": "port", "value": "1"}
    push_batch(fleet, event_line("a", **future))
    node = fleet.join("other")
    node("claim", "set", "port", "2")
    assert node("claim", "list")["claims"][0]["value"] == "2"


def test_a_deleted_ref_loses_nothing_and_is_pushed_again(fleet):
    author, reader = fleet.join("author"), fleet.join("reader")
    remember(author, "kept")
    author("sync")
    reader("sync")
    git(fleet.remote, "update-ref", "-d", *journal_refs(fleet))
    reader("sync")
    author("sync")
    assert memories(reader) == memories(fleet.join("late")) == ["kept"]


def test_a_refused_journal_holds_up_no_proposal(fleet):
    agent, hook = fleet.join("agent"), fleet.refuse_pushes("journal")
    fleet.go_offline()
    agent.propose()
    remember(agent, "kept")
    fleet.go_online()
    report = agent("sync")
    assert (report["proposals"][0]["state"], "journal" in report["warnings"][0]) == ("sent", True)
    hook.unlink()
    assert agent("sync")["events_sent"] == 1


@pytest.mark.parametrize(
    ("corpus", "node", "sent"),
    [((), "all", 1), ((), "off", 0), (("--fleet",), "all", 2), (("--fleet",), "explicit", 1)],
)
def test_sharing_is_the_lesser_of_two_and_fixed_when_recorded(tmp_path, corpus, node, sent):
    fleet = Fleet(tmp_path, *corpus)
    agent = fleet.join("agent", "--share", node)
    remember(agent, "on purpose")
    agent.hits("zeppelin deflated")
    assert agent("join", fleet.url, agent.root, "--share", "all")["events_sent"] == sent


def test_a_purged_event_is_gone_everywhere_and_never_comes_back(fleet):
    author, reader = fleet.join("author"), fleet.join("reader")
    remember(author, "harmless")
    leak = remember(author, "the vault opens with swordfish")["id"]
    image = twin_of(author, "image")
    author("sync")
    reader("sync")
    assert reader.hits("vault swordfish")
    assert "maintainer" in reader("purge", leak, code=2)["error"]
    fleet.owner("purge", leak)
    assert "swordfish" not in git(fleet.remote, "log", "--all", "-p")
    remember(author, "later")
    for node in (image, author, reader, image, fleet.owner):
        node("sync")
    for node in (author, reader, image, fleet.owner, fleet.join("late")):
        assert memories(node) == ["harmless", "later"]
        assert node.hits("vault swordfish") == []
    assert "swordfish" not in git(fleet.remote, "log", "--all", "-p")


class Killed(BaseException):
    pass


def crash(node, *, after_push):
    push = Remote.push

    def dying(remote, updates, **options):
        if after_push:
            push(remote, updates, **options)
        raise Killed

    with mock.patch.object(Remote, "push", dying), suppress(Killed):
        node("sync")


STEPS = st.sampled_from(
    ["append"] * 3 + ["sync", "crash before push", "crash after push", "delete refs"]
)


@settings(max_examples=4)
@given(st.lists(st.tuples(st.integers(0, 2), STEPS), min_size=8, max_size=16))
def test_any_order_of_appends_syncs_and_crashes_converges(tmp_path, steps):
    fleet = Fleet(Path(tempfile.mkdtemp(dir=tmp_path)))
    first = fleet.join("first")
    written = [remember(first, "first") and "first"]
    nodes = [first, twin_of(first, "twin"), fleet.join("third")]
    for number, (index, step) in enumerate(steps):
        if step == "append":
            remember(nodes[index], str(number))
            written.append(str(number))
        elif step == "sync":
            nodes[index]("sync")
        elif step == "delete refs":
            for ref in journal_refs(fleet):
                git(fleet.remote, "update-ref", "-d", ref)
        else:
            crash(nodes[index], after_push=step == "crash after push")
    for node in [*nodes, *nodes[:2]]:
        node("sync")
    assert [memories(node) for node in nodes] == [sorted(written)] * 3
