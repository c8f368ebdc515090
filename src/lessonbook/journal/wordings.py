"""Reading the queries that agents said a record fits, or does not."""

from collections.abc import Iterator
from typing import NamedTuple

from lessonbook.journal.database import OWN_NODE
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION, checked_text
from lessonbook.text import name_key

_NEWEST_OF_AN_AGENT = 100  # on one subject; more could only cost time


class Wording(NamedTuple):
    agent: str
    query: str
    fits: bool
    own: bool  # recorded on this node


def wordings_position(journal: Journal) -> tuple[str, int]:
    """A name that changes when events are purged, and the number of the newest wording."""
    rows = journal.database.rows(
        "SELECT name || '/' || (SELECT count(*) FROM purged), "
        "(SELECT coalesce(max(seq), 0) FROM events WHERE kind = 'wording') FROM nodes WHERE own"
    )
    return rows[0] if rows else ("", 0)


def wordings_since(journal: Journal, after: int, longest: int) -> dict[str, list[Wording]]:
    """All the wordings, newest first, of each subject that has gained one."""
    found: dict[str, list[Wording]] = {}
    for subject, wording in _read(journal, after, longest):
        found.setdefault(subject, []).append(wording)
    return found


def _read(journal: Journal, after: int, longest: int) -> Iterator[tuple[str, Wording]]:
    rows = journal.database.rows(
        "SELECT subject, agent, CAST(substr(json_extract(line, '$.query'), 1, ?2) AS BLOB), "
        f"json_type(line, '$.fits') IS 'true', node = {OWN_NODE} FROM events JOIN ("
        "  SELECT seq, row_number() OVER ("
        "    PARTITION BY subject, agent, node ORDER BY at DESC, seq DESC) AS place FROM events"
        f"  WHERE kind = 'wording' AND v = {VERSION} AND subject IN ("
        "    SELECT subject FROM events INDEXED BY by_kind WHERE kind = 'wording' AND seq > ?1)"
        ") USING (seq) WHERE place <= ?3 AND json_type(line, '$.query') = 'text' "
        "ORDER BY at DESC, seq DESC",
        *(after, longest, _NEWEST_OF_AN_AGENT),
    )
    for subject, agent, query, fits, own in rows:
        text = checked_text(query.decode(errors="replace") if query else "")
        yield subject, Wording(name_key(agent), text, bool(fits), bool(own))
