"""Proposing: check a change, put it in the outbox, and send it if the remote can be reached."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lessonbook.actions.authoring import corpus_path, file_named, published_text
from lessonbook.actions.connection import Connection, connect
from lessonbook.corpus import Corpus
from lessonbook.errors import (
    ConflictError,
    LessonsError,
    LintError,
    OfflineError,
    RefusedError,
)
from lessonbook.git.objects import identity
from lessonbook.records.compose import today
from lessonbook.records.front_matter import split
from lessonbook.records.layout import identify
from lessonbook.records.lint import Finding, has_errors, lint_change
from lessonbook.records.model import Record
from lessonbook.records.parser import parse_text
from lessonbook.records.text import line_at, one_line, read_text, visible
from lessonbook.records.writer import set_fields
from lessonbook.review.delivery import new_parcel_id
from lessonbook.review.inspection import Duplicate, duplicates_of
from lessonbook.review.merging import merge_cleanly, text_at
from lessonbook.review.outbox import Change, Parcel, digest
from lessonbook.review.preparing import Preparer, expand, revise


@dataclass(frozen=True)
class Proposed:
    proposal: str
    state: str
    url: str | None
    duplicates: tuple[Duplicate, ...] = ()
    records: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def propose(
    corpus: Corpus,
    names: Sequence[str],
    agent: str,
    *,
    why: str = "",
    direct: bool = False,
    redact: bool = False,
    allow_duplicate: bool = False,
) -> Proposed:
    """Propose files, folders or drafts named by id, as one proposal."""
    files = [pair for name in names for pair in expand(file_named(corpus, name))]
    if not files:
        raise LessonsError("There is no lesson or skill there. Name a Markdown file or a draft.")
    texts = [corpus.gate.admit(read_text(file), str(file), redact=redact) for file, _ in files]
    why = corpus.gate.admit(visible(why), "the reason", redact=redact)
    with connect(corpus) as connection:
        online = refresh(connection)
        preparer = _preparer(connection, agent)
        changes = [
            preparer.change(file, text, skill)
            for (file, skill), text in zip(files, texts, strict=True)
        ]
        parcel = Parcel("", "change", "", why, agent, changes=tuple(changes), direct=direct)
        queued, duplicates = queue(connection, parcel, allow_duplicate=allow_duplicate)
        copies = {change.typed for each in preparer.parcels for change in each.changes}
        for change, text in zip(changes, texts, strict=True):
            # A copy makes a file from elsewhere searchable, but never in place of a real draft.
            draft = connection.drafts.text(change.path)
            is_free = draft is None or digest(draft) in copies
            if is_free and queued.is_open and not connection.drafts.path_of(Path(change.source)):
                connection.drafts.save(change.path, text, change.base)
        return replace(send(connection, queued, online), duplicates=duplicates)


def retract(
    corpus: Corpus, name: str, why: str, agent: str, *, direct: bool = False, redact: bool = False
) -> Proposed:
    why = corpus.gate.admit(required_reason(why), "the reason", redact=redact)
    record = corpus.entry(name, ("reviewed",)).record
    if record.kind == "skill":
        raise LessonsError("A skill has no status. Delete its folder in a pull request.")
    if record.status == "retracted":
        raise LessonsError(f"{record.id} is retracted already. {record.reason}")
    change = field_change(corpus, record, {"status": "retracted", "reason": one_line(why, 1000)})
    title = f"Retract {record.title}"
    return submit(
        corpus, Parcel("", "retraction", title, why, agent, changes=(change,), direct=direct)
    )


def required_reason(why: str) -> str:
    if not visible(why).strip():
        raise LessonsError("The reason is empty. Say why, in a sentence that others can act on.")
    return visible(why).strip()


def field_change(corpus: Corpus, record: Record, fields: dict[str, object]) -> Change:
    base = published_text(corpus, record)
    try:
        text = set_fields(base, {**fields, "updated": today()})
    except LessonsError as error:
        raise LessonsError(f"{record.path}: {error} Use `lessons edit {record.id}`.") from None
    return Change(corpus_path(corpus, record), text, base)


def submit(corpus: Corpus, parcel: Parcel) -> Proposed:
    with connect(corpus) as connection:
        online = refresh(connection)
        return send(connection, queue(connection, parcel)[0], online)


def refresh(connection: Connection) -> bool:
    """Learn what is new without touching a work tree, and say whether the remote answered."""
    try:
        connection.remote.fetch()
        connection.review_queue()
    except OfflineError as error:
        connection.warnings.append(str(error))
        connection.settler.settle_direct()
        return False
    except RefusedError:  # sending meets the same refusal, once the work is safe in the outbox
        pass
    return True


def queue(
    connection: Connection, parcel: Parcel, *, allow_duplicate: bool = False
) -> tuple[Parcel, tuple[Duplicate, ...]]:
    """Check a parcel and store it. A change to a file that is proposed already joins that one."""
    corpus, git, tip = connection.corpus, connection.git, connection.remote.tip()
    author = identity(git)
    if parcel.direct:
        Connection(corpus, role="maintainer").require_maintainer()
    _lint(corpus, parcel.changes)
    now = {change.path: text_at(git, tip, change.path) for change in parcel.changes}
    merged = {
        c.path: merge_cleanly(git, c.path, c.base, c.text, now[c.path]) for c in parcel.changes
    }
    paths, parcels = set(now), connection.outbox.parcels()
    same = [p for p in parcels if p.kind == parcel.kind and paths & {c.path for c in p.changes}]
    if merged == now and now:
        if same and same[-1].state == "published":
            return same[-1], ()
        raise LessonsError(
            "That changes nothing: the default branch has the same text. Edit it first."
        )
    still_open = [p for p in same if p.is_open and p.direct == parcel.direct]
    earlier = next(iter(still_open), None)
    if len(still_open) > 1:
        raise LessonsError("These files belong to different open proposals. Propose them apart.")
    proposed_before = {change.path for change in earlier.changes} if earlier else set()
    new = _records([c for c in parcel.changes if c.base is None and c.path not in proposed_before])
    duplicates = tuple(duplicates_of(corpus.catalog, [r for r in new if r.kind == "lesson"]))
    if duplicates and not allow_duplicate:
        raise _duplicate_error(duplicates)
    changes = (revised := revise(earlier, parcel.changes)).changes if earlier else parcel.changes
    title = corpus.gate.redact(one_line(parcel.title or _title(changes), 120))
    if earlier:
        stored = replace(revised, title=title, body=parcel.body or earlier.body)
        if any(change.base != now[change.path] for change in parcel.changes):
            # A forge merges by lines, and may need the branch on the newer text.
            stored = replace(stored, state="queued", built=False, reason="")
    else:
        signed = replace(parcel, author_name=author.name, author_email=author.email, since=tip)
        stored = replace(signed, id=parcel.id or new_parcel_id(title), title=title)
    return connection.outbox.put(stored), duplicates


def send(connection: Connection, parcel: Parcel, online: bool) -> Proposed:
    """Raises if the remote turned the parcel down. Either way it stays in the outbox."""
    try:
        if online and parcel.state == "queued":
            connection.courier.deliver()
    except OfflineError as error:
        online = False
        connection.warnings.append(str(error))
    except RefusedError as error:
        connection.outbox.put(
            replace(connection.outbox.get(parcel.id) or parcel, reason=str(error))
        )
    parcel = connection.outbox.get(parcel.id) or parcel
    if online and parcel.reason and parcel.state in ("queued", "conflict"):
        failure = ConflictError if parcel.state == "conflict" else RefusedError
        message = f"{parcel.id} was not sent, and is kept in the outbox. {parcel.reason}"
        raise failure(message, proposal=parcel.id, state="queued", url=None, duplicates=())
    if parcel.direct and parcel.state == "published":
        connection.catch_up()
    records = tuple(record.id for record in _records(parcel.changes))
    return Proposed(parcel.id, parcel.state, parcel.url, (), records, tuple(connection.warnings))


def _preparer(connection: Connection, agent: str) -> Preparer:
    corpus = connection.corpus

    def checked_out(path: str) -> str | None:
        return text_at(connection.git, connection.served_commit(), path)

    def published(uid: str) -> Record | None:
        found = corpus.catalog.find(uid, ("reviewed",))
        return next((entry.record for entry in found if entry.record.uid == uid), None)

    parcels = connection.outbox.parcels()
    return Preparer(corpus.root, connection.drafts, parcels, checked_out, published, agent)


def _lint(corpus: Corpus, changes: Sequence[Change]) -> None:
    findings = []
    for change in changes:
        kind, _ = identify(change.path) or (None, "")
        before = change.base.encode() if change.base else None
        found = lint_change(change.text.encode(), before, change.path, kind, corpus.gate)
        findings += [_in_source(finding, change) for finding in found]
    if has_errors(findings):
        raise LintError(
            "Nothing was sent. Correct the errors, and propose again.", findings=findings
        )


def _in_source(finding: Finding, change: Change) -> Finding:
    """Point at the author's file, which lacks the fields that proposing adds."""
    if not change.source:
        return finding
    typed, final = read_text(Path(change.source)), change.text
    added = line_at(final, split(final).body_start) - line_at(typed, split(typed).body_start)
    in_body = finding.line >= line_at(final, split(final).body_start)
    return replace(finding, path=change.source, line=finding.line - added * in_body)


def _records(changes: Sequence[Change]) -> list[Record]:
    named = ((change, identify(change.path)) for change in changes)
    return [parse_text(change.text, name[1], kind=name[0]) for change, name in named if name]


def _title(changes: Sequence[Change]) -> str:
    first, *others = _records(changes)
    verb = "Add" if all(change.base is None for change in changes) else "Update"
    return f"{verb} {first.kind}: {first.title}" + (f" (and {len(others)} more)" if others else "")


def _duplicate_error(duplicates: Sequence[Duplicate]) -> LessonsError:
    named = "; ".join(
        f'{each.id} ("{each.title}"{"" if each.reviewed else ", proposed"})'
        for each in duplicates[:5]
    )
    return LessonsError(
        f"Nothing was sent, as this looks like a duplicate of {named}. If that is the same "
        f"failure, run `lessons confirm {duplicates[0].id}`. "
        "If not, run `lessons propose` with --allow-duplicate.",
        proposal=None,
        state=None,
        url=None,
        duplicates=duplicates,
    )
