"""Events to and from the remote: a ref per node, a batch per sync, merged by id."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from lessonbook.errors import LessonsError
from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Rejection, Remote
from lessonbook.git.runner import Git
from lessonbook.journal import refs
from lessonbook.journal.database import KEPT_NODE, OWN_NODE, Database, insert, placeholders
from lessonbook.journal.events import MAX_EVENT_BYTES, StoredEvent, admitted_fields, parse_event
from lessonbook.journal.folding import REPEATED_WORDS
from lessonbook.journal.outgoing import CHECKED_IN, PROJECT_WORK, Sharing, line_to_send, with_marks
from lessonbook.journal.refs import JOURNAL_REFS as JOURNAL_REFS
from lessonbook.journal.summary import COUNTED_KINDS, FLEET, IS_FOLDABLE, stored_file
from lessonbook.records.secrets import Gate
from lessonbook.text import name_key

TOMBSTONES = "tombstones"
_LINES_A_TRANSACTION = 2000  # hooks write between two of them
_BYTES_A_TRANSACTION = 2 * 1024 * 1024
_LONGEST_REMEMBERED = 200


class Received(NamedTuple):
    events: int
    warnings: tuple[str, ...]
    lost: tuple[RefUpdate, ...]  # these put other nodes' events, or the summary, back on the remote


class Outgoing(NamedTuple):
    updates: tuple[RefUpdate, ...] = ()
    own_ref: str = ""
    event_ids: tuple[str, ...] = ()


def tombstones(git: Git, commit: str) -> set[str]:
    """The ids of the events that are purged as of a commit."""
    paths = objects.tree(git, commit, TOMBSTONES)
    return {path.rpartition("/")[2].removesuffix(".txt") for path in paths}


def with_derived(database: Database, event_ids: Collection[str]) -> set[str]:
    """These events, and those that have copied text from them."""
    rows = database.rows(
        "SELECT id, json_extract(line, '$.origin') FROM events WHERE json_valid(line) AND "
        "(kind = 'wording' OR kind = 'feedback' AND json_type(line, '$.error') = 'text')"
    )
    return {*event_ids, *(id for id, origin in rows if origin in event_ids)}


def holding(database: Database, text: str) -> set[str]:
    """The events that hold a text, whatever its letter case."""
    with database.connected() as connection:
        connection.create_function("name_key", 1, lambda value: name_key(str(value)))
        query = (
            "SELECT events.id FROM events, json_each(line) WHERE json_valid(line) "
            "AND key NOT IN ('id', 'at', 'kind', 'share', 'place') AND type IN ('text', 'array') "
            "AND instr(name_key(value), ?)"
        )
        return {id for (id,) in connection.execute(query, (name_key(text),))}


def bury(database: Database, event_ids: Collection[str]) -> None:
    """Forget purged events for good, and note whose history still holds them."""
    new = set(event_ids) - _purged(database)
    if not new:
        return
    new = with_derived(database, new)  # this node may have some that the maintainer's lacked
    with database.writing() as connection:
        for id in new:
            connection.execute("INSERT OR IGNORE INTO purged VALUES (?)", (id,))
            connection.execute(
                "UPDATE nodes SET holds_purged = 1 WHERE name IN (SELECT node FROM events "
                "WHERE id = ?1 UNION SELECT ?2 FROM kept WHERE id = ?1)",
                (id, KEPT_NODE),
            )
            connection.execute("DELETE FROM events WHERE id = ?", (id,))


def receive(database: Database, remote: Remote, gate: Gate) -> Received:
    """Take in the tombstones, the summary and the events that the last fetch brought."""
    git, listed = remote.git, remote.refs(JOURNAL_REFS)
    tips = {node: tip for node, tip in listed.items() if node.isascii() and node.isprintable()}
    if (branch := remote.tip()) != database.noted("tombstones read at"):
        bury(database, tombstones(git, branch))
        database.note("tombstones read at", branch)
    warnings, lost = refs.receive_summary(database, remote)
    incoming, kept = _Incoming(database, git, gate), tips.get(KEPT_NODE)
    # The kept events come first: they tell a ref that the hub deleted from one that was lost.
    if kept and kept != database.value("SELECT tip FROM nodes WHERE name = ?", KEPT_NODE):
        incoming.read({KEPT_NODE: kept}, objects.blobs_added(git, [kept], [], refs.SUFFIX))
    _check_own_ref(database, git, tips)
    known = dict(database.rows("SELECT name, tip FROM nodes WHERE tip NOT NULL"))
    moved = {node: tip for node, tip in tips.items() if known.get(node) != tip}
    seen = [known[node] for node in moved if node in known]
    blobs = objects.blobs_added(git, moved.values(), seen, refs.SUFFIX)
    # A ref that was set back, or deleted without a fold, is put back from this node's clone.
    idle = (node for node, tip in moved.items() if node in known and tip not in blobs)
    behind = {node for node in idle if objects.is_ancestor(git, moved[node], known[node])}
    if ahead := {node: tip for node, tip in moved.items() if node not in behind}:
        incoming.read(ahead, blobs)
    gone = known.keys() - tips.keys() - {database.own_node()}
    missing = {node: known[node] for node in behind | _lost_nodes(database, gone)}
    here = objects.read_commits(git, missing.values()) if missing else {}
    for node, last in missing.items():
        if last in here:
            commit = refs.without_purged(git, last, incoming.purged) or last
            lost.append(RefUpdate(JOURNAL_REFS + node, commit, tips.get(node)))
    if kept and KEPT_NODE not in missing and (lines := _lost_from_kept(database, gate)):
        commit = refs.write_batch(git, lines, f"Keep {len(lines)} lost event(s)\n", kept)
        lost.append(RefUpdate(JOURNAL_REFS + KEPT_NODE, commit, kept))
    for node, count in incoming.damaged.items():
        warnings.append(f"Skipped {count} damaged line(s) in the journal of node {node}.")
    return Received(incoming.count, tuple(warnings), tuple(lost))


def prepare(database: Database, remote: Remote, gate: Gate, sharing: Sharing) -> Outgoing:
    """The commits to push: this node's new batch, and any history without its purged events."""
    unsent = _decide(database, sharing) if sharing.level != "off" else []
    to_clean = database.column("SELECT name FROM nodes WHERE holds_purged")
    if not unsent and not to_clean:
        return Outgoing()
    tips, own, heads = remote.refs(JOURNAL_REFS), database.own_node(), {}
    for node in to_clean:
        clean = node in tips and refs.without_purged(remote.git, tips[node], _purged(database))
        if clean:
            heads[node] = clean
        else:
            with database.writing() as connection:
                connection.execute("UPDATE nodes SET holds_purged = 0 WHERE name = ?", (node,))
    if unsent:
        lines = (line_to_send(line, gate) for _, line in unsent)
        message = f"Record {len(unsent)} event(s)\n"
        heads[own] = refs.write_batch(remote.git, lines, message, heads.get(own) or tips.get(own))
    updates = (RefUpdate(JOURNAL_REFS + node, sha, tips.get(node)) for node, sha in heads.items())
    return Outgoing(tuple(updates), JOURNAL_REFS + own, tuple(id for id, _ in unsent))


def _decide(database: Database, sharing: Sharing) -> list[tuple[str, str]]:
    """The ids and lines of the events to send. What is decided holds if they are sent again."""
    leaving, staying = [], []
    unsent = database.rows("SELECT id, line FROM events WHERE state = 'unsent' ORDER BY seq")
    for id, line in unsent:
        if marks := (event := parse_event(line)) and sharing.marks(event):
            leaving.append((id, with_marks(line, marks)))
        else:
            staying.append(id)
    if unsent:
        with database.writing() as connection:
            connection.executemany("UPDATE events SET line = ?2 WHERE id = ?1", leaving)
            connection.executemany("UPDATE events SET state = 'private' WHERE id = ?", zip(staying))
    return leaving


def limit_waiting(database: Database, level: str) -> None:
    """Let no more leave of the events that wait, even if the limit is raised before a sync."""
    _decide(database, Sharing(level, ["*"], "", lambda subject: True))


def take_over(earlier: Database, database: Database, url: str) -> None:
    """Move the work that has waited in another journal for the corpus at `url` to be joined."""
    rows = earlier.rows(
        f"SELECT id, line FROM events WHERE kind IN {PROJECT_WORK} AND state = 'private' "
        "AND json_valid(line) AND json_extract(line, '$.place') = ? ORDER BY seq",
        url,
    )
    if not rows:
        return
    with database.writing() as connection:
        for line in (with_marks(line, {"place": CHECKED_IN}) for _, line in rows):
            if event := parse_event(line):
                insert(connection, event, line, "unsent")
    bury(earlier, [id for id, _ in rows])


def acknowledge(database: Database, outgoing: Outgoing, rejected: Mapping[str, Rejection]) -> int:
    """Note what the remote took, and return how many events that was."""
    if not outgoing.event_ids or outgoing.own_ref in rejected:
        return 0
    (tip,) = (update.commit for update in outgoing.updates if update.ref == outgoing.own_ref)
    with database.writing() as connection:
        sent = zip(outgoing.event_ids)
        connection.executemany("UPDATE events SET state = 'shared' WHERE id = ?", sent)
        connection.execute("UPDATE nodes SET tip = ? WHERE own", (tip,))
    return len(outgoing.event_ids)


class _RememberingGate(Gate):
    """A gate that checks a short text once, since names and hashes recur in event after event."""

    def __init__(self, allow: Collection[str]) -> None:
        super().__init__(allow)
        self._remembered = lru_cache(8192)(super().redact)

    def redact(self, text: str) -> str:
        is_short = len(text) <= _LONGEST_REMEMBERED
        return self._remembered(text) if is_short else super().redact(text)


class _Incoming:
    """Stores the events that the journal's refs hold. Each is checked, masked and counted once."""

    def __init__(self, database: Database, git: Git, gate: Gate) -> None:
        self._database, self._git, self._gate = database, git, _RememberingGate(gate.allow)
        self._summary_file = lru_cache(4)(partial(stored_file, database, FLEET))
        self.purged, self.count, self.damaged = _purged(database), 0, Counter[str]()

    def read(self, tips: Mapping[str, str], blobs: Mapping[str, Sequence[str]]) -> None:
        """`tips` are by node, and `blobs` by tip. The tips are noted once all their events are."""
        files = [(node, blob) for node, tip in tips.items() for blob in blobs.get(tip, ())]
        batches = refs.read_batches(self._git, [blob for _, blob in files])
        waiting, size, kept = list[tuple[str, StoredEvent]](), 0, []
        for (node, _), lines in zip(files, batches, strict=True):
            for line in lines:
                event = parse_event(line) if len(line) <= MAX_EVENT_BYTES else None
                if not event:
                    self.damaged[node] += 1
                    continue
                if node == KEPT_NODE:
                    kept.append(event.id)
                waiting.append((node, event))
                size += len(line)
                if len(waiting) >= _LINES_A_TRANSACTION or size > _BYTES_A_TRANSACTION:
                    self._store(waiting)
                    waiting, size = [], 0
        self._store(waiting)
        with self._database.writing() as connection:
            connection.executemany("INSERT OR IGNORE INTO nodes (name) VALUES (?)", zip(tips))
            connection.executemany("UPDATE nodes SET tip = ?2 WHERE name = ?1", tips.items())
            if KEPT_NODE in tips:
                connection.execute("DELETE FROM kept")
                connection.executemany("INSERT OR IGNORE INTO kept VALUES (?)", zip(sorted(kept)))
                for check in ("own events to check", "kept events to check"):
                    connection.execute("REPLACE INTO noted VALUES (?, 'yes')", (check,))

    def _store(self, events: Sequence[tuple[str, StoredEvent]]) -> None:
        ids = [event.id for _, event in events]
        query = f"SELECT id FROM events WHERE id IN ({placeholders(ids)})"
        known, new, again, holding_purged = set(self._database.column(query, *ids)), [], [], set()
        for node, event in events:
            # A forged summary must not keep out what an agent said on purpose.
            is_harvested = event.kind == "memory" and event.fields.get("harvested") is True
            may_be_folded = is_harvested or event.kind in COUNTED_KINDS
            if event.id in self.purged:
                holding_purged.add((node,))
            elif event.id in known:
                again.append((event.id, node))
            elif may_be_folded and refs.is_folded(self._summary_file, event.id, event.at):
                continue
            elif admitted := self._admitted(event):
                new.append((node, *admitted))
            else:
                self.damaged[node] += 1
        with self._database.writing() as connection:
            nodes = {(node,) for node, _ in events}
            connection.executemany("INSERT OR IGNORE INTO nodes (name) VALUES (?)", nodes)
            self.count += sum(insert(connection, e, line, "shared", node) for node, e, line in new)
            is_sent = f"id = ?1 AND ?2 IN (node, '{KEPT_NODE}') AND state = 'unsent'"
            connection.executemany(f"UPDATE events SET state = 'shared' WHERE {is_sent}", again)
            flag = "UPDATE nodes SET holds_purged = 1 WHERE name = ?"
            connection.executemany(flag, holding_purged)

    def _admitted(self, event: StoredEvent) -> tuple[StoredEvent, str] | None:
        """An event and its line as they are stored, or None if it is damaged."""
        try:
            fields = admitted_fields(event.kind, event.fields, self._gate, redact=True)
            event = event._replace(agent=self._gate.redact(event.agent), fields=fields)
            f"{event.agent}{event.kind}{event.subject}".encode()  # SQLite takes no lone surrogate
            return event, event.line()
        except (LessonsError, RecursionError, ValueError):
            return None


def _check_own_ref(database: Database, git: Git, tips: Mapping[str, str]) -> None:
    """After a fold, or if the ref was deleted or rewritten, send again what the remote lacks."""
    is_due = is_folded = bool(database.noted("own events to check"))
    for own, last in database.rows("SELECT name, tip FROM nodes WHERE own AND tip NOT NULL"):
        now = tips.get(own)
        is_due |= now != last and not (now and objects.is_ancestor(git, last, now))
    if not is_due:
        return
    before = refs.stored_manifest(database).before
    with database.writing() as connection:
        if is_folded:
            connection.execute(f"DELETE FROM events WHERE seq IN ({REPEATED_WORDS})", (before,))
            connection.execute("DELETE FROM noted WHERE name = 'own events to check'")
        # The ref is then read anew, and what it holds counts as sent again.
        sent = f"node = {OWN_NODE} AND state = 'shared' AND NOT (? AND id IN (SELECT id FROM kept))"
        connection.execute(f"UPDATE events SET state = 'unsent' WHERE {sent}", (KEPT_NODE in tips,))
        connection.execute("UPDATE nodes SET tip = NULL WHERE own")


def _lost_nodes(database: Database, gone: set[str]) -> set[str]:
    """The nodes whose refs are gone, although no fold took their events over.

    Their machines may not exist any more. The other nodes are forgotten.
    """
    if not gone:
        return set()
    query = "SELECT DISTINCT node FROM events WHERE id NOT IN (SELECT id FROM kept)"
    lost = gone & {KEPT_NODE, *database.column(query)}
    with database.writing() as connection:
        connection.executemany("DELETE FROM nodes WHERE name = ?", zip(gone - lost))
    return lost


def _lost_from_kept(database: Database, gate: Gate) -> list[str]:
    """The lines that only the kept ref held and that it lacks now, as after a restored backup."""
    if not database.noted("kept events to check"):
        return []
    lines = database.rows(
        f"SELECT line, node = {OWN_NODE} FROM events "
        f"WHERE state = 'shared' AND {IS_FOLDABLE} IS NOT TRUE "
        "AND node NOT IN (SELECT name FROM nodes WHERE name != ?) "
        f"AND id NOT IN (SELECT id FROM kept) AND seq NOT IN ({REPEATED_WORDS})",
        *(KEPT_NODE, refs.stored_manifest(database).before),
    )
    if not lines:
        database.note("kept events to check", "")
    return [line_to_send(line, gate) if is_own else line for line, is_own in lines]


def _purged(database: Database) -> set[str]:
    return set(database.column("SELECT id FROM purged"))
