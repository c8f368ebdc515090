"""Curate: the journal becomes proposals. It keeps no state, so any machine can run it."""

from collections.abc import Iterator
from dataclasses import dataclass

from lessonbook.actions.connection import Connection, connect
from lessonbook.actions.proposing import queue, send
from lessonbook.actions.sync import sync_through
from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError, OfflineError
from lessonbook.git.objects import identity
from lessonbook.hub.curate.candidate import Candidate, Kind
from lessonbook.hub.curate.merges import merges
from lessonbook.hub.curate.new_lessons import new_lessons
from lessonbook.hub.curate.upkeep import archivals, raises, verdicts_on
from lessonbook.hub.jobs import note_run
from lessonbook.records.layout import identify
from lessonbook.review.desk import has_landed
from lessonbook.review.outbox import Parcel
from lessonbook.search.results import Filters

DEFAULT_LIMIT = 5
_PUBLISHED = Filters(kinds=("lesson",), lanes=("reviewed",), published_only=True)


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


def curate(
    corpus: Corpus, agent: str, limit: int = DEFAULT_LIMIT, *, dry_run: bool = False
) -> Curation:
    if limit < 1:
        raise LessonsError(f"The limit cannot be {limit}. Allow 1 proposal or more.")
    with connect(corpus) as connection:
        identity(connection.git)
        synced = sync_through(connection)
        if not synced.online:
            raise OfflineError(
                "The remote cannot be reached, so it is not known what was proposed or rejected "
                "before. Nothing was proposed; curate again later."
            )
        corpus.catalog.refresh()
        made, more = _propose(connection, agent, limit, dry_run)
        if not dry_run:
            note_run(corpus, agent, "curate")
            synced = sync_through(connection)  # a scheduled machine has no later sync
    return Curation(tuple(made), more, (*synced.warnings, *synced.failures))


def _propose(
    connection: Connection, agent: str, limit: int, dry_run: bool
) -> tuple[list[Curated], bool]:
    made: list[Curated] = []
    busy = _under_review(connection)
    for candidate in _candidates(connection.corpus):
        if busy & candidate.touches or any(_is_known(connection, id) for id in candidate.ids):
            continue
        if len(made) == limit:
            return made, True
        if not (parcel := _parcel(connection, candidate, agent, dry_run)):
            continue
        sent = None if dry_run else send(connection, parcel, online=True)
        state, url = (sent.state, sent.url) if sent else ("planned", None)
        made.append(Curated(parcel.id, candidate.kind, parcel.title, parcel.body, state, url))
        busy |= candidate.touches
    return made, False


def _parcel(
    connection: Connection, candidate: Candidate, agent: str, dry_run: bool
) -> Parcel | None:
    """None for one that cannot be proposed as it is, which must not hold up the others."""
    body = connection.corpus.gate.redact(candidate.evidence)
    try:
        changes = (candidate.change(),)
        parcel = Parcel(candidate.ids[0], "change", candidate.title, body, agent, changes=changes)
        # Search has found no lesson for this failure. A look-alike is for the reviewer to judge.
        return parcel if dry_run else queue(connection, parcel, allow_duplicate=True)[0]
    except LessonsError as error:
        findings = error.details.get("findings")
        causes = [f.message for f in findings] if isinstance(findings, list) else [str(error)]
        connection.warnings.append(f'"{candidate.title}" was not proposed. {" ".join(causes)}')
        return None


def _candidates(corpus: Corpus) -> Iterator[Candidate]:
    yield from new_lessons(corpus)
    lessons = [entry.record for entry in corpus.catalog.records(_PUBLISHED)]
    verdicts = verdicts_on(corpus, lessons)
    yield from archivals(corpus, lessons, verdicts)
    yield from merges(corpus, lessons, verdicts)
    for record in lessons:
        yield from raises(corpus, record, verdicts[record.id])


def _under_review(connection: Connection) -> set[str]:
    """The lessons that an open proposal changes or supersedes."""
    catalog = connection.corpus.catalog
    pending = catalog.records(Filters(lanes=("pending",)), include_hidden=True)
    replaced = (name for entry in pending for name in entry.record.supersedes)
    entries = [*pending, *(e for name in replaced for e in catalog.find(name, ("reviewed",)))]
    changes = (
        c for parcel in connection.outbox.parcels() if parcel.is_open for c in parcel.changes
    )
    queued = filter(None, (identify(change.path) for change in changes))
    return {entry.record.id for entry in entries} | {id for _, id in queued}


def _is_known(connection: Connection, id: str) -> bool:
    return (
        connection.outbox.get(id) is not None
        or connection.desk.fate(id).state != "unknown"
        or has_landed(connection.git, id, "", connection.remote.tip())
    )
