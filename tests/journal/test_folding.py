"""A fold loses nothing and counts nothing twice, whatever happens around it."""

import gzip
import json
import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest import mock

import pytest

from lessonbook.actions.connection import connect
from lessonbook.git import objects
from lessonbook.git.remote import Remote
from lessonbook.git.runner import Git
from lessonbook.journal import exchange, folding
from lessonbook.journal.events import ConversationEvent, FailureEvent, ServedEvent, days_ago
from lessonbook.journal.folding import fold_private
from lessonbook.journal.queries import in_batches
from lessonbook.journal.refs import ids_file, with_ids
from lessonbook.journal.store import SharedJournal
from tests.fleet import TOKEN, Fleet, git
from tests.forge.fixtures import hosted  # noqa: F401
from tests.journal.generated import push_batches
from tests.journal.test_exchange import Killed, journal_refs, memories
from tests.journal.test_folded_views import corpus_of, fold_only

KEPT, SUMMARY = "refs/lessons/journal/kept", "refs/lessons/summary"
UID = "57acb5d1"


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path, "--fleet")


def work(node, text, days=30, *, sync=True):
    """One serving and one memory, that many days ago."""
    with mock.patch("lessonbook.journal.store.timestamp", return_value=days_ago(days)):
        with corpus_of(node) as corpus:
            corpus.journal.capture(node.name, [ServedEvent(subject=UID)])
        id = node("memory", "add", "--kind", "summary", text)["id"]
    if sync:
        assert node("sync")["warnings"] == []
    return id


def another_node_works_today(fleet):
    """Without that, a hub cannot tell an idle fleet from a clock of its own that is ahead."""
    event = {"v": 1, "id": "today", "agent": "bo", "at": days_ago(0), "kind": "served"}
    push_batches(fleet.remote, [("bo", [event | {"subject": "lock"}])])


def known(node):
    """How often the lesson was served, and the memories."""
    with corpus_of(node) as corpus:
        servings = corpus.journal.events(ServedEvent, subject=UID)
    return sum(each.times for each in servings), memories(node)


def events_on(fleet):
    return git(fleet.remote, "log", "--all", "-p", "--", "*.jsonl")


def during_push(number, action):
    """Run something just before the fold's push with this number. It pushes the summary first."""
    push, pushes = Remote.push, count()

    def interrupted(remote, updates, **options):
        is_fold = any(each.ref == SUMMARY or not each.commit for each in updates)
        if is_fold and next(pushes) == number:
            with mock.patch.object(Remote, "push", push):
                action()
        return push(remote, updates, **options)

    return mock.patch.object(Remote, "push", interrupted)


def test_curate_folds_and_says_so_and_a_dry_run_does_not(fleet):
    ada, reader = fleet.join("ada"), fleet.join("reader")
    work(ada, "old")
    work(ada, "new", 0)
    reader("sync")
    (ref,) = journal_refs(fleet)
    assert fleet.owner("curate", "--dry-run")["folded"] is None
    assert "2 days or more" in fleet.owner("curate", "--keep-days", "0", code=2)["error"]
    assert journal_refs(fleet) == [ref]
    said = fleet.owner.run("curate").out
    assert ("Folded 1 event(s)" in said, "deleted 1 node ref(s). 3 event" in said) == (True, True)
    assert (ada("sync")["events_sent"], reader("sync")["warnings"]) == (0, [])
    assert ref not in journal_refs(fleet)
    assert fold_only(fleet.owner) is None
    work(ada, "later", 0)
    assert known(ada) == known(fleet.join("fresh")) == (3, ["later", "new", "old"])


def test_a_node_that_was_away_for_longer_than_the_detail_is_kept(fleet):
    ada = fleet.join("ada")
    work(ada, "sent", 40)
    work(ada, "unsent", 40, sync=False)
    fold_only(fleet.owner)
    assert ada("sync")["events_sent"] == 2
    assert known(ada) == known(fleet.join("early")) == (2, ["sent", "unsent"])
    assert fold_only(fleet.owner)["events"] == 1
    assert known(fleet.join("late")) == (2, ["sent", "unsent"])


@pytest.mark.parametrize("step", [0, 1])
def test_a_node_that_pushes_during_a_fold_keeps_its_ref(fleet, step):
    ada = fleet.join("ada")
    work(ada, "old")
    with during_push(step, lambda: work(ada, "meanwhile", 0)):
        assert fold_only(fleet.owner)["refs"] == 0
    assert known(fleet.join("early")) == (2, ["meanwhile", "old"])
    assert fold_only(fleet.owner)["refs"] == 1
    assert known(fleet.join("late")) == (2, ["meanwhile", "old"])


@pytest.mark.parametrize("step", [0, 1])
def test_two_hubs_at_once(fleet, step):
    ada, other = fleet.join("ada"), fleet.join("other")
    work(ada, "old")
    with during_push(step, lambda: fold_only(other, "--keep-days", "5")):
        warnings = fleet.owner("curate")["warnings"]
    assert ["Another node changed" in each for each in warnings] == [True] * (step == 0)
    assert fold_only(fleet.owner) is None
    assert known(fleet.owner) == known(other) == known(fleet.join("fresh")) == (1, ["old"])


@pytest.mark.parametrize("step", [0, 1, 2])
def test_another_hub_finishes_a_fold_that_crashed(fleet, monkeypatch, step):
    monkeypatch.setattr(folding, "_REFS_A_PUSH", 1)
    for name in ("a", "b"):
        head = {"v": 1, "agent": name, "at": days_ago(30)}
        served = head | {"id": f"{name}1", "kind": "served", "subject": UID}
        memory = {"id": f"{name}2", "kind": "memory", "subject": "summary", "text": name}
        push_batches(fleet.remote, [(name, [served, head | memory | {"at": days_ago(0)}])])
    with during_push(step, mock.Mock(side_effect=Killed)), suppress(Killed):
        fleet.owner("curate")
    other = fleet.join("other")
    assert known(other) == (2, ["a", "b"])
    assert fold_only(other)["refs"] == (2, 2, 1)[step]
    fleet.owner("sync")
    assert known(fleet.owner) == known(fleet.join("fresh")) == (2, ["a", "b"])


def test_a_purge_before_or_after_a_fold(fleet):
    ada, reader = fleet.join("ada"), fleet.join("reader")
    early, late = work(ada, "swordfish one"), work(ada, "swordfish two")
    work(ada, "harmless")
    reader("sync")
    fleet.owner("purge", early)
    fold_only(fleet.owner)
    fleet.owner("purge", late)
    for node in (ada, reader, fleet.join("fresh")):
        assert node("sync")["warnings"] == []
        assert known(node) == (3, ["harmless"])
    assert "swordfish" not in events_on(fleet)


def test_a_hub_sends_no_more_of_its_own_events_than_a_sync_does(fleet):
    output = "customer Grace owes 12\nerror: the map is sealed"
    for share in ("all", "all", "explicit"):
        fleet.owner.variables["LESSONS_SHARE"] = share
        failure = FailureEvent(at=days_ago(30), command=f"zorp {share}", output=output)
        with corpus_of(fleet.owner) as corpus:
            corpus.journal.capture("owner", [failure])
    del fleet.owner.variables["LESSONS_SHARE"]
    assert fold_only(fleet.owner)["events"] == 1
    history = events_on(fleet)
    assert [text in history for text in ("sealed", "Grace", "zorp explicit")] == [
        True,
        False,
        False,
    ]
    assert [each["count"] for each in fleet.join("fresh")("gaps")["misses"]] == [2]


@pytest.mark.parametrize("ref", [SUMMARY, KEPT])
def test_a_node_puts_back_what_the_remote_lost_of_a_fold(fleet, ref):
    work(fleet.join("ada"), "old")
    fold_only(fleet.owner)
    reader = fleet.join("reader")
    git(fleet.remote, "update-ref", "-d", ref)
    reader("sync")
    assert known(fleet.join("fresh")) == (1, ["old"])


def test_a_remote_that_is_restored_to_an_earlier_fold_gets_the_rest_back(fleet):
    work(fleet.join("ada"), "one")
    fold_only(fleet.owner)
    backup = {ref: git(fleet.remote, "rev-parse", ref) for ref in (SUMMARY, KEPT)}
    work(fleet.join("bob"), "two")
    fold_only(fleet.owner)
    reader = fleet.join("reader")
    for ref, commit in backup.items():
        git(fleet.remote, "update-ref", ref, commit)
    reader("sync")
    assert known(fleet.join("fresh")) == (2, ["one", "two"])
    restored = git(fleet.remote, "rev-parse", KEPT)
    for node in (reader, fleet.owner):
        node("sync")
    assert git(fleet.remote, "rev-parse", KEPT) == restored


def change_summary(fleet, files):
    tip, person = git(fleet.remote, "rev-parse", SUMMARY), objects.Person("x", "x@example.com")
    commit = objects.write_commit(Git(fleet.remote), files, "Change\n", person, [tip])
    git(fleet.remote, "update-ref", SUMMARY, commit)


def test_a_damaged_summary_is_not_used_and_a_good_copy_replaces_it(fleet):
    work(fleet.join("ada"), "old")
    fold_only(fleet.owner)
    name = f"served.{days_ago(30)[:10]}.jsonl.gz"
    for files in (
        {"summary.json": None},
        {"summary.json": b'{"format": 1, "number": [], "before": 1, "removed": 2}'},
        {name: b"not gzip"},
        {name: None},
    ):
        change_summary(fleet, files)
        assert "damaged" in fleet.owner("sync")["warnings"][0]
    change_summary(fleet, {name: b""})
    fresh = fleet.join("fresh")
    assert (fresh("sync")["warnings"], known(fresh)) == ([], (0, ["old"]))
    assert "cannot be read" in fresh("curate")["warnings"][0]
    fleet.owner("sync")
    fresh("sync")
    assert known(fresh) == known(fleet.owner) == (1, ["old"])


def test_a_later_releases_summary_is_left_alone(fleet):
    work(fleet.join("ada"), "old")
    fold_only(fleet.owner)
    change_summary(fleet, {"summary.json": b'{"format": 2}'})
    tip = git(fleet.remote, "rev-parse", SUMMARY)
    assert "Upgrade" in fleet.owner("sync")["warnings"][0]
    assert "Upgrade" in fleet.owner("curate")["warnings"][0]
    assert git(fleet.remote, "rev-parse", SUMMARY) == tip


def test_a_forged_summary_breaks_no_reader_and_removes_no_word_of_an_agent(fleet):
    id = work(fleet.join("ada"), "old").partition(":")[2]
    fold_only(fleet.owner)
    files, at = {ids_file(days_ago(30)): with_ids(b"", [id]) + b"odd"}, days_ago(20)
    names = ("subject", "times", "first", "tools", "input", "key", "project", "signature", "job")
    for kind in ("served", "search", "failure", "usage", "heard"):
        head = {"v": 1, "id": "-", "at": at, "agent": f"\ud800 {TOKEN}", "kind": kind}
        values = ("\ud800", -1, 1e400, 10**30, [], {"a": {}}, None)
        lines = [json.dumps(head | dict.fromkeys(names, each)) for each in values]
        part = "00" if kind == "heard" else at[:10]
        files[f"{kind}.{part}.jsonl.gz"] = gzip.compress("\n".join(["[[[", *lines]).encode())
    files["served.2026-01-01.jsonl.gz"] = gzip.compress(b"{}\n" * 20_000_000, 1)
    files["served.2026-01-02.jsonl.gz"] = b"not gzip"
    manifest = json.loads(git(fleet.remote, "show", f"{SUMMARY}:summary.json"))
    manifest["files"] |= {name: zlib.crc32(content) for name, content in files.items()}
    change_summary(fleet, files | {"summary.json": json.dumps(manifest).encode()})
    work(fleet.owner, "late", 20)
    another_node_works_today(fleet)
    assert fold_only(fleet.owner)["events"] == 1
    fresh = fleet.join("fresh")
    assert known(fleet.owner) == known(fresh) == (2, ["late", "old"])
    report = fresh.run("report", "--json")
    assert (report.code, TOKEN in report.out) == (0, False)


def test_a_remote_that_refuses_the_summary_keeps_every_ref(fleet):
    work(fleet.join("ada"), "old")
    fleet.refuse_pushes("summary")
    assert "not today" in fleet.owner("curate")["warnings"][0]
    assert known(fleet.join("fresh")) == (1, ["old"])


def test_a_node_that_sends_its_folded_events_again_changes_no_count(fleet):
    head = {"v": 1, "agent": "ada", "at": days_ago(30)}
    served = head | {"id": "1", "kind": "served", "subject": UID}
    memory = head | {"id": "2", "kind": "memory", "subject": "summary", "text": "old"}
    another_node_works_today(fleet)
    for _ in range(2):
        push_batches(fleet.remote, [("ada", [served, memory])])
        fold_only(fleet.owner)
        assert "refs/lessons/journal/ada" not in journal_refs(fleet)
        assert known(fleet.owner) == (1, ["old"])
    assert known(fleet.join("fresh")) == (1, ["old"])


def test_an_exchange_with_nothing_new_asks_git_nothing(fleet):
    fleet.owner("purge", work(fleet.owner, "leak"))
    work(fleet.owner, "old")
    fold_only(fleet.owner)
    fleet.owner("sync")
    with corpus_of(fleet.owner) as corpus, connect(corpus) as connection:
        remote, database = connection.remote, corpus.journal.database
        # The refs are the fetch's to read. The exchange has no git to ask anything else.
        known = mock.Mock(git=None, refs=remote.refs, tip=remote.tip)
        assert exchange.receive(database, known, corpus.gate) == exchange.Received(0, (), ())
        assert exchange.prepare(database, None, corpus.gate, corpus.sharing) == exchange.Outgoing()


def test_a_sync_starts_no_process_for_each_node(fleet):
    def processes(nodes):
        event = {"v": 1, "at": days_ago(0), "agent": "a", "kind": "served"}
        ids = {node: f"{node}-{len(nodes)}" for node in nodes}
        push_batches(fleet.remote, [(f"n{n}", [event | {"id": id}]) for n, id in ids.items()])
        with mock.patch.object(Git, "_start", autospec=True, side_effect=Git._start) as start:
            assert fleet.owner("sync")["events_received"] == len(nodes)
        return start.call_count

    processes(range(30))
    assert processes(range(40)) == processes(range(1))


def test_folding_on_a_forge(hosted, tmp_path):  # noqa: F811
    token = {"LESSONS_MAINTAINER_TOKEN": hosted.tokens["maint"]}
    fleet = Fleet(tmp_path, "--fleet", "--forge", hosted.kind, url=hosted.url, variables=token)
    ada, hub = (fleet.join(name, LESSONS_TOKEN=hosted.tokens["agent"]) for name in ("ada", "hub"))
    work(ada, "one")
    assert fold_only(hub)["refs"] == 1
    work(ada, "two")
    with during_push(1, lambda: work(ada, "three")):
        assert fold_only(hub)["refs"] == 0
    assert fold_only(hub)["refs"] == 1
    reader = fleet.join("reader", LESSONS_TOKEN=hosted.tokens["outsider"])
    assert known(reader) == (3, ["one", "three", "two"])


def test_a_hub_whose_clock_is_ahead_folds_only_what_is_old(fleet):
    ada = fleet.join("ada")
    work(ada, "old")
    work(ada, "new", 0)
    with mock.patch.object(folding, "datetime", wraps=datetime) as clock:
        clock.now.return_value = datetime.now(UTC) + timedelta(365)
        assert fold_only(fleet.owner)["events"] == 1
        assert fold_only(fleet.owner) is None
    assert clock.now.called


@pytest.mark.parametrize("is_private", [False, True])
def test_what_a_conversation_was_denied_and_its_totals_survive(tmp_path, monkeypatch, is_private):
    fleet = Fleet(tmp_path, "--fleet")
    monkeypatch.setattr("lessonbook.journal.folding._PRIVATE_AT_LEAST", 1)
    at, same = days_ago(40)[:10] + "T10:0{}:00.000000Z", {"subject": "c1", "project": "acme/api"}
    written = [
        ConversationEvent(
            at=at.format(0), lessons=[UID, "10cc"], held_out=True, hold_out=0.1, **same
        ),
        FailureEvent(at=at.format(1), lesson=UID, shown=["10cc"], **same),
        ConversationEvent(at=at.format(2), commands=9, tokens=500, **same),
        ConversationEvent(at=at.format(3), commands=12, **same),
    ]
    with corpus_of(fleet.owner) as corpus:
        corpus.journal.capture("ada", written)
        if is_private:
            with corpus.journal.database.writing() as connection:
                connection.execute("UPDATE events SET state = 'private'")
                connection.execute("DELETE FROM noted")  # it looks once a day
            fold_private(corpus.journal, 90)
    if not is_private:
        assert fold_only(fleet.owner)["events"] == 4
    with corpus_of(fleet.owner if is_private else fleet.join("fresh")) as corpus:
        assert not corpus.journal.select("kind = 'conversation'")
        start, totals = corpus.journal.events(ConversationEvent, since=days_ago(41))
        *others, failure = in_batches(corpus.journal, [ConversationEvent, FailureEvent], "", "~")
        # Curate reads this view, and quotes its counts in proposals.
        assert len(SharedJournal(corpus.journal).events(FailureEvent)) == (0 if is_private else 1)
    assert [vars(each) for each in others] == [vars(start), vars(totals)]
    assert (start.at, start.lessons, start.held_out) == (at.format(0), (UID, "10cc"), True)
    assert (start.subject, start.project, start.hold_out) == ("c1", "acme/api", 0.1)
    assert (totals.lessons, totals.commands, totals.tokens) == ((), 12, 500)
    assert (failure.subject, failure.lesson, failure.shown) == ("c1", UID, ("10cc",))


def test_the_newest_of_a_recurring_failure_stays_whole_though_the_hub_has_no_text(fleet):
    head = {"v": 1, "agent": "bo", "kind": "failure", "key": "k", "recurrences": ["#ab"]}
    met = [head | {"id": f"f{n}", "subject": f"c{n}", "at": days_ago(30 - n)} for n in range(3)]
    push_batches(fleet.remote, [("cy", met)])
    another_node_works_today(fleet)
    assert fold_only(fleet.owner)["events"] == 2
    with corpus_of(fleet.join("fresh")) as corpus:
        assert corpus.journal.get("f2").subject == "c2"
