import os
import pty
import select
import termios
import time
from pathlib import Path

import pytest

from tests.fleet import LESSONS, Fleet
from tests.hooks import Talk
from tests.review.loop import editing

LOCK = LESSONS["lock"][1]


@pytest.fixture
def busy(tmp_path):
    """A flagged lesson, two proposals of which the newer one recurs, and three notes."""
    fleet = Fleet(tmp_path, "--fleet")
    id, ada = fleet.publish("tls"), fleet.join("ada")
    for conversation in "aabc":
        Talk(ada, conversation).fails("migrate", LOCK)
    ada.propose("port")
    ada.propose("lock")
    for agent, text in (("ada", "It broke"), ("bo", "it  broke"), ("bo", "It is slow")):
        ada("intake", text, "--agent", agent)
    ada("flag", id, "--reason", "wrong", "--note", "It corrupts the database")
    ada("sync")
    return fleet


def test_the_inbox_has_everything_and_the_most_valuable_first(busy):
    owner = busy.owner
    waiting = "2 proposals, 3 notes, 1 flagged lesson"
    assert waiting in owner.run("status").out and waiting in owner("brief")["text"]
    assert owner("brief", "--agent", "bot")["text"] == Talk(owner, "a").starts() == ""
    assert busy.join("cy")("status")["waiting"] == ""
    listed = owner("review", "list")
    order = [(each["kind"], each["weight"]) for each in listed["inbox"]]
    assert order[:3] == [("flag", 1), ("proposal", 3), ("note", 2)]
    assert [list(each) for each in listed["notes"]] == [
        ["id", "title", "author", "body", "url"]
    ] * 3
    printed = owner.run("review")  # without a terminal
    for words in ("wrong, says ada: It corrupts", "in 3 conversations", "2 identical notes"):
        assert words in printed.out
    assert all(id in printed.out for each in listed["inbox"] for id in each["ids"])

    twins = listed["inbox"][2]["ids"]
    shown = owner("review", "show", twins[0], "absent", listed["flags"][0]["id"], code=2)
    assert [sorted({"body", "error", "flags"} & set(r)) for r in shown["results"]] == [
        ["body"],
        ["error"],
        ["flags"],
    ]
    _, first, second = owner("review", "accept", "absent", *twins, code=2)["results"]
    assert first["path"] == second["path"]
    assert all(id in Path(first["path"]).read_text() for id in twins)
    rest = [each["id"] for each in listed["proposals"]]
    assert (
        "absent: No open"
        in owner("review", "reject", "absent", *rest, "--why", "No", code=2)["error"]
    )
    assert "review: 1 note, 1 flagged lesson." in owner("brief")["text"]


class Terminal:
    def __init__(self, node, *arguments):
        self.screen, self._seen = "", 0
        self._master, slave = pty.openpty()
        self.process = node.start(*arguments, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def read_until(self, text):
        deadline = time.monotonic() + 60
        while text not in self.screen[self._seen :]:
            assert time.monotonic() < deadline, self.screen
            if select.select([self._master], [], [], 1)[0]:
                self.screen += os.read(self._master, 65536).decode()
        self._seen = self.screen.index(text, self._seen) + len(text)

    def press(self, key):
        self.read_until("[q]uit: ")
        while termios.tcgetattr(self._master)[3] & termios.ICANON:  # keys typed ahead are dropped
            time.sleep(0.01)
        os.write(self._master, key.encode())

    def answer(self, question, text):
        self.read_until(question)
        os.write(self._master, f"{text}\n".encode())

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self._master)


def test_review_steps_through_the_inbox_at_a_terminal(busy):
    terminal = Terminal(editing(busy.owner, "Commit the", "End the"), "review")
    try:
        terminal.press("d")
        terminal.answer("Your reply", "That was another tool")
        terminal.press("c")
        terminal.answer("What to change", "")
        terminal.press("e")
        terminal.answer("Publish this?", "y")
        terminal.press("r")
        terminal.answer("Why", "Too little to go on")
        terminal.press("s")
        terminal.press("q")
        terminal.read_until("Decided 3 of 5.")
        assert terminal.process.wait(30) == 0
    finally:
        terminal.close()
    assert "It corrupts the database" in terminal.screen
    assert sorted(each["kind"] for each in busy.owner("review", "list")["inbox"]) == [
        "note",
        "proposal",
    ]
    assert busy.owner.hits(LOCK)[0]["solution"].startswith("End the")
