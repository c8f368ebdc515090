"""`purge`: a maintainer takes events out of every node and out of the journal's history."""

from dataclasses import dataclass

from lessonbook.actions.connection import connect
from lessonbook.actions.propose import queue, refresh, send
from lessonbook.actions.sync import sync_through
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.journal import exchange
from lessonbook.review.outbox import Change, OutboxItem
from lessonbook.search.results import Filters
from lessonbook.text import name_key, one_line

_SHORTEST_TEXT = 4


@dataclass(frozen=True)
class Purged:
    event: str  # the one that was named, or the first that held the text
    state: str
    warnings: tuple[str, ...]
    events: tuple[str, ...] = ()


def purge(corpus: LocalCorpus, agent: str, name: str, why: str = "", text: str = "") -> Purged:
    """Purge the named event or those that hold `text`, with all that was made from them."""
    if bool(name) == bool(text) or 0 < len(text) < _SHORTEST_TEXT or text.isspace():
        raise LessonsError(
            f"Give either an event's id, or --text with {_SHORTEST_TEXT} characters or more."
        )
    why = corpus.gate.admit(one_line(why), "the reason") or "Purged by a maintainer."
    database, state = corpus.journal.database, "published"
    with connect(corpus, role="maintainer") as connection:
        online = refresh(connection)
        connection.require_maintainer()
        if online:
            exchange.receive(database, connection.remote, corpus.gate)
        buried = exchange.tombstones(connection.git, connection.remote.tip())
        if text:
            named = sorted(exchange.holding(database, text))
        else:
            id = name.rpartition(":")[2]
            named = [id if id in buried else corpus.journal.get(name).id]
        if not named:
            records = _records_with(corpus, text)
            raise NotFoundError(" ".join(["No event holds that text.", *records]))
        ids = sorted(exchange.with_derived(database, named))
        if new := [id for id in ids if id not in buried]:
            changes = tuple(Change(f"{exchange.TOMBSTONES}/{id}.txt", f"{why}\n") for id in new)
            title = f"Purge event {new[0]}" if len(new) == 1 else f"Purge {len(new)} events"
            item = OutboxItem("", "change", title, "", agent, changes=changes, direct=True)
            state = send(connection, queue(connection, item)[0], online).state
        exchange.bury(database, ids)
        warnings = (*sync_through(connection).warnings, *_records_with(corpus, text))
        return Purged(named[0], state, warnings, tuple(ids))


def _records_with(corpus: LocalCorpus, text: str) -> list[str]:
    """Warnings of the lessons and proposals that hold the text, as a purge changes no file."""
    filters = Filters(lanes=("reviewed", "pending"))
    entries = corpus.searcher.records(filters, include_hidden=True) if text else []
    return [
        f"{record.id} holds it too. Edit that, or reject its proposal; Git's history keeps it."
        for record in (entry.record for entry in entries)
        if name_key(text)
        in name_key(" ".join((record.title, record.body, *record.errors, *record.symptoms)))
    ]
