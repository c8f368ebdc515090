"""`purge`: taking an event out of every journal."""

from dataclasses import dataclass

from lessonbook.actions.connection import connect
from lessonbook.actions.propose import queue, refresh, send
from lessonbook.actions.sync import sync_through
from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal import exchange
from lessonbook.review.outbox import Change, OutboxItem
from lessonbook.text import one_line


@dataclass(frozen=True)
class Purged:
    event: str
    state: str
    warnings: tuple[str, ...]


def purge(corpus: LocalCorpus, agent: str, name: str, why: str = "") -> Purged:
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
            item = OutboxItem(
                "", "change", f"Purge event {id}", "", agent, changes=(change,), direct=True
            )
            state = send(connection, queue(connection, item)[0], online).state
        exchange.bury(corpus.journal.database, [id])
        return Purged(id, state, sync_through(connection).warnings)
