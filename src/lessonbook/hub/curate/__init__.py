"""Curate: the journal becomes proposals. It keeps no state, so any machine can run it."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

from lessonbook.actions.connection import Connection, connect
from lessonbook.actions.propose import field_change, queue, send
from lessonbook.actions.sync import sync_through
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, OfflineError
from lessonbook.git.objects import identity
from lessonbook.hub.curate.candidate import CandidateProposal, Kind
from lessonbook.hub.curate.new_lessons import new_lessons
from lessonbook.hub.curate.upkeep import upkeep
from lessonbook.journal import exchange
from lessonbook.journal.events import JobEvent
from lessonbook.journal.folding import Fold, fold
from lessonbook.journal.store import SharedJournal
from lessonbook.journal.summary import FEWEST_DAYS_OF_DETAIL
from lessonbook.records.layout import identify, new_lesson_id, path_of
from lessonbook.records.lint import LintError
from lessonbook.records.model import Record
from lessonbook.review.outbox import Change, OutboxItem
from lessonbook.review.proposals import has_landed
from lessonbook.search.results import Filters


@dataclass(frozen=True)
class Curated:
    id: str
    kind: Kind
    title: str
    evidence: str
    state: str  # `planned` in a dry run
    url: str | None


@dataclass(frozen=True)
class Curation:
    proposals: tuple[Curated, ...]
    more: bool  # the limit held others back
    warnings: tuple[str, ...]
    folded: Fold | None


def curate(corpus: LocalCorpus, agent: str, limit: int, keep_days: int, dry_run: bool) -> Curation:
    if limit < 1:
        raise LessonsError(f"The limit cannot be {limit}. Allow 1 proposal or more.")
    if keep_days < FEWEST_DAYS_OF_DETAIL:
        advice = f"Keep {FEWEST_DAYS_OF_DETAIL} days or more."
        raise LessonsError(f"Hooks need recent events whole. {advice}")
    with connect(corpus) as connection:
        identity(connection.git)  # without an author to commit as, stop before any work
        synced = sync_through(connection)
        if not synced.online:
            raise OfflineError(
                "The remote cannot be reached, so it is not known what was proposed or rejected "
                "before. Nothing was proposed; curate again later."
            )
        corpus.searcher.refresh()
        made, more = _propose(connection, agent, limit, dry_run)
        if not dry_run:
            corpus.journal.capture(agent, [JobEvent.once_a_day("curate")])
            synced = sync_through(connection)  # a scheduled machine has no later sync
        warnings, folded = [*synced.warnings, *synced.failures], None
        if not dry_run and synced.online and connection.url and corpus.share != "off":
            try:
                remote = connection.remote
                if folded := fold(corpus.journal, remote, keep_days, corpus.settings.decay_days):
                    exchange.receive(corpus.journal.database, remote, corpus.gate)
            except LessonsError as error:
                warnings.append(f"The journal was not folded to the end. {error}")
    return Curation(tuple(made), more, tuple(warnings), folded)


def _propose(
    connection: Connection, agent: str, limit: int, dry_run: bool
) -> tuple[list[Curated], bool]:
    """The proposals that were made, and whether the limit held others back."""
    corpus, busy, made = connection.corpus, _under_review(connection), list[Curated]()
    for candidate in _candidates(corpus):
        if busy & candidate.touches or any(_is_known(connection, id) for id in candidate.ids):
            continue
        if len(made) == limit:
            return made, True
        title, body = candidate.title, corpus.gate.redact(candidate.evidence)
        try:
            if isinstance(lesson := candidate.lesson, Record):
                change = field_change(corpus, lesson, candidate.fields)
            else:
                path = path_of(new_lesson_id(lesson.domain, lesson.title, lesson.uid))
                change = Change(path, lesson.render())
            item = OutboxItem(candidate.ids[0], "change", title, body, agent, changes=(change,))
            if not dry_run:  # search found no lesson for it, so the reviewer judges a look-alike
                item = queue(connection, item, allow_duplicate=True)[0]
        except LessonsError as error:  # one bad candidate must not hold up the others
            findings = error.findings if isinstance(error, LintError) else ()
            causes = " ".join(each.message for each in findings) or error
            connection.warnings.append(f'"{title}" was not proposed. {causes}')
            continue
        sent = None if dry_run else send(connection, item, online=True)
        state, url = (sent.state, sent.url) if sent else ("planned", None)
        made.append(Curated(item.id, candidate.kind, item.title, item.body, state, url))
        busy |= candidate.touches
    return made, False


def _candidates(corpus: LocalCorpus) -> Iterator[CandidateProposal]:
    as_shared = copy(corpus)  # a proposal leaves the node, so it is made of nothing private
    as_shared.journal = SharedJournal(corpus.journal)
    yield from new_lessons(as_shared)
    yield from upkeep(as_shared)


def _under_review(connection: Connection) -> set[str]:
    """The ids of the lessons that an open proposal changes or supersedes."""
    searcher = connection.corpus.searcher
    pending = searcher.records(Filters(lanes=("pending",)), include_hidden=True)
    replaced = (name for entry in pending for name in entry.record.supersedes)
    entries = [*pending, *(e for name in replaced for e in searcher.find(name, ("reviewed",)))]
    changes = (c for item in connection.outbox.items() if item.is_open for c in item.changes)
    queued = filter(None, (identify(change.path) for change in changes))
    return {entry.record.id for entry in entries} | {id for _, id in queued}


def _is_known(connection: Connection, id: str) -> bool:
    if connection.outbox.get(id) is not None or connection.backend.fate(id).state != "unknown":
        return True
    return has_landed(connection.git, id, "", connection.remote.tip())
