"""Sync: fetch, learn what was decided, send what is queued, and serve the newest commit."""

from dataclasses import dataclass

from lessonbook.actions.background import sync_stamp
from lessonbook.actions.connection import Connection, connect
from lessonbook.corpus import Corpus
from lessonbook.errors import OfflineError, RefusedError
from lessonbook.files import write_atomically
from lessonbook.journal import exchange
from lessonbook.journal.database import JournalError
from lessonbook.review.outbox import Parcel

_JOURNAL_RACES = 3


@dataclass(frozen=True)
class ParcelState:
    id: str
    kind: str
    title: str
    state: str
    url: str | None
    reason: str

    @classmethod
    def of(cls, parcel: Parcel) -> "ParcelState":
        return cls(parcel.id, parcel.kind, parcel.title, parcel.state, parcel.url, parcel.reason)


@dataclass(frozen=True)
class SyncReport:
    online: bool
    updated: bool
    proposals: tuple[ParcelState, ...]  # those that moved on, and those that could not
    queued: int
    events_sent: int
    events_received: int
    warnings: tuple[str, ...]
    failures: tuple[str, ...]

    @property
    def is_news(self) -> bool:
        return bool(self.updated or self.events_sent or self.events_received)


def sync(corpus: Corpus) -> SyncReport:
    """Being offline is no failure: what is queued waits for the next sync."""
    with connect(corpus) as connection:
        report = sync_through(connection)
    corpus.catalog.refresh()
    return report


def sync_through(connection: Connection) -> SyncReport:
    corpus, remote = connection.corpus, connection.remote
    before = {parcel.id: parcel.state for parcel in connection.outbox.parcels()}
    online, updated, sent, received, failures = True, False, 0, 0, []
    try:
        remote.fetch()
        updated = connection.catch_up()
        try:
            received, with_journal = _receive(connection), bool(remote.url)
        except JournalError as error:
            connection.warnings.append(str(error))
            with_journal = False
        write_atomically(sync_stamp(corpus), "")
        failures += _settle(connection)
        sent = _send(connection, parcels=not failures, journal=with_journal)
        updated |= remote.tip() != connection.served_commit() and connection.catch_up()
        if corpus.joined and remote.tip() != connection.served_commit():
            failures.append(f"The clone was not updated. {connection.warnings.pop()}")
    except OfflineError as error:
        online = False
        connection.warnings.append(f"{error} Queued work is kept for the next sync.")
    parcels = connection.outbox.parcels()
    moved = [p for p in parcels if before.get(p.id) != p.state or p.state == "queued"]
    failures += [
        f"{parcel.id} is held up, and kept. {parcel.reason}"
        for parcel in moved
        if online and parcel.reason and before.get(parcel.id, "queued") == "queued"
        if parcel.state in ("queued", "conflict")
    ]
    return SyncReport(
        online,
        updated,
        tuple(map(ParcelState.of, moved)),
        sum(parcel.state == "queued" for parcel in parcels),
        sent,
        received,
        tuple(dict.fromkeys([*connection.warnings, *connection.outbox.warnings])),
        tuple(failures),
    )


def _settle(connection: Connection) -> list[str]:
    """A forge that will not answer is a failure only if something waits to go there."""
    try:
        connection.review_queue()
    except (RefusedError, OfflineError) as error:
        if any(parcel.state == "queued" for parcel in connection.outbox.parcels()):
            if isinstance(error, OfflineError):
                raise
            return [f"Queued work was not sent, and is kept. {error}"]
        connection.warnings.append(f"Open proposals were not read. {error}")
    return []


def _receive(connection: Connection) -> int:
    corpus, remote = connection.corpus, connection.remote
    exchange.bury(corpus.journal.database, exchange.tombstones(connection.git, remote.tip()))
    received = exchange.receive(corpus.journal.database, remote, corpus.gate)
    connection.warnings += received.warnings
    return received.count


def _send(connection: Connection, *, parcels: bool, journal: bool) -> int:
    database, remote = connection.corpus.journal.database, connection.remote
    for attempt in range(_JOURNAL_RACES):
        outgoing = exchange.prepare(database, remote) if journal else exchange.Outgoing()
        if parcels and not attempt:
            rejected = connection.courier.deliver(outgoing.updates)
        else:
            rejected = remote.push(outgoing.updates)
        sent = exchange.acknowledge(database, outgoing, rejected)
        refused = [rejected[update.ref] for update in outgoing.updates if update.ref in rejected]
        if sent or not any(rejection.lost_race for rejection in refused):
            break
        remote.fetch()  # a machine with the same node name pushed first
        _receive(connection)
    connection.warnings += [
        f"The remote refused the journal, which is kept: {rejection.reason}"
        for rejection in refused
    ]
    return sent
