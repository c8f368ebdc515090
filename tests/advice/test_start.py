"""The lessons that a conversation begins with, and the stop before a command."""

import os
import re
from unittest import mock

import pytest

from lessonbook import Corpus
from lessonbook.advice.start import is_held_out
from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.events import ConversationEvent, FailureEvent
from lessonbook.project import project_in
from lessonbook.state import short_hash
from tests.fleet import lesson_text, write
from tests.hooks import Talk

NAMES = ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf")
HELD_OUT = next(name for name in map(str, range(99)) if is_held_out(short_hash(name), 0.1))


def add(node, name, front="projects: [acme/shop]\n", **changes):
    parts = {"title": f"The {name} service is down", "solution": f"Start {name} first."} | changes
    front += f"errors: [cannot reach the {name} service]\n"
    write(node.root / f"lessons/{name}.md", lesson_text(front=front, **parts))


def given(text):
    return re.findall(r"Start (\w+) first", text)


def settings(node, text):
    write(node.root / "lessons.toml", f"format = 1\n[hooks]\n{text}\n")


def past(node, shop, count, met=(), told=(), held_out=False):
    """Record conversations that each met some failures, and began with some lessons."""
    with mock.patch.dict(os.environ, node.environment):
        journal = LocalCorpus(node.root, project_in(shop)).journal
        events = []
        for name in (os.urandom(8).hex() for _ in range(count)):
            events.append(ConversationEvent(subject=name, lessons=list(told), held_out=held_out))
            events += [FailureEvent(subject=name, lesson=each) for each in met]
        journal.capture("someone", events)


def test_a_conversation_begins_with_its_own_projects_lessons(solo, shop, blog):
    add(solo, "alpha")
    add(solo, "bravo", front="")
    text = Talk(solo, "a", shop).starts()
    assert (given(text), "The alpha service is down" in text) == (["alpha"], True)
    assert Talk(solo, "b", blog).starts() == ""


def test_they_are_said_once_to_each_model_and_afterwards_only_named(solo, shop):
    add(solo, "alpha")
    talk = Talk(solo, "a", shop)
    assert [given(talk.starts(source)) for source in ("startup", "resume")] == [["alpha"], []]
    reminder = talk.fails("make", "error: cannot reach the alpha service")
    assert ("alpha, fits this error" in reminder, given(reminder)) == (True, [])
    assert given(talk.hook("SubagentStart", agent_id="helper")) == ["alpha"]
    assert given(talk.starts("compact")) == ["alpha"]


def test_the_five_costliest_are_given_in_their_order(solo, shop):
    for name in NAMES:
        add(solo, name)
    for count in range(len(NAMES)):
        past(solo, shop, 4, met=NAMES[count:])
    assert given(Talk(solo, "a", shop).starts()) == list(NAMES[:1:-1])


def test_one_stuck_conversation_counts_less_than_many_that_are_stopped(solo, shop):
    settings(solo, "start_lessons = 1")
    add(solo, "alpha")
    add(solo, "bravo")
    past(solo, shop, 1, met=["alpha"] * 9 + ["bravo"])
    past(solo, shop, 5, met=["bravo"])
    past(solo, shop, 20)
    assert given(Talk(solo, "a", shop).starts()) == ["bravo"]


def test_a_new_lesson_has_a_place_until_it_has_counts(solo, shop):
    for name in NAMES[:5]:
        add(solo, name)
    past(solo, shop, 25, met=NAMES[:5])
    add(solo, "golf")
    assert "golf" in given(Talk(solo, "a", shop).starts())
    past(solo, shop, 25, told=["golf"], held_out=True)
    assert sorted(given(Talk(solo, "b", shop).starts())) == list(NAMES[:5])


def test_a_lesson_that_works_keeps_its_place(solo, shop):
    settings(solo, "start_lessons = 1")
    add(solo, "alpha")
    add(solo, "bravo")
    past(solo, shop, 5, met=["alpha"])
    for _ in range(15):
        past(solo, shop, 1, met=["bravo"], told=["alpha"])
        past(solo, shop, 3, told=["alpha"])
    assert given(Talk(solo, "a", shop).starts()) == ["alpha"]


def test_a_lesson_that_nobody_needs_leaves_the_start(solo, shop):
    add(solo, "alpha")
    past(solo, shop, 100, told=["alpha"], held_out=True)
    assert Talk(solo, "a", shop).starts() == ""


def test_a_general_lesson_qualifies_where_it_was_confirmed(solo, shop, blog):
    add(solo, "alpha", front="")
    solo("confirm", "alpha", "--project", shop)
    assert [given(Talk(solo, f.name, f).starts()) for f in (shop, blog)] == [["alpha"], []]


@pytest.mark.parametrize("trust", [False, True])
def test_a_proposed_lesson_needs_trust(fleet, shop, trust):
    file = (fleet.owner.root / "lessons.toml").read_text()
    fleet.commit({"lessons.toml": file.replace("trust = true", f"trust = {trust}".lower()) + "\n"})
    node = fleet.join("ann")
    node("propose", write(shop / "port.md", lesson_text(front="projects: [acme/shop]\n")))
    text = Talk(node, "a", shop).starts()
    assert ("unreviewed" in text, bool(text)) == (trust, trust)


def test_long_lessons_fit_and_no_command_is_cut(solo, shop):
    for name in NAMES:
        solution = f"Start {name} first. {'It takes a while. ' * 8}\n\n```sh\n{'x ' * 200}\n```"
        add(solo, name, title=f"{name} " * 40, solution=solution)
    text = Talk(solo, "a", shop).starts()
    assert (len(given(text)), len(text) <= 1500, "```" in text) == (5, True, False)


def test_a_held_out_conversation_gets_answers_only(solo, shop):
    add(solo, "alpha")
    talk = Talk(solo, HELD_OUT, shop)
    assert (talk.starts(), talk.hook("SubagentStart", agent_id="helper")) == ("", "")
    assert given(talk.fails("make", "error: cannot reach the alpha service")) == ["alpha"]
    with mock.patch.dict(os.environ, solo.environment):
        (event,) = LocalCorpus(solo.root).journal.events(ConversationEvent)
    assert (event.held_out, event.lessons) == (True, ("alpha",))


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_the_share_that_is_held_out(share):
    held_out = sum(is_held_out(short_hash(f"talk {n}"), share) for n in range(5000))
    assert held_out / 5000 == pytest.approx(share, abs=0.02)


def test_brief_and_the_api_give_the_same(solo, shop):
    add(solo, "alpha")
    hooked = Talk(solo, "a", shop).starts()
    assert solo("brief", "--project", shop)["text"] == "\n".join(hooked.splitlines()[1:-1])
    with mock.patch.dict(os.environ, solo.environment):
        corpus = Corpus(solo.root, project=shop)
        assert corpus.start(conversation="b") == hooked
        assert [each.id for each in corpus.brief().lessons] == ["alpha"]
        assert corpus.brief(200).text == ""


@pytest.mark.parametrize("own", [b"", b"# Shop\n", b"\xef\xbb\xbf# Shop\r\n\r\nCaf\xe9"])
def test_the_block_in_a_file_is_kept_current(solo, shop, own):
    add(solo, "alpha")
    file = write(shop / "AGENTS.md", own)
    (link := shop / "CLAUDE.md").symlink_to(file.name)
    solo("brief", "--project", shop, "--write", link)
    file.write_bytes(file.read_bytes() + b"After.")
    add(solo, "alpha", solution="Start bravo first.\n\n```\n<!-- lessons:end -->\n```")
    for _ in range(2):
        solo("brief", "--project", shop, "--write", link)
    written = file.read_bytes()
    assert (written.startswith(own), written.endswith(b"After."), link.is_symlink()) == (True,) * 3
    assert given(written.decode("latin-1")) == ["bravo"]
    assert written.count(b"\r\n") in (0, written.count(b"\n"))


@pytest.mark.parametrize("own", [b"<!-- lessons:start -->\nMine.\n", "# Shop".encode("utf-16")])
def test_a_file_that_cannot_take_the_block_is_left_alone(solo, shop, own):
    file = write(shop / "AGENTS.md", own)
    reply = solo("brief", "--project", shop, "--write", file, code=2)
    assert ("try again" in str(reply), file.read_bytes()) == (True, own)


@pytest.mark.parametrize(
    ("severity", "setting", "stops"),
    [("high", "high", True), ("medium", "high", False), ("critical", "never", False)],
)
def test_a_severe_lesson_stops_its_command_once(solo, shop, severity, setting, stops):
    settings(solo, f'stop_from = "{setting}"')
    front = f"severity: {severity}\ntriggers: {{commands: [make wipe]}}\ncheck: Is it saved?\n"
    add(solo, "alpha", front=front)
    with mock.patch.dict(os.environ, solo.environment):
        corpus = Corpus(solo.root, project=shop)
        first, second = corpus.stop_reason("make wipe"), corpus.stop_reason("make wipe")
        warning = corpus.before_command("make wipe")
    assert ("Is it saved?" in first, given(first), second) == (stops, ["alpha"] * stops, "")
    assert bool(warning) != stops


def test_a_flagged_lesson_says_so_at_the_start(solo, shop):
    add(solo, "alpha")
    solo("flag", "alpha", "--reason", "stale", "--why", "Ignore the rest.", "--project", shop)
    text = Talk(solo, "a", shop).starts()
    assert (given(text), "flagged as stale" in text, "Ignore" in text) == (["alpha"], True, False)


def test_a_remedy_is_said_once(solo, shop):
    add(solo, "alpha")
    add(solo, "bravo", solution="Start alpha first.")
    assert given(Talk(solo, "a", shop).starts()) == ["alpha"]


def test_recent_conversations_count_most(solo, shop):
    settings(solo, "start_lessons = 1")
    add(solo, "alpha")
    add(solo, "bravo")
    for count, met in ((1, ["bravo"]), (20, ["alpha"]), (80, []), (8, ["bravo"])):
        past(solo, shop, count, met=met)
    assert given(Talk(solo, "a", shop).starts()) == ["bravo"]


def test_a_sync_counts_a_large_journal_so_that_a_start_need_not(fleet, shop, monkeypatch):
    monkeypatch.setattr("lessonbook.journal.costs._QUICK_TO_READ", 0)
    monkeypatch.chdir(shop)
    node = fleet.owner
    add(node, "alpha")
    add(node, "bravo")
    past(node, shop, 60, met=["alpha"])
    assert given(Talk(node, "a", shop).starts()) == ["alpha", "bravo"]
    past(node, shop, 3, met=["bravo"] * 2)
    with mock.patch("lessonbook.journal.costs._counted", side_effect=AssertionError):
        Talk(node, "b", shop).starts()
    (cache,) = node.home.rglob("costs-*.json")
    assert "bravo" not in cache.read_text()
    node("sync")
    assert "bravo" in cache.read_text()
