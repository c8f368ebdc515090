"""The hub's fold: old events become counts in the summary, and the refs that held them go.

It takes two steps. The summary and the ref of kept events are replaced together, and only if
nobody else has replaced them. Then each ref is deleted, if it has not moved. An event that is in
both places for a while counts once, so a fold can stop anywhere and the next one finishes it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lessonbook.errors import LessonsError
from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Remote
from lessonbook.journal import refs
from lessonbook.journal.database import KEPT_NODE, OWN_NODE, Database
from lessonbook.journal.retention import REPEATED_WORDS, fold_events, lines_of
from lessonbook.journal.store import Journal
from lessonbook.journal.summary import FLEET

DAYS_OF_DETAIL = 3
_REFS_A_PUSH = 500
_MOST_DAYS = 100_000  # more would leave the calendar
_MOST_FOLDS = 10**9  # a forged number must not grow past what JSON holds


@dataclass(frozen=True)
class Fold:
    before: str  # the day from which on events keep their detail
    events: int  # that are now only counted
    kept: int  # that stay whole, on one ref
    refs: int  # that were deleted


def fold(journal: Journal, remote: Remote, days: int, decay_days: int) -> Fold | None:
    """What was folded, or None if nothing is old enough. The node must have just synced."""
    database = journal.database
    tips, last = remote.refs(refs.JOURNAL_REFS), refs.stored_manifest(database)
    if not tips:
        return None
    before = str(_present(database, remote, tips).date() - timedelta(min(days, _MOST_DAYS)))
    read = dict(database.rows("SELECT name, tip FROM nodes"))
    _require_summary(database, remote)
    if tips.get(KEPT_NODE) not in (None, read.get(KEPT_NODE)):
        raise LessonsError("This node has not read all of it. Curate again.")
    whole = {node: tip for node, tip in tips.items() if node != KEPT_NODE and read.get(node) == tip}
    removed = _refs_to_remove(database, remote, whole, before, last)
    folded = fold_events(journal, FLEET, before, decay_days)
    repeated = database.column(REPEATED_WORDS, before)
    if not removed and not folded.numbers:
        return None
    # An event is kept if it is not folded, and no node's own ref will hold it.
    staying, gone = tips.keys() - removed.keys() - {KEPT_NODE}, {*folded.numbers, *repeated}
    query = "SELECT seq, node, id IN (SELECT id FROM kept) FROM events WHERE state = 'shared'"
    with database.connected() as connection:
        rows = connection.execute(query)
        kept = [n for n, node, held in rows if n not in gone and (held or node not in staying)]
    manifest = refs.Manifest(last.number % _MOST_FOLDS + 1, before, removed)
    summary = refs.write_summary(database, remote.git, folded.files, manifest)
    message = f"Keep {len(kept)} event(s) beside {summary}\n"
    batch = refs.write_batch(remote.git, lines_of(journal, kept), message)
    both = [
        RefUpdate(refs.SUMMARY_REF, summary, refs.summary_tip(remote)),
        RefUpdate(refs.JOURNAL_REFS + KEPT_NODE, batch, tips.get(KEPT_NODE)),
    ]
    if rejected := list(remote.push(both, atomic=True).values()):
        if any(each.lost_race for each in rejected):
            raise LessonsError("Another node changed the summary meanwhile. Nothing is lost.")
        raise LessonsError(f"The remote refused the summary: {rejected[0].reason}")
    return Fold(before, len(folded.numbers) + len(repeated), len(kept), _delete(remote, removed))


def _present(database: Database, remote: Remote, tips: Mapping[str, str]) -> datetime:
    """The latest time that another node has reached too, as this one's clock may be ahead."""
    own = database.own_node()
    others = [tip for node, tip in tips.items() if node not in (own, KEPT_NODE)]
    times: list[float] = [each.at for each in objects.read_commits(remote.git, others).values()]
    query = f"SELECT max(at) FROM events WHERE state = 'shared' AND node IS NOT {OWN_NODE}"
    with suppress(TypeError, ValueError):  # there may be none
        times.append(datetime.fromisoformat(database.value(query)).timestamp())
    now = datetime.now(UTC).timestamp()
    return datetime.fromtimestamp(max(0, min(now, max(times, default=now))), UTC)


def _require_summary(database: Database, remote: Remote) -> None:
    """The fold is made from this node's database, which must hold all that it replaces."""
    tip, known = refs.summary_tip(remote), database.noted("summary")
    if tip and tip == database.noted("later summary"):
        raise LessonsError("A later release has folded it. Upgrade this one.")
    if tip and tip != known and not (known and tip == database.noted("damaged summary")):
        raise LessonsError(
            "Its summary cannot be read. Sync a node that has a good copy, or give up the counts "
            f"of old events with `git push origin :{refs.SUMMARY_REF}`."
        )


def _refs_to_remove(
    database: Database, remote: Remote, tips: Mapping[str, str], before: str, last: refs.Manifest
) -> dict[str, str]:
    """The tips of the refs with old events. A node that is still at work starts its ref anew."""
    commits = objects.read_commits(remote.git, tips.values())
    query = "SELECT DISTINCT node FROM events WHERE state = 'shared' AND at < ?"
    due = set(database.column(f"{query} AND id NOT IN (SELECT id FROM kept)", before))
    unfinished = {node: tip for node, tip in last.removed.items() if node in tips}
    history = objects.reachable(remote.git, [tips[node] for node in unfinished])
    due |= {node for node, tip in unfinished.items() if tip in history}
    cutoff = datetime.fromisoformat(f"{before}T00:00Z").timestamp()
    return {node: tip for node, tip in tips.items() if node in due or commits[tip].at < cutoff}


def _delete(remote: Remote, tips: Mapping[str, str]) -> int:
    updates = [RefUpdate(refs.JOURNAL_REFS + node, None, tip) for node, tip in tips.items()]
    deleted = 0
    for start in range(0, len(updates), _REFS_A_PUSH):
        some = updates[start : start + _REFS_A_PUSH]
        rejected = remote.push(some).values()
        deleted += len(some) - len(rejected)
        if refused := [each.reason for each in rejected if not each.lost_race]:
            raise LessonsError(f"The remote would not delete the folded refs: {refused[0]}")
    return deleted
