"""Events to and from the remote: a ref per node, a batch per sync, merged by id."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Rejection, Remote
from lessonbook.git.runner import Git
from lessonbook.journal.batches import JOURNAL_REFS as JOURNAL_REFS
from lessonbook.journal.batches import READS_SUMMARY, SUFFIX, without_purged, write_batch
from lessonbook.journal.database import KEPT_NODE, OWN_NODE, Database
from lessonbook.journal.folded_ids import IS_FOLDABLE
from lessonbook.journal.incoming import Incoming
from lessonbook.journal.outgoing import line_to_send
from lessonbook.journal.retention import REPEATED_WORDS
from lessonbook.journal.summary_ref import receive_summary, stored_manifest
from lessonbook.records.secrets import Gate

TOMBSTONES = "tombstones"


@dataclass(frozen=True)
class Received:
    count: int
    warnings: tuple[str, ...]
    lost: tuple[
        RefUpdate, ...
    ] = ()  # these put other nodes' journals, or the summary, back on the remote


@dataclass(frozen=True)
class Outgoing:
    updates: tuple[RefUpdate, ...] = ()
    own_ref: str = ""
    event_ids: tuple[str, ...] = ()


def tombstones(git: Git, commit: str) -> set[str]:
    paths = objects.tree(git, commit, TOMBSTONES)
    return {path.rpartition("/")[2].removesuffix(".txt") for path in paths}


def bury(database: Database, event_ids: Collection[str]) -> None:
    """Forget purged events for good, and note whose history still holds them."""
    new = set(event_ids) - _purged(database)
    if not new:
        return
    with database.writing(summary=True) as connection:
        for id in new:
            connection.execute("INSERT OR IGNORE INTO purged VALUES (?)", (id,))
            connection.execute(
                "UPDATE nodes SET holds_purged = 1 WHERE name IN (SELECT node FROM events "
                "WHERE id = ?1 UNION SELECT ?2 FROM kept WHERE id = ?1)",
                (id, KEPT_NODE),
            )
            connection.execute("DELETE FROM events WHERE id = ?", (id,))


def receive(database: Database, remote: Remote, gate: Gate) -> Received:
    """Take in what the last fetch brought. An event stays until a summary has counted it."""
    git = remote.git
    tips = {
        n: tip for n, tip in remote.refs(JOURNAL_REFS).items() if n.isascii() and n.isprintable()
    }
    warnings, lost = receive_summary(database, remote)
    incoming = Incoming(database, git, gate, _purged(database))
    known = dict(database.rows("SELECT name, tip FROM nodes"))
    # The kept events come first: they tell a ref that the hub deleted from one that was lost.
    if (kept := tips.get(KEPT_NODE)) and kept != known.get(KEPT_NODE):
        incoming.read({KEPT_NODE: kept}, objects.blobs_added(git, [kept], [], SUFFIX))
    _check_own_ref(database, git, tips)
    known = dict(database.rows("SELECT name, tip FROM nodes WHERE tip NOT NULL"))
    own = {name for (name,) in database.rows("SELECT name FROM nodes WHERE own")}
    moved = {node: tip for node, tip in tips.items() if known.get(node) != tip}
    blobs = objects.blobs_added(
        git, moved.values(), [known[n] for n in moved if n in known], SUFFIX
    )
    behind = {
        node
        for node, tip in moved.items()
        if node in known and tip not in blobs and objects.is_ancestor(git, tip, known[node])
    }
    incoming.read({node: tip for node, tip in moved.items() if node not in behind}, blobs)
    missing = {
        n: known[n] for n in behind | _lost_nodes(database, known.keys() - tips.keys() - own)
    }
    here, purged = objects.read_commits(git, missing.values()), _purged(database)
    lost += [
        RefUpdate(JOURNAL_REFS + node, without_purged(git, last, purged) or last, tips.get(node))
        for node, last in missing.items()
        if last in here
    ]
    if kept and KEPT_NODE not in missing and (lines := _lost_from_kept(database, gate)):
        commit = write_batch(git, lines, f"Keep {len(lines)} lost event(s)\n", [kept])
        lost.append(RefUpdate(JOURNAL_REFS + KEPT_NODE, commit, kept))
    warnings += [
        f"Skipped {count} damaged line(s) in the journal of node {node}."
        for node, count in incoming.damaged.items()
    ]
    return Received(incoming.count, tuple(warnings), tuple(lost))


def _check_own_ref(database: Database, git: Git, tips: Mapping[str, str]) -> None:
    """After a fold, or if the ref was deleted or rewritten, send again what the remote lacks."""
    is_due = is_folded = bool(database.noted("own events to check"))
    for own, last in database.rows("SELECT name, tip FROM nodes WHERE own AND tip NOT NULL"):
        now = tips.get(own)
        is_due |= now != last and not (now and objects.is_ancestor(git, last, now))
    if not is_due:
        return
    before = stored_manifest(database).before
    with database.writing(summary=True) as connection:
        if is_folded:
            connection.execute(f"DELETE FROM events WHERE seq IN ({REPEATED_WORDS})", (before,))
            connection.execute("DELETE FROM noted WHERE name = 'own events to check'")
        # The ref is then read anew, and what it holds counts as sent again.
        connection.execute(
            f"UPDATE events SET state = 'unsent' WHERE node = {OWN_NODE} AND state = 'shared' "
            "AND NOT (? AND id IN (SELECT id FROM kept))",
            (KEPT_NODE in tips,),
        )
        connection.execute("UPDATE nodes SET tip = NULL WHERE own")
        connection.execute(f"DELETE FROM repeating WHERE node = {OWN_NODE}")


def _lost_nodes(database: Database, gone: Collection[str]) -> set[str]:
    """Of the nodes whose refs are gone, those with events that no fold took over.

    Their machines may not exist any more. The other nodes are forgotten.
    """
    if not gone:
        return set()
    with database.writing(summary=True) as connection:
        holders = connection.execute(
            "SELECT DISTINCT node FROM events WHERE id NOT IN (SELECT id FROM kept)"
        )
        lost = {KEPT_NODE, *(node for (node,) in holders)}.intersection(gone)
        folded = [(node,) for node in gone if node not in lost]
        connection.executemany("DELETE FROM nodes WHERE name = ?", folded)
        connection.executemany("DELETE FROM repeating WHERE node = ?", folded)
    return lost


def _lost_from_kept(database: Database, gate: Gate) -> list[str]:
    """What agents said that only the kept ref held, and that it lacks now, as after a restore."""
    if not database.noted("kept events to check"):
        return []
    rows = database.rows(
        f"SELECT line FROM events WHERE state = 'shared' AND {IS_FOLDABLE} IS NOT TRUE "
        "AND node NOT IN (SELECT name FROM nodes WHERE name != ?) "
        f"AND id NOT IN (SELECT id FROM kept) AND seq NOT IN ({REPEATED_WORDS})",
        *(KEPT_NODE, stored_manifest(database).before),
    )
    if not rows:
        database.note("kept events to check", "")
    return [line_to_send(line, gate) for (line,) in rows]


def prepare(database: Database, remote: Remote, gate: Gate) -> Outgoing:
    """The commits to push: this node's new batch, and any history without its purged events."""
    tips = remote.refs(JOURNAL_REFS)
    heads = {}
    for (node,) in database.rows("SELECT name FROM nodes WHERE holds_purged"):
        if node in tips and (clean := without_purged(remote.git, tips[node], _purged(database))):
            heads[node] = clean
        else:
            with database.writing() as connection:
                connection.execute("UPDATE nodes SET holds_purged = 0 WHERE name = ?", (node,))
    unsent = database.rows("SELECT id, line FROM events WHERE state = 'unsent' ORDER BY seq")
    own = ""
    if unsent:
        ((own,),) = database.rows("SELECT name FROM nodes WHERE own")
        lines = (line_to_send(line, gate) for _, line in unsent)
        parents = [parent] if (parent := heads.get(own) or tips.get(own)) else []
        message = f"Record {len(unsent)} event(s)\n\n{READS_SUMMARY}: 1\n"
        heads[own] = write_batch(remote.git, lines, message, parents)
    updates = (RefUpdate(JOURNAL_REFS + node, sha, tips.get(node)) for node, sha in heads.items())
    return Outgoing(tuple(updates), JOURNAL_REFS + own, tuple(id for id, _ in unsent))


def acknowledge(database: Database, outgoing: Outgoing, rejected: Mapping[str, Rejection]) -> int:
    """Note what the remote took, and return how many events that was."""
    if not outgoing.event_ids or outgoing.own_ref in rejected:
        return 0
    (tip,) = (update.commit for update in outgoing.updates if update.ref == outgoing.own_ref)
    with database.writing() as connection:
        ids = [(id,) for id in outgoing.event_ids]
        connection.executemany("UPDATE events SET state = 'shared' WHERE id = ?", ids)
        connection.execute("UPDATE nodes SET tip = ? WHERE own", (tip,))
    return len(ids)


def _purged(database: Database) -> set[str]:
    return {id for (id,) in database.rows("SELECT id FROM purged")}
