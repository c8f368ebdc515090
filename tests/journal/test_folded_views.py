"""Whatever is read from the journal comes out the same after a fold."""

import os
import random
from contextlib import contextmanager
from unittest import mock

import pytest

from lessonbook.actions.gaps import gaps
from lessonbook.actions.history import readers_of
from lessonbook.actions.memory import fleet_claims
from lessonbook.advice.adviser import due_request
from lessonbook.advice.answers import Answers
from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures.reading import Sign
from lessonbook.hub.curate import _candidates
from lessonbook.hub.ledger import Tally
from lessonbook.journal import events, folding, queries
from lessonbook.journal.comparison import conversations
from lessonbook.journal.database import insert
from lessonbook.journal.events import days_ago, parse_event
from lessonbook.journal.memories import as_record, open_handoffs
from lessonbook.journal.queries import wordings_since
from lessonbook.report import figures
from lessonbook.report.figures import Period, measure_activity, measure_lessons
from tests.fleet import LESSONS, Fleet, git, lesson_text
from tests.journal.generated import CAPTURED, Sessions, as_line, push_batches

AGENTS = [f"agent{number}" for number in range(4)]
MIX = CAPTURED | {"feedback": 150, "wording": 30, "mistake": 30, "memory": 40, "claim": 80}
MIX |= {"request": 20, "usage": 20, "verify": 30, "answer": 10, "job": 10}


@contextmanager
def corpus_of(node):
    with mock.patch.dict(os.environ, node.environment):
        yield LocalCorpus()


def count_events(node):
    with corpus_of(node) as corpus:
        return corpus.journal.database.rows("SELECT count(*) FROM events")[0][0]


def fleet_with_sessions(folder, seed):
    fleet = Fleet(folder, "--fleet")
    old = "updated: '2020-01-01'\n"
    fleet.commit({f"lessons/{name}.md": lesson_text(name, old) for name in LESSONS})
    with corpus_of(fleet.owner) as corpus:
        lessons = [entry.record for entry in corpus.searcher.records()]
    return fleet, Sessions(seed, lessons, agents=len(AGENTS), failures=40, mix=MIX)


def is_asked_about(journal, event):
    sign = Sign(event.key, event.error, is_best=True, is_own_work=False)
    failure = mock.Mock(signs=[sign], lines=[sign.line])
    return bool(due_request(journal, event, failure, Answers()))


def views(node, written):
    with corpus_of(node) as corpus:
        journal, period = corpus.journal, Period(days_ago(20)[:10], days_ago(2)[:10])
        lessons = [e.record for e in corpus.searcher.records() if e.lane == "reviewed"]
        told = [*journal.events(events.MemoryEvent), *journal.events(events.MistakeEvent)]
        records = [*lessons, *map(as_record, told)]
        standings = dict(zip(records, corpus.standings(records), strict=True))
        claims, approved = (
            fleet_claims(corpus),
            {each.path: days_ago(30)[:10] + "T00:00Z" for each in lessons},
        )
        failures = [e for e in written if e["kind"] == "failure" and e["key"]][::25]
        failures = [events.typed(parse_event(as_line(each))) for each in failures]
        found = {
            # A harvested summary goes after 30 days, as these were never served.
            "standings": {
                record.id: each
                for record, each in standings.items()
                if not (record.kind == "summary" and record.updated < days_ago(30))
            },
            "handoffs": [each.id for each in open_handoffs(journal, "anyone", 1000)],
            "claims": [claims.held_by(agent) for agent in AGENTS],
            "gaps": gaps(corpus),
            "wordings": wordings_since(journal, 0, 500),
            "answers": [vars(each) for each in journal.events(events.AnswerEvent)],
            "requests": [is_asked_about(journal, each) for each in failures],
            "compactions": [
                len(journal.events(events.NoticeEvent, subject=f.subject)) for f in failures
            ],
            "candidates": [(c.ids, c.title, c.evidence) for c in _candidates(corpus)],
            "served to": [
                (r.agent, r.times, r.last) for each in lessons for r in readers_of(corpus, each)
            ],
            "served": [queries.subjects(journal, events.ServedEvent, agent=a) for a in AGENTS],
            "last served": [
                (each.at, each.version)
                for agent in AGENTS
                for each in journal.events(events.ServedEvent, subject="port", agent=agent, last=1)
            ],
            "nodes": figures.nodes(queries.last_heard(journal, events.days_ago(-1))),
            "harvests": figures.jobs(queries.last_heard(journal, events.days_ago(-1)))[1:],
        }
        for days in (Period(), period):
            done = found[f"activity {days}"] = measure_activity(journal, days)
            found[f"lessons {days}"] = measure_lessons(corpus, days, approved)
            found[f"costliest {days}"] = figures.costliest(corpus, days, done[2])
            found[f"conversations {days}"] = conversations(journal, *days.bounds)
        return found


def assert_same(one, other):
    for name in one:
        assert one[name] == other[name], name


def fold_only(hub, *flags):
    with mock.patch("lessonbook.hub.curate._propose", return_value=([], False)):
        done = hub("curate", *flags)
    assert done["warnings"] == []
    return done["folded"]


@pytest.mark.parametrize("seed", range(2))
def test_every_view_is_the_same_after_each_fold(tmp_path, seed):
    (fleet, sessions), chance, written = (
        fleet_with_sessions(tmp_path, seed),
        random.Random(seed),
        [],
    )
    witness = fleet.join("witness")
    for keep_days in (10, 2):  # the second brings late events for folded days
        ages = [chance.choice([0, 5, 5, 15, 15, 100, 400]) + chance.random() for _ in range(14)]
        batches = [
            (f"node{chance.randrange(8)}", sessions.session(age, 50, chance.choice([30, 9000])))
            for age in ages
        ]
        push_batches(fleet.remote, [*batches, *chance.sample(batches, 2)])
        written += [event for _, batch in batches for event in batch]
        witness("sync")
        before, held = views(witness, written), count_events(witness)
        assert all(before.values())
        assert fold_only(fleet.owner, "--keep-days", keep_days)["events"] > 100
        assert witness("sync")["warnings"] == []
        assert count_events(witness) < held - 100
        assert git(fleet.remote, "rev-list", "--count", "refs/lessons/journal/kept") == "1"
        assert_same(before, views(witness, written))
    assert_same(before, views(fleet.join("fresh"), written))
    push_batches(fleet.remote, [("again", [e for e in written if e["at"] < days_ago(3)])])
    assert witness("sync")["warnings"] == []
    again = views(witness, written)
    assert_same({name: before[name] for name in before if name not in ("nodes", "harvests")}, again)


def test_a_node_folds_what_it_never_shares(tmp_path, monkeypatch):
    fleet, sessions = fleet_with_sessions(tmp_path, 5)
    node = fleet.join("node")
    written = [event for age in range(1, 300, 20) for event in sessions.session(age + 0.5, 50)]
    with corpus_of(node) as corpus, corpus.journal.database.writing() as connection:
        for event in map(parse_event, map(as_line, written)):
            insert(connection, event, event.line(), "private")
        connection.execute("DELETE FROM noted")  # it looks once a day
    before = views(node, written)
    monkeypatch.setattr(folding, "_PRIVATE_AT_LEAST", 100)
    assert node("sync")["events_sent"] == 0
    assert count_events(node) < len(written) / 2
    assert_same(before, views(node, written))
    assert fold_only(node) is None


def test_a_session_harvested_again_after_a_fold_adds_only_its_growth(tmp_path):
    fleet = Fleet(tmp_path, "--fleet")
    at = days_ago(20)
    for tokens in (100, 130):
        with corpus_of(fleet.owner) as corpus:
            Tally("ada", "codex", "s", at, {"input": tokens}, {}).publish(corpus.journal)
        assert fold_only(fleet.owner)["events"] == 1
    with corpus_of(fleet.join("fresh")) as corpus:
        assert [each.input for each in corpus.journal.events(events.UsageEvent)] == [130]
