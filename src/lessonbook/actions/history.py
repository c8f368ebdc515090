"""`show --history`: a record's versions, who was served it, and what they said."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from lessonbook.actions import flags, show
from lessonbook.actions.stale import TOOLS_AGENT
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.git.clone import git_of, read_synced
from lessonbook.git.objects import FileVersion, file_versions, is_cut_at, resolve
from lessonbook.journal.events import CONFIRMED, UNRELATED, ServedEvent, WordingEvent, timestamp
from lessonbook.journal.incidents import Trail, failure_behind, failure_line, trail
from lessonbook.journal.standing import dismissals_of, is_author, solution_version, words_version
from lessonbook.records.model import Record
from lessonbook.records.parser import parse, parse_with_topics
from lessonbook.review.proposals import agent_of
from lessonbook.search.results import Entry
from lessonbook.text import name_key, one_line, read_bounded, shorten, visible

_TRAILERS = r"(?mi)^(Agent|Lessons-[\w-]+|[\w-]+-by|Reviewed-on):.*"
_LONGEST_REASON = 2000
_SECTIONS = ("title", "problem", "cause", "verification")
_FIELDS = ("errors", "symptoms", "tags", "projects", "triggers", "evidence_level")


@dataclass(frozen=True)
class Reader:
    agent: str
    times: int  # 0 if only its feedback tells that it had the record
    last: str
    failures: tuple[str, ...]  # the errors and queries that this node has, the latest first


@dataclass(frozen=True)
class Version:
    number: int  # from 1, among those that this clone has
    commit: str
    at: str
    author: str
    approved_by: str | None  # None for a commit that was made directly
    title: str
    why: str
    path: str
    changes: tuple[str, ...]  # such as `solution`, `moved` or `retracted`


@dataclass(frozen=True)
class Remark:
    """A confirmation or a flag."""

    event: str
    agent: str
    at: str
    outcome: str  # confirmed, wrong, stale, duplicate or unrelated
    note: str
    failure: str  # the error or query that it had been shown for; empty if this node lacks it
    project: str
    anchor: str | None  # of the topic that it is about
    version: int | None  # the number of the version that the agent had
    state: str  # `counts`, or why it does not; docs/review.md lists the values
    earlier_version: bool = False  # it counts, although the solution has been edited since
    reply: str | None = None
    dismissed_by: str | None = None
    dismissed_at: str | None = None


@dataclass(frozen=True)
class History(show.Shown):
    """A record with its past. Each list has the newest first."""

    versions: tuple[Version, ...] = ()
    served: tuple[Reader, ...] = ()
    feedback: tuple[Remark, ...] = ()
    gaps: tuple[str, ...] = ()  # what this node cannot know


_Versions = dict[Version, set[str]]  # the newest first, with the hashes of their solutions


def history_of(corpus: LocalCorpus, name: str) -> History:
    """The record with all that this node knows of its past. Nothing is fetched or recorded."""
    entry = corpus.entry_or_topic(name)
    record, (versions, gaps) = entry.record, _versions(corpus, entry)
    past = trail(corpus.journal, record.subject)
    remarks = [*_remarks(corpus, record, past, versions), *_called_unrelated(corpus, record, past)]
    return History(
        **vars(show.as_shown(corpus, entry)),
        versions=tuple(versions),
        served=_readers(record, past),
        feedback=tuple(sorted(remarks, key=lambda each: each.at, reverse=True)),
        gaps=(*gaps, *unknown_readers(corpus, record)),
    )


def readers_of(corpus: LocalCorpus, record: Record) -> tuple[Reader, ...]:
    """The agents that had a record or one of its topics, the latest first."""
    return _readers(record, trail(corpus.journal, record.subject))


def unknown_readers(corpus: LocalCorpus, record: Record) -> tuple[str, ...]:
    """Why the list of readers may not be whole."""
    if not corpus.is_shared:
        return ()
    gap = (
        "Other nodes' servings are as of the last sync, from those that share them."
        if corpus.settings.share in ("counts", "all")
        else "Other nodes keep their servings and failures to themselves, as lessons.toml does not "
        'say `share = "counts"`. More agents may have been served it.'
    )
    if not any(corpus.journal.summary.events(ServedEvent, starting=record.subject)):
        return (gap,)
    folded = "Older servings were folded into counts"
    return gap, f"{folded}, so the failures that they were for are not known."


def _readers(record: Record, past: Trail) -> tuple[Reader, ...]:
    times, last, failures = Counter[str](), dict[str, str](), defaultdict(list)
    for serving in past.servings:
        times[serving.agent] += serving.times
    others = (e for e in past.feedback if e.agent != TOOLS_AGENT and not is_author(e.agent, record))
    for event in (*past.servings, *others):
        last.setdefault(event.agent, event.at)
    for showing in past.showings:
        if line := failure_line(showing):
            failures[showing.agent].append(line)
    agents = sorted(last, key=lambda agent: (last[agent], agent), reverse=True)
    return tuple(Reader(a, times[a], last[a], tuple(dict.fromkeys(failures[a]))) for a in agents)


def _versions(corpus: LocalCorpus, entry: Entry) -> tuple[_Versions, list[str]]:
    """The versions that Git has of the record's page, and why some may be missing."""
    record = entry.record
    if entry.lane != "reviewed":
        return {}, ["It is not published in this corpus, so it has no versions here."]
    if not corpus.is_shared:
        return {}, ["This corpus is not a Git repository, so it keeps no versions."]
    git, file, gaps = git_of(corpus.root), Path(record.path), []
    path = file.relative_to(corpus.root).as_posix()
    try:
        tip = read_synced(corpus.root).commit if corpus.joined else resolve(git, "HEAD")
        found = list(file_versions(git, tip, path, _uid))[::-1] if tip else []
        if not found:
            return {}, ["It has never been committed."]
        is_cut = is_cut_at(git, found[0].commit.sha)
    except LessonsError as error:
        return {}, [f"Its versions cannot be read. {error}"]
    if is_cut:
        gaps.append("This clone is shallow: `git fetch --unshallow` gets any earlier versions.")
    # Git may have given the file other line endings than it stores.
    if not corpus.joined and found[-1].content.splitlines() != read_bounded(file).splitlines():
        gaps.append("Its file has changes that are not committed.")
    texts, versions = [_records(each.content, record) for each in found], {}
    for at, each in reversed(list(enumerate(found))):
        changes = [] if is_cut else ["added"]
        if at:
            moved = ["moved"] if found[at - 1].path != each.path else []
            changes = _changes(texts[at - 1], texts[at]) + moved
        versions[_version(corpus, at + 1, each, changes)] = set(map(solution_version, texts[at]))
    return versions, gaps


def _version(corpus: LocalCorpus, number: int, found: FileVersion, changes: list[str]) -> Version:
    commit = found.commit
    title, _, body = corpus.gate.redact(visible(commit.message)).partition("\n")
    approvers = [one_line(each.partition("<")[0], 100) for each in commit.trailers("Reviewed-by")]
    return Version(
        number=number,
        commit=commit.sha,
        at=timestamp(datetime.fromtimestamp(min(commit.at, 2**37), UTC)),
        author=agent_of(commit),
        approved_by=approvers[-1] if approvers else None,
        title=one_line(title),
        why=shorten(re.sub(_TRAILERS, "", body).strip(), _LONGEST_REASON),
        path=visible(found.path),
        changes=tuple(changes),
    )


def _changes(before: list[Record], after: list[Record]) -> list[str]:
    if not (before and after):
        return []
    old, new = before[0], after[0]
    changes = [new.status] if old.status != new.status else []
    if words_version(old) != words_version(new):
        changes.append("solution")
    elif old.solution != new.solution:
        changes.append("punctuation or layout")
    changes += [name for name in (*_SECTIONS, *_FIELDS) if getattr(old, name) != getattr(new, name)]
    return changes or (["other text"] if old.body != new.body else [])


def _records(content: bytes, like: Record) -> list[Record]:
    """The page and its topics. Empty for a version that cannot be read."""
    with suppress(LessonsError):
        return parse_with_topics(content, like.page_id, like.path, like.kind)
    return []


def _uid(content: bytes) -> str:
    with suppress(LessonsError):
        return parse(content, "").uid
    return ""


def _remarks(
    corpus: LocalCorpus, record: Record, past: Trail, versions: _Versions
) -> Iterator[Remark]:
    judged = corpus.feedback_in_force(flags.with_its_topics(corpus, record))
    in_force = {each.event: each for said in judged for each in said}
    dismissals, spoke_later = dismissals_of(corpus.root, record), set()
    for said in past.feedback:
        speaker, dismissal = (name_key(said.agent), said.subject), dismissals.get(said.id)
        states = {
            "counts": said.id in in_force,
            "dismissed": dismissal,
            "for that failure": said.outcome == UNRELATED,
            "by the author": is_author(said.agent, record),
            "replaced": speaker in spoke_later,
            "other project": said.outcome != CONFIRMED and not record.is_for(said.project),
        }
        if said.outcome != UNRELATED:
            spoke_later.add(speaker)
        # The last version before it with that solution. Clocks differ, so otherwise the first.
        fitting = [each for each, solutions in versions.items() if said.version in solutions]
        before = [each for each in fitting if each.at[:19] < said.at[:19]]  # Git has only seconds
        yield Remark(
            event=said.id,
            agent=said.agent,
            at=said.at,
            outcome=one_line(said.outcome, 20),
            note=said.note,
            failure=failure_behind(corpus.journal, said),
            project=said.project,
            anchor=_anchor(record, said.subject),
            version=next((each.number for each in before or reversed(fitting)), None),
            state=next((state for state, holds in states.items() if holds), "outdated"),
            earlier_version=said.id in in_force and not in_force[said.id].is_current,
            reply=dismissal.reply if dismissal else None,
            dismissed_by=dismissal.by if dismissal else None,
            dismissed_at=dismissal.at if dismissal else None,
        )


def _called_unrelated(corpus: LocalCorpus, record: Record, past: Trail) -> Iterator[Remark]:
    """Earlier releases kept only the wording of such a flag."""
    told = {each.origin for each in past.feedback if each.outcome == UNRELATED}
    for said in corpus.journal.events(WordingEvent, page=record.subject):
        if not said.fits and said.origin not in told:
            about = (one_line(said.query), said.project, _anchor(record, said.subject), None)
            yield Remark(said.id, said.agent, said.at, UNRELATED, "", *about, "for that failure")


def _anchor(record: Record, subject: str) -> str | None:
    return subject.removeprefix(record.page_subject).removeprefix("#") or None
