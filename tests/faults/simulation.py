"""Random work and random faults on several nodes, held against what was acknowledged."""

import itertools
import json
import random
import shutil
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from unittest import mock

from lessonbook.git.runner import Git
from tests.faults.injected import FAULTS
from tests.fleet import Fleet, Node, git


class Killed(BaseException):
    pass


class Simulation:
    """The first node is the maintainer's. A broken promise raises AssertionError."""

    def __init__(self, folder, seed):
        fleet = Fleet(folder, "--install", "lessonbook")
        self.folder, self.remote, self.backup = folder, fleet.remote, folder / "backup.git"
        self.link, self.chance = folder / "link.git", random.Random(seed)
        self.link.symlink_to(self.remote)
        fleet.url = self.url = f"file://{self.link}"
        maintainer = fleet.join("maintainer", GIT_AUTHOR_EMAIL="owner@example.com")
        self.nodes = [maintainer, fleet.join("a"), fleet.join("b")]
        self.faults, self.log, self.was_killed = Counter(), [], False
        self.damaged, self.clocks = set(), defaultdict(int)
        self.unnoticed = set()  # nodes with a damaged object that no sync had to read
        # The model: what a command has acknowledged, and what the maintainer has turned down.
        self.lessons, self.drafts, self.memories, self.notes = {}, [], [], []
        self.retracted, self.rejected, self.seen_retracted = set(), set(), defaultdict(set)
        self._killed_at = 0

    @property
    def branch(self):
        return git(self.remote, "symbolic-ref", "--short", "HEAD")

    @property
    def is_offline(self):
        return not self.link.exists()

    def any_node(self):
        return self.chance.choice(self.nodes)

    def run(self, faults):
        try:
            for step in (self.propose, self.propose, self.approve, self.propose):
                step(self.any_node())
            while self.faults.total() < faults:
                fault = self.chance.choice(FAULTS)
                self.log.append(fault.__name__)
                self.faults[fault.__name__] += fault(self) is not False
                if fault.__name__ != "kill" and self.chance.random() < 0.5:
                    self.work()
            self.heal()
            self.check()
        except AssertionError as error:
            error.add_note("\n".join(self.log[-40:]))
            raise

    def work(self, killed_at=0):
        steps = [self.sync, self.propose, self.approve] * 3 + [self.remember] * 2
        steps += [self.retract] * 2 + [self.note, self.reject, self.draft, self.back_up]
        self._killed_at, self.was_killed = killed_at, False
        self.chance.choice(steps)(self.any_node())
        self._killed_at = 0
        if self.is_offline and self.chance.random() < 0.5:
            self.link.symlink_to(self.remote)

    def command(self, node, *words):
        """Its JSON if it succeeded. It is killed before or after its nth run of git."""
        count, run, now = itertools.count(1), Git._run, time.time

        def dying(*args):
            self._die_at(next(count))
            outcome = run(*args)
            self._die_at(next(count))
            return outcome

        with (
            mock.patch.object(Git, "_run", dying),
            mock.patch("time.time", lambda: now() + self.clocks[node.name]),
            suppress(Killed),
        ):
            self.log.append(f"  {node.name}: {' '.join(words[:3])}")
            result = node.run("--json", *words)
            self.log[-1] += f" -> {result.code} {result.out[:600].strip()}"
            reply = json.loads(result.out)
            self._check_claims(node, result.code, reply)
            return None if result.code else reply
        return None

    def _die_at(self, step):
        if step == self._killed_at:
            self.was_killed = True
            raise Killed

    def _check_claims(self, node, code, reply):
        said = json.dumps(reply)
        # Until its author syncs, a proposal may carry a lost approval, which has no sign-off.
        if code == 1 and {"rewind_branch", "restore_backup"} & set(self.log):
            errors = {each["message"] for each in reply["findings"] if each["level"] == "error"}
            assert all("sign-off is missing" in each for each in errors), said
            assert reply["published"] == [], said
            return
        assert code in (0, 2), said
        assert self.is_offline or "cannot be reached" not in said, said
        assert reply.get("online", not self.is_offline) != self.is_offline, said
        if code and not (self.is_offline or node.name in self.damaged):
            refusals = ("this change began", "changed in the same place", "changes nothing")
            refusals += ("retracted already", "No open", "has changed since")
            refusals += ("has been fetched anew",) if node.name in self.unnoticed else ()
            assert any(refusal in said for refusal in refusals), said
        if "has been fetched anew" in said:
            self.damaged.discard(node.name)
        told = [(each["id"], each["state"]) for each in reply.get("proposals", ())]
        told += [(reply.get("proposal") or reply.get("note"), reply.get("state"))]
        for id, state in told:
            if state == "sent":
                refs = (f"refs/heads/lessons/{id}", f"refs/lessons/notes/{id}")
                assert git(self.remote, "for-each-ref", *refs), said
            assert state != "rejected" or id in self.rejected, said
            if state == "published" and id in self.lessons and not self.is_offline:
                assert self.lessons[id] in self._published(), said

    def _words(self):
        return " ".join("".join(self.chance.choices("bdfgklmaeiou", k=7)) for _ in range(4))

    def _published(self):
        paths = git(self.remote, "ls-tree", "-r", "--name-only", "HEAD", "lessons").split()
        return [path.removeprefix("lessons/")[:-3] for path in paths if path.endswith(".md")]

    def _open_proposals(self):
        unmerged = ("--no-merged=HEAD", "--format=%(refname:lstrip=3)", "--sort=committerdate")
        return git(self.remote, "for-each-ref", *unmerged, "refs/heads/lessons").split()

    def _new(self, node, *flags):
        parts = ("title", "problem", "cause", "solution", "verification")
        words = [word for part in parts for word in (f"--{part}", self._words())]
        return self.command(node, "new", *words, "--domain", "ops", "--tag", "ops", *flags)

    def draft(self, node):
        if reply := self._new(node):
            self.drafts.append(Path(reply["path"]))

    def propose(self, node):
        if reply := self._new(node, "--propose"):
            self.lessons[reply["proposal"]] = reply["id"]

    def remember(self, node):
        if self.command(node, "memory", "add", "--kind", "summary", text := self._words()):
            self.memories.append(text)

    def note(self, node):
        if reply := self.command(node, "intake", self._words()):
            self.notes.append(reply["note"])

    def retract(self, node):
        served = (self.command(node, "list") or {}).get("lessons", ())
        if ids := [each["id"] for each in served if each["reviewed"]]:
            id, direct = self.chance.choice(ids), ["--direct"] * (node is self.nodes[0])
            if self.command(node, "retract", id, "--why", "It does harm", *direct):
                self.retracted.add(id)

    def approve(self, _):
        for id in self._open_proposals()[:1]:
            self.command(self.nodes[0], "review", "approve", id, "--yes")

    def reject(self, _):
        for id in [id for id in self._open_proposals() if id.startswith("add-")][-1:]:
            self.rejected.add(id)
            self.command(self.nodes[0], "review", "reject", id, "--why", "Not needed")

    def back_up(self, _):
        shutil.rmtree(self.backup, ignore_errors=True)
        shutil.copytree(self.remote, self.backup)

    def sync(self, node):
        reply = self.command(node, "sync")
        if reply and reply["online"]:
            files = {id: node.root / "lessons" / f"{id}.md" for id in self._published()}
            assert all(file.exists() for file in files.values())
            hidden = {id for id, file in files.items() if "status: retracted" in file.read_text()}
            assert self.seen_retracted[node.name] & files.keys() <= hidden
            self.seen_retracted[node.name] |= hidden
        return reply

    def heal(self):
        """The outage ends, and the maintainer approves all that is sent, until it is quiet."""
        if self.is_offline:
            self.link.symlink_to(self.remote)
        for _ in range(6):
            before = git(self.remote, "for-each-ref")
            for node in self.nodes:
                if not self.sync(node) and "Run `lessons join URL` again" in self.log[-1]:
                    self.command(node, "join", self.url, str(node.root))
            self.unnoticed |= self.damaged
            self.damaged.clear()
            for id in self._open_proposals():
                self.command(self.nodes[0], "review", "approve", id, "--yes")
            if before == git(self.remote, "for-each-ref"):
                return
        raise AssertionError("The fleet does not come to rest.")

    def check(self):
        late = Node("late", self.folder / "late-home", self.folder / "late")
        late("join", self.url, late.root)
        published = self._published()
        wanted = {lesson for id, lesson in self.lessons.items() if id not in self.rejected}
        assert wanted <= set(published), wanted - set(published)
        titles = Counter(id.rpartition("-")[0] for id in published)
        assert max(titles.values(), default=1) == 1, titles
        notes = git(
            self.remote, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/lessons/notes"
        )
        assert set(self.notes) <= set(notes.split())
        assert all(draft.exists() for draft in self.drafts)
        for node in (*self.nodes, late):
            served = [each["id"] for each in node("list")["lessons"] if each["reviewed"]]
            assert len(served) == len(set(served)), node.name
            assert wanted - set(served) <= self._retracted_on_remote(), node.name
            assert self.retracted.isdisjoint(served), node.name
            waiting = [p for p in node("status", "--offline")["proposals"] if p["kind"] == "change"]
            assert {p["state"] for p in waiting} <= {"published", "rejected"}, waiting
            texts = Counter(m["text"] for m in node("memory", "list")["memories"])
            assert all(texts[text] == 1 for text in self.memories), node.name

    def _retracted_on_remote(self):
        texts = {id: git(self.remote, "show", f"HEAD:lessons/{id}.md") for id in self._published()}
        return {id for id, text in texts.items() if "status: retracted" in text}
