"""What agents' feedback says of a record, once a maintainer's dismissals are taken off.

Anyone who can push can write an event, so a dismissal is a file on the default branch. It is read
from the corpus's folder, which needs no git.
"""

import hashlib
import json
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.journal import events
from lessonbook.journal.database import OWN_NODE, JournalError
from lessonbook.journal.store import Journal
from lessonbook.records.model import MEMORY_KINDS, Record
from lessonbook.text import composed, name_key, read_bounded

DISMISSALS = "dismissals"
_AGAINST_THE_FIX = ("wrong", "stale")
READ_BY_ID = "show"  # the `via` of a serving that the report does not count as use
# Every character of code matters. In prose, a list's markers and the marks after a word do not.
_CODE_OR_MARK = (
    r"(?m)(?P<code>(?P<fence>`++|~{3,}+)(?s:.*?)(?:(?P=fence)|\Z)|^(?: {4}|\t).*)"
    r"|^ {0,3}(?:[-*+]|\d{1,3}[.)])(?= )|(?<=[\w`)\"'*])[.,:;!?](?=\s|\Z)|[。，：；！？]"
)


class Dismissal(NamedTuple):
    by: str
    at: str
    reply: str


class Standing(NamedTuple):
    """Each agent's last word on a record. The author has no say."""

    confirmations: int = 0  # nodes
    flags: Mapping[str, int] = {}  # nodes, each under the gravest reason that it gave
    dormant: bool = False  # a decayed memory: shown only when weak hits are asked for
    earlier_flags: int = 0  # of the `wrong` ones, those that were given on an earlier solution
    only_warns: bool = False  # without `trust`, nobody's flag lowers or silences a lesson
    notes: tuple[str, ...] = ()  # of the `wrong` and `stale` flags, only with `trust`
    is_refused_here: bool = False  # it is unreviewed, and this very node has flagged it

    @property
    def doubts(self) -> int:
        """By how many the flags that may lower it outnumber the confirmations."""
        return 0 if self.only_warns else max(0, sum(self.flags.values()) - self.confirmations)

    @property
    def warning(self) -> str:
        """What a model is told of open flags. It holds none of their text."""
        reasons = " and as ".join(reason for reason in _AGAINST_THE_FIX if reason in self.flags)
        return reasons and f"It is flagged as {reasons}, so check that it holds before you use it."

    @property
    def is_silenced(self) -> bool:
        """Whether hooks withhold it. That takes two flags, as nobody could confirm it again."""
        return self.is_refused_here or self.doubts - self.flags.get("duplicate", 0) >= 2


class Feedback(NamedTuple):
    """A confirmation or a flag that counts."""

    event: str
    agent: str
    outcome: str
    project: str
    is_current: bool  # it was given on the solution as it stands
    node: str
    note: object  # as it was stored


def solution_version(record: Record) -> str:
    return _digest(" ".join((record.solution or record.body).split()))


def words_version(record: Record) -> str:
    """A hash that two solutions share if only the punctuation or layout of their prose differs."""
    words = re.sub(_CODE_OR_MARK, r"\g<code>", record.solution or record.body).split()
    return _digest(" ".join(words))


def is_author(agent: str, record: Record) -> bool:
    return name_key(agent) == name_key(record.author)


def counts(record: Record, agent: str, outcome: str, project: str) -> bool:
    """Whether feedback counts: not the author's, nor a flag from outside the lesson's projects."""
    return not is_author(agent, record) and (outcome == events.CONFIRMED or record.is_for(project))


def standings_of(
    journal: Journal, root: Path, records: Sequence[Record], decay_days: int, trust: bool = False
) -> list[Standing]:
    """The standing of each record. `root` is the corpus's folder, which holds the dismissals."""
    if journal.database.file.is_file():
        with suppress(JournalError), journal.database.connected() as connection:
            cutoff = events.days_ago(decay_days)
            return [_standing(connection, root, record, cutoff, trust) for record in records]
    return [Standing() for _ in records]


def feedback_in_force(
    journal: Journal, root: Path, records: Sequence[Record]
) -> list[list[Feedback]]:
    """For each record, the confirmations and flags that count: one from each agent of a node."""
    if not journal.database.file.is_file():
        return [[] for _ in records]
    with journal.database.connected() as connection:
        return [_in_force(connection, root, record) for record in records]


def dismissals_of(root: Path, record: Record) -> dict[str, Dismissal]:
    """The answers to flags on the record's page, by the id of the flag."""
    found: dict[str, Dismissal] = {}
    for file in sorted((root / _folder(record)).glob("*.json")):
        # A damaged file answers nothing, so its flags are back in the inbox.
        with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads(read_bounded(file))
            flags = [id for id in stored["flags"] if isinstance(id, str)]
            texts = (events.checked_text(stored.get(name)) for name in Dismissal._fields)
            found |= dict.fromkeys(flags, Dismissal(*texts))
    return found


def dismissal_file(record: Record, flags: Sequence[str], dismissal: Dismissal) -> tuple[str, str]:
    """The path and the text. The same flags give the same path, so a retry adds no file."""
    fields = {"lesson": record.id, "flags": sorted(flags), **dismissal._asdict()}
    path = f"{_folder(record)}/{_digest(' '.join(sorted(flags)))}.json"
    return path, json.dumps(fields, ensure_ascii=False, indent=2) + "\n"


def _folder(record: Record) -> str:
    return f"{DISMISSALS}/{_digest(record.page_subject)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _standing(
    connection: sqlite3.Connection, root: Path, record: Record, cutoff: str, trust: bool
) -> Standing:
    said = _in_force(connection, root, record)
    (own,) = connection.execute(f"SELECT {OWN_NODE}").fetchone()
    flags = [each for reason in events.FLAG_REASONS for each in said if each.outcome == reason]
    # An agent chooses its own name, so a node has one say however many agents it has.
    gravest = {each.node: each for each in reversed(flags)}.values()
    reasons = [each.outcome for each in gravest]
    notes = (each.note for each in flags if trust and each.outcome in _AGAINST_THE_FIX)
    return Standing(
        confirmations=len({each.node for each in said if each.outcome == events.CONFIRMED}),
        flags={each: reasons.count(each) for each in events.FLAG_REASONS if each in reasons},
        dormant=_has_decayed(connection, record, cutoff),
        earlier_flags=sum(not each.is_current for each in gravest),
        only_warns=bool(record.path) and not trust,
        notes=tuple(filter(None, map(events.checked_text, notes))),
        is_refused_here=not record.path and any(each.node == own for each in flags),
    )


def _in_force(connection: sqlite3.Connection, root: Path, record: Record) -> list[Feedback]:
    rows = connection.execute(
        "SELECT id, agent, json_extract(line, '$.outcome') AS outcome, "
        "json_extract(line, '$.project'), json_extract(line, '$.node') AS sender, "
        "json_extract(line, '$.note'), json_extract(line, '$.version') AS version, "
        "json_extract(line, '$.words'), max(at || id) AS said FROM events "
        "WHERE kind = 'feedback' AND subject = ? AND v = ? AND outcome IS NOT ? "
        "GROUP BY sender, agent, version ORDER BY said",
        (record.subject, events.VERSION, events.UNRELATED),
    ).fetchall()
    if not rows:
        return []
    exact = solution_version(record)
    edited = {version: words for *_, version, words, _ in rows if words and version != exact}
    now = words_version(record) if edited else ""
    current = {exact, *(version for version, words in edited.items() if words == now)}
    is_flagged = any(outcome in events.FLAG_REASONS for _, _, outcome, *_ in rows)
    dismissed = dismissals_of(root, record) if is_flagged else {}
    by_agent: dict[tuple[str, str], list[Feedback]] = {}
    for id, agent, outcome, project, node, note, version, *_ in rows:
        # Earlier releases named no node, so there the agent stands for it.
        name, node = name_key(agent), events.checked_text(node)
        own = by_agent.setdefault((node, name), [])
        own += by_agent.pop(("", name), []) if node else []
        if id in dismissed:
            own.clear()  # or what the flag had replaced would count again
        else:
            said = (id, composed(agent), outcome, project or "", version in current)
            own.append(Feedback(*said, node or name, note))
    last = filter(None, map(_last_word, by_agent.values()))
    known = (each for each in last if each.outcome in (events.CONFIRMED, *events.FLAG_REASONS))
    return [each for each in known if counts(record, each.agent, each.outcome, each.project)]


def _last_word(said: Sequence[Feedback]) -> Feedback | None:
    """The feedback of one agent that stands. Only `wrong` outlasts an edit, which may not help."""
    if on_current := [each for each in said if each.is_current]:
        return on_current[-1]
    return said[-1] if said and said[-1].outcome == "wrong" else None


def _has_decayed(connection: sqlite3.Connection, record: Record, cutoff: str) -> bool:
    if record.path or record.kind not in MEMORY_KINDS or record.updated >= cutoff:
        return False
    about = "SELECT 1 FROM events WHERE subject = ? AND"
    done = connection.execute(f"{about} kind = 'done'", (record.id,)).fetchone()
    if record.kind == "handoff" and not done:
        return False
    is_use = "kind = 'served' OR json_extract(line, '$.outcome') = ?"
    used = f"{about} kind IN ('served', 'feedback') AND at >= ? AND ({is_use})"
    return not connection.execute(used, (record.id, cutoff, events.CONFIRMED)).fetchone()
