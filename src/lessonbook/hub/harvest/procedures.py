"""Runs of commands that worked in several sessions become draft skills."""

import json

from lessonbook.actions.skills import draft_skill
from lessonbook.corpus.local import LocalCorpus
from lessonbook.hub.harvest.ledger import Ledger, short_key
from lessonbook.hub.harvest.sessions import RUN_LENGTH, Session
from lessonbook.records.layout import path_of, slug
from lessonbook.records.markdown import fenced
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.shell.triggers import job_of

_SESSIONS = 2
_MAX_STEPS = 12
_MAX_WAITING = 10
_DOMAIN = "harvested"
_WAITING = "SELECT * FROM runs JOIN recurring USING (jobs) WHERE NOT drafted"


def count_run(ledger: Ledger, session: Session) -> None:
    jobs = [job_of(command) for command in session.run]
    if len(set(jobs)) < RUN_LENGTH:
        return
    key = short_key(*jobs)
    count = "SELECT count(*) FROM runs WHERE jobs = ? AND session != ?"
    (others,) = ledger.database.execute(count, (key, session.key)).fetchone()
    if others < _SESSIONS:
        row = (key, session.key, session.position, json.dumps(session.run))
        ledger.database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?)", row)
    if others + 1 >= _SESSIONS:
        ledger.database.execute("INSERT OR IGNORE INTO recurring (jobs) VALUES (?)", (key,))


def draft_procedures(corpus: LocalCorpus, ledger: Ledger) -> list[Draft]:
    """Only while few such drafts wait, so that a long history does not bury their reader."""
    drafts, made = Drafts(corpus.state.drafts), []
    room = _MAX_WAITING - len(list(drafts.file(f"skills/{_DOMAIN}").glob("*/SKILL.md")))
    while room > 0 and (commands := _next_procedure(ledger)):
        jobs = [job_of(command) for command in commands]
        name = f"{slug(' '.join(jobs), 50) or 'procedure'}-{short_key(*jobs)[:6]}"
        id = f"skill:{_DOMAIN}/{name}"
        if not drafts.file(path_of(id)).exists() and not corpus.searcher.find(id, ("reviewed",)):
            description = f"Use when the task needs these steps in order: {', '.join(jobs)}."
            steps = (
                "Steps like these worked, in this order, in more than one session. Their purpose "
                "is not known: say what they are for, and replace what belongs to one project."
            )
            body = f"{steps}\n\n{fenced(chr(10).join(commands), 'sh')}"
            made.append(draft_skill(corpus, name, description, body, _DOMAIN, redact=True))
            room -= 1
        ledger.database.commit()
    return made


def _next_procedure(ledger: Ledger) -> list[str]:
    """Runs that overlap in one session are parts of one longer procedure."""
    database, commands = ledger.database, list[str]()
    row = database.execute(f"{_WAITING} ORDER BY runs.rowid LIMIT 1").fetchone()
    while row and len(commands) < _MAX_STEPS:
        key, session, position, run, _ = row
        commands += json.loads(run)[-1:] if commands else json.loads(run)
        database.execute("UPDATE recurring SET drafted = 1 WHERE jobs = ?", (key,))
        following = f"{_WAITING} AND session = ? AND position = ?"
        row = database.execute(following, (session, position + 1)).fetchone()
    return commands
