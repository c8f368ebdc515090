"""What agents' use of a record says about it."""

import hashlib
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.journal.database import JournalError
from lessonbook.journal.dismissals import dismissals_of
from lessonbook.journal.events import CONFIRMED, FLAG_REASONS
from lessonbook.journal.store import Journal
from lessonbook.journal.stored import VERSION, days_ago
from lessonbook.records.model import MEMORY_KINDS, Record
from lessonbook.text import composed, name_key

READ_BY_ID = "show"  # the `via` of a serving that the report does not count as use
# Every character of code matters. In prose, a list's markers and the marks after a word do not.
_CODE_OR_MARK = (
    r"(?m)(?P<code>(?P<fence>`++|~{3,}+)(?s:.*?)(?:(?P=fence)|\Z)|^(?: {4}|\t).*)"
    r"|^ {0,3}(?:[-*+]|\d{1,3}[.)])(?= )|(?<=[\w`)\"'*])[.,:;!?](?=\s|\Z)|[。，：；！？]"
)


class Standing(NamedTuple):
    """Each agent's last word on a record. The author has no say."""

    confirmations: int = 0
    flags: Mapping[str, int] = {}  # agents, by reason
    dormant: bool = False  # a decayed memory: shown only when weak hits are asked for
    earlier_flags: int = 0  # of the `wrong` ones, those that were given on an earlier solution

    @property
    def doubts(self) -> int:
        """By how many the flags outnumber the confirmations."""
        return max(0, sum(self.flags.values()) - self.confirmations)

    @property
    def is_silenced(self) -> bool:
        """It takes two agents, as a lesson that nobody is shown can never be confirmed."""
        return self.doubts - self.flags.get("duplicate", 0) >= 2


class Feedback(NamedTuple):
    """A confirmation or a flag that counts."""

    event: str
    agent: str
    outcome: str
    project: str
    is_current: bool  # it was given on the solution as it stands


def solution_version(record: Record) -> str:
    words = " ".join((record.solution or record.body).split())
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def words_version(record: Record) -> str:
    """The same for two solutions that differ only in the punctuation or layout of their prose."""
    words = " ".join(re.sub(_CODE_OR_MARK, r"\g<code>", record.solution or record.body).split())
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def current_versions(record: Record, given: Sequence[tuple[str, str]]) -> set[str]:
    """Those that count as the solution as it stands. `given` has events' `version` and `words`."""
    exact = solution_version(record)
    others = [(version, words) for version, words in given if words and version != exact]
    now = words_version(record) if others else ""
    return {exact, *(version for version, words in others if words == now)}


def is_author(agent: str, record: Record) -> bool:
    return name_key(agent) == name_key(record.author)


def counts(record: Record, agent: str, outcome: str, project: str) -> bool:
    """The author has no say, and a lesson cannot be wrong where it does not claim to apply."""
    return not is_author(agent, record) and (outcome == CONFIRMED or record.is_for(project))


def standings_of(
    journal: Journal, root: Path, records: Sequence[Record], decay_days: int
) -> list[Standing]:
    """`root` is the corpus's folder, which holds the dismissals."""
    with suppress(JournalError), journal.database.reading() as connection:
        if connection:
            cutoff = days_ago(decay_days)
            return [_standing(connection, root, record, cutoff) for record in records]
    return [Standing() for _ in records]


def feedback_in_force(
    journal: Journal, root: Path, records: Sequence[Record]
) -> list[list[Feedback]]:
    """For each record, the confirmations and flags that count: at most one from an agent."""
    with journal.database.reading() as connection:
        return [_in_force(connection, root, record) if connection else [] for record in records]


def _standing(connection: sqlite3.Connection, root: Path, record: Record, cutoff: str) -> Standing:
    said = _in_force(connection, root, record)
    outcomes = [each.outcome for each in said]
    flags = {reason: outcomes.count(reason) for reason in FLAG_REASONS if reason in outcomes}
    earlier = sum(not each.is_current for each in said)
    dormant = _has_decayed(connection, record, cutoff)
    return Standing(outcomes.count(CONFIRMED), flags, dormant, earlier)


def _in_force(connection: sqlite3.Connection, root: Path, record: Record) -> list[Feedback]:
    rows = connection.execute(
        "SELECT id, agent, json_extract(line, '$.outcome'), json_extract(line, '$.project'), "
        "json_extract(line, '$.version') AS version, json_extract(line, '$.words'), "
        "max(at || id) AS said FROM events "
        f"WHERE kind = 'feedback' AND subject = ? AND v = {VERSION} "
        "GROUP BY agent, version ORDER BY said",
        (record.subject,),
    ).fetchall()
    if not rows:
        return []
    current = current_versions(record, [(row[4], row[5]) for row in rows])
    is_flagged = any(row[2] in FLAG_REASONS for row in rows)
    dismissed = dismissals_of(root, record) if is_flagged else {}
    by_agent: dict[str, list[Feedback]] = {}
    for id, agent, outcome, project, version, *_ in rows:
        own = by_agent.setdefault(name_key(agent), [])
        if id in dismissed:
            own.clear()  # or what the flag had replaced would count again
        else:
            own.append(Feedback(id, composed(agent), outcome, project or "", version in current))
    last_words = filter(None, map(_last_word, by_agent.values()))
    return [
        each
        for each in last_words
        if each.outcome in (CONFIRMED, *FLAG_REASONS)
        and counts(record, each.agent, each.outcome, each.project)
    ]


def _last_word(said: Sequence[Feedback]) -> Feedback | None:
    """An edit may not have mended what was wrong, so that flag alone outlasts one."""
    on_current = [each for each in said if each.is_current]
    lasting = [each for each in said[-1:] if each.outcome == "wrong"]
    return next(reversed(on_current or lasting), None)


def _has_decayed(connection: sqlite3.Connection, record: Record, cutoff: str) -> bool:
    if record.path or record.kind not in MEMORY_KINDS or record.updated >= cutoff:
        return False
    about = "SELECT 1 FROM events WHERE subject = ? AND "
    done = connection.execute(about + "kind = 'done'", (record.id,)).fetchone()
    if record.kind == "handoff" and not done:
        return False
    used = about + (
        "kind IN ('served', 'feedback') AND at >= ? "
        f"AND (kind = 'served' OR json_extract(line, '$.outcome') = '{CONFIRMED}')"
    )
    return not connection.execute(used, (record.id, cutoff)).fetchone()
