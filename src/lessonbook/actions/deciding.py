"""What the reviewed lane says about the journal: resolutions, and tombstones."""

from dataclasses import dataclass

from lessonbook.actions.authoring import published_text
from lessonbook.actions.claiming import checked_pair, decision_id, fleet_claims
from lessonbook.actions.connection import connect
from lessonbook.actions.proposing import Proposed, queue, refresh, required_reason, send, submit
from lessonbook.actions.sync import sync_through
from lessonbook.corpus import Corpus
from lessonbook.journal import exchange
from lessonbook.records.compose import today
from lessonbook.records.layout import path_of
from lessonbook.records.text import one_line
from lessonbook.records.writer import render
from lessonbook.review.outbox import Change, Parcel


@dataclass(frozen=True)
class Purged:
    event: str
    state: str
    warnings: tuple[str, ...]


def resolve(
    corpus: Corpus,
    agent: str,
    key: str,
    value: str,
    why: str,
    *,
    direct: bool = False,
    redact: bool = False,
) -> Proposed:
    key, value, why = corpus.gate.admit_all([key, value, why], "this decision", redact=redact)
    (key, value), why = checked_pair(key, value), required_reason(why)
    earlier = fleet_claims(corpus).decision(key)
    title = one_line(f"{key} is {value}")
    fields = {"title": title, "key": key, "value": value, "author": agent, "created": today()}
    base = published_text(corpus, earlier) if earlier else None
    change = Change(path_of(decision_id(corpus, key)), render(fields, why), base)
    parcel = Parcel(
        "", "change", f"Decide that {title}", why, agent, changes=(change,), direct=direct
    )
    return submit(corpus, parcel)


def purge(corpus: Corpus, agent: str, name: str, why: str = "") -> Purged:
    """Publish an event's tombstone, then take the event out of this node and of the remote."""
    why = corpus.gate.admit(one_line(why), "the reason") or "Purged by a maintainer."
    with connect(corpus, role="maintainer") as connection:
        online = refresh(connection)
        connection.require_maintainer()
        if online:
            exchange.receive(corpus.journal.database, connection.remote, corpus.gate)
        buried = exchange.tombstones(connection.git, connection.remote.tip())
        id, state = name.rpartition(":")[2], "published"
        if id not in buried:
            id = corpus.journal.get(name).id
            change = Change(f"{exchange.TOMBSTONES}/{id}.txt", f"{why}\n")
            parcel = Parcel(
                "", "change", f"Purge event {id}", "", agent, changes=(change,), direct=True
            )
            state = send(connection, queue(connection, parcel)[0], online).state
        exchange.bury(corpus.journal.database, [id])
        return Purged(id, state, sync_through(connection).warnings)
