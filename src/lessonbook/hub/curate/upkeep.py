"""Changes that published lessons have earned: the archive, a merge, wordings or more evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain

from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures.identity import comparable, holds, lasting_phrase
from lessonbook.failures.lines import reads_as_error
from lessonbook.failures.reading import read_failure
from lessonbook.hub.curate.candidate import CandidateProposal, Key, Kind, event_list, inert
from lessonbook.journal import events
from lessonbook.journal.comparison import control, with_pages
from lessonbook.journal.events import Event, FeedbackEvent, ServedEvent, VerifyEvent, WordingEvent
from lessonbook.journal.queries import has_any_before, subjects
from lessonbook.journal.standing import solution_version
from lessonbook.records.lint import stays_at_e0
from lessonbook.records.markdown import fenced
from lessonbook.records.model import Record
from lessonbook.search.analysis import terms
from lessonbook.search.duplicates import likely_duplicates, same_remedy
from lessonbook.search.results import Filters
from lessonbook.text import paragraphs

_PUBLISHED = Filters(kinds=("lesson",), lanes=("reviewed",), published_only=True)
_AGENTS = 2  # that it takes to archive a lesson, or to add a wording
_COMPARED = 50  # lessons of each sort of suspect: comparing all would take minutes
_MOST_ADDED = 3
_MOST_LISTED = 12
_SYMPTOM_WORDS = range(4, 31)
_KNOWN_SHARE = 0.7  # a description with this share of known terms adds nothing


class _Judged:
    """A lesson, its feedback in force, and each agent's last verification of its solution."""

    def __init__(self, lesson: Record, feedback: list[FeedbackEvent], runs: list[VerifyEvent]):
        self.lesson, self.version = lesson, solution_version(lesson)
        self.confirmed = [event for event in feedback if event.outcome == events.CONFIRMED]
        # One wrong topic is no reason to archive its page, but the page earns no evidence either.
        self.doubts = [event for event in feedback if event.outcome in ("wrong", "stale")]
        self.flagged = [event for event in self.doubts if event.subject == lesson.subject]
        own = (event for event in feedback if event.subject == lesson.subject)
        self.duplicate = [event for event in own if event.outcome == "duplicate"]
        last = {(e.agent.casefold(), e.ci): e for e in runs if e.version == self.version}
        self.passed = [event for event in last.values() if event.passed]
        self.failed = [event for event in last.values() if not event.passed]


def upkeep(corpus: LocalCorpus) -> Iterator[CandidateProposal]:
    lessons = [entry.record for entry in corpus.searcher.records(_PUBLISHED)]
    feedback, runs = _feedback(corpus), defaultdict(list)
    for run in corpus.journal.events(VerifyEvent):
        runs[run.subject].append(run)
    judged = {r.id: _Judged(r, feedback[r.id], runs[r.subject]) for r in lessons}
    yield from _archivals(corpus, judged.values())
    yield from _merges(corpus, judged)
    yield from _wordings(corpus, lessons)
    yield from chain.from_iterable(map(_raises, judged.values()))


def _feedback(corpus: LocalCorpus) -> dict[str, list[FeedbackEvent]]:
    """What is in force on each page and its topics, by the page's id."""
    by_id, found = {e.id: e for e in corpus.journal.events(FeedbackEvent)}, defaultdict(list)
    judged = corpus.searcher.of_subjects([*{e.subject for e in by_id.values()}], ["reviewed"])
    records = [entry.record for entry in judged]
    for record, in_force in zip(records, corpus.feedback_in_force(records), strict=True):
        for said in (each for each in in_force if each.event in by_id):
            by_id[said.event].node = said.node  # an older event does not name its node
            found[record.page_id].append(by_id[said.event])
    return found


def _edit(
    kind: Kind, keys: Sequence[Key], verb: str, why: str, lesson: Record, **fields: object
) -> CandidateProposal:
    """A proposal to set `fields` in the lesson. Its subject is put in front of each key."""
    title, own_keys = f"{verb}: {inert(lesson.title)}", [(lesson.subject, *key) for key in keys]
    return CandidateProposal(kind, own_keys, title, why, lesson, fields, frozenset({lesson.id}))


def _raises(said: _Judged) -> Iterator[CandidateProposal]:
    """The higher evidence levels that the lesson has earned, the highest first."""
    lesson, runs = said.lesson, [*said.passed, *said.failed]
    newest_run = max(runs, key=lambda event: event.at, default=None)
    if said.doubts or newest_run in said.failed or stays_at_e0(lesson):
        return
    in_ci = [event for event in said.passed if event.ci]
    for level, why, backing in (
        ("E4", "Another agent has confirmed it.", said.confirmed),
        ("E3", "Its verification has passed in CI.", in_ci),
        ("E2", "Its verification has passed.", [] if in_ci else said.passed),
    ):
        if backing and level > lesson.evidence_level:
            keys = [(said.version, level)]
            why += f" That was with the solution as it stands.\n\n{event_list(backing)}"
            yield _edit("evidence", keys, f"Raise to {level}", why, lesson, evidence_level=level)


def _archivals(corpus: LocalCorpus, judged: Iterable[_Judged]) -> Iterator[CandidateProposal]:
    days = corpus.settings.decay_days
    lately, long_ago = events.days_ago(days), events.days_ago(2 * days)
    working, why_gone = control(corpus.journal, long_ago)
    used = _used_since(corpus, long_ago, why_gone.keys())
    for said in judged:
        lesson, backing = said.lesson, [*said.confirmed, *said.passed]
        # A verification fails where the fix was not applied, so that alone archives nothing.
        # Nor do flags from before an edit, which may have mended the lesson.
        since_edit = len({e.node for e in said.flagged if e.version == said.version})
        # Held-out conversations are warned too, so a trigger may be what keeps its failure away.
        gone = "" if lesson.triggers else why_gone.get(lesson.subject, "")
        if gone:
            reason = "Even conversations that were denied it no longer meet its failure."
        elif lesson.subject in working:
            continue
        elif since_edit >= _AGENTS and since_edit > len({e.node for e in said.confirmed}):
            reason = f"Agents on {since_edit} nodes flagged it as wrong or stale."
        elif said.flagged and _older(lesson, lately) and all(e.at < lately for e in backing):
            reason = f"It is flagged, and was not changed, confirmed or verified in {days} days."
        elif used is not None and lesson.subject not in used and _older(lesson, long_ago):
            reason = f"It was not changed, served, confirmed or verified in {2 * days} days."
        else:
            continue
        why = paragraphs(reason, gone, event_list([*said.flagged, *said.failed, *backing]))
        keys = [(said.version,)]
        yield _edit("archive", keys, "Archive", why, lesson, status="archived", reason=reason)


def _older(record: Record, moment: str) -> bool:
    """Whether it was last updated before then. A missing or odd date makes nothing old."""
    return record.updated[:4].isdecimal() and record.updated[:10] < moment[:10]


def _used_since(corpus: LocalCorpus, moment: str, at_start: Iterable[str]) -> set[str] | None:
    """The subjects in use, or None if the fleet keeps its use private or is younger than that."""
    journal = corpus.journal
    if corpus.settings.share != "all" or not has_any_before(journal, ServedEvent, moment):
        return None
    uses = (ServedEvent, FeedbackEvent, VerifyEvent)
    return with_pages(chain(at_start, *(subjects(journal, kind, since=moment) for kind in uses)))


def _merges(corpus: LocalCorpus, judged: dict[str, _Judged]) -> Iterator[CandidateProposal]:
    """For each pair that says the same, a proposal that the better one supersede the other."""

    def twins(lesson: Record) -> list[Record]:
        found = likely_duplicates(corpus.searcher, lesson, ("reviewed",))
        return [entry.record for entry in found if entry.record.id in judged]

    def rank(lesson: Record) -> tuple[object, ...]:
        said = judged[lesson.id]
        doubts = len(said.flagged) + len(said.duplicate)
        return -doubts, lesson.evidence_level, len(said.confirmed), len(lesson.body), lesson.id

    for lesson in _suspects(judged):
        for other in twins(lesson):
            flags = [*judged[lesson.id].duplicate, *judged[other.id].duplicate]
            # One lesson may hold another and more besides, so it takes both ways or a flag.
            if same_remedy(lesson, other) and (flags or lesson in twins(other)):
                dropped, kept = sorted((lesson, other), key=rank)
                yield _merge(kept, dropped, flags)


def _suspects(judged: dict[str, _Judged]) -> list[Record]:
    """The flagged, the newest, those that share a title or an error, and others in turn."""
    lessons = [each.lesson for each in judged.values()]
    names = {r.id: {text.casefold() for text in (r.title, *r.errors)} for r in lessons}
    holders = Counter(name for own in names.values() for name in own)
    flagged = _todays([record for record in lessons if judged[record.id].duplicate])
    newest = sorted(lessons, key=lambda record: record.updated)[-_COMPARED:]
    alike = _todays([r for r in lessons if any(holders[name] > 1 for name in names[r.id])])
    return list({r.id: r for r in chain(flagged, newest, alike, _todays(lessons))}.values())


def _todays(records: Sequence[Record]) -> list[Record]:
    """A part of the records that moves on each day, so that no state has to be kept."""
    start = datetime.now(UTC).toordinal() * _COMPARED % (len(records) or 1)
    return [*records[start:], *records[:start]][:_COMPARED]


def _merge(kept: Record, dropped: Record, flags: Sequence[Event]) -> CandidateProposal:
    fields: dict[str, object] = {"supersedes": [*kept.supersedes, dropped.subject]}
    if not set(dropped.errors) <= set(kept.errors):
        fields["errors"] = list(dict.fromkeys([*kept.errors, *dropped.errors]))
    pair = fenced(f"keep {inert(kept.id, 200)}\nhide {inert(dropped.id, 200)}")
    why = (
        "These two describe the same failure and the same remedy. The first supersedes the second "
        f"and takes over its error texts; copy anything else worth keeping.\n\n{pair}"
    )
    key, both = tuple(sorted((kept.subject, dropped.subject))), frozenset({kept.id, dropped.id})
    title, why = f"Merge a duplicate into: {inert(kept.title)}", paragraphs(why, event_list(flags))
    return CandidateProposal("merge", [key], title, why, kept, fields, both)


def _wordings(corpus: LocalCorpus, lessons: Sequence[Record]) -> Iterator[CandidateProposal]:
    """Proposals to add the queries that a lesson was confirmed for to its errors and symptoms."""
    last_words: dict[str, dict[tuple[str, str], WordingEvent]] = defaultdict(dict)
    for event in corpus.journal.events(WordingEvent):
        last_words[event.subject][event.agent.casefold(), comparable(event.query)] = event
    for lesson in lessons:
        wordings = list(last_words[lesson.subject].values())
        fields, added = {}, list[tuple[str, list[WordingEvent]]]()
        for name, find in (("errors", _errors), ("symptoms", _symptoms)):
            known, new = getattr(lesson, name), [*find(lesson, wordings).items()][:_MOST_ADDED]
            if new and len(known) + len(new) <= _MOST_LISTED:
                fields[name] = [*known, *(text for text, _ in new)]
                added += new
        if fields:
            evidence = event_list([event for _, group in added for event in group])
            why = (
                "Agents confirmed this lesson after searching with these words, which it lacks. "
                f"Check that they are about the same failure.\n\n{evidence}"
            )
            keys = [(text,) for text, _ in added]
            yield _edit("wordings", keys, "Add wordings to", why, lesson, **fields)


def _errors(lesson: Record, wordings: Sequence[WordingEvent]) -> dict[str, list[WordingEvent]]:
    """Error lines that several agents confirmed it for, and none called unrelated."""
    by_key: dict[str, tuple[str, list[WordingEvent]]] = {}
    for event in wordings:
        failure = read_failure(event.query)
        is_new = not any(holds(failure.line, error) for error in lesson.errors)
        if failure.key and is_new and reads_as_error(failure.line):
            _, group = by_key.setdefault(failure.key, (lasting_phrase(failure.line), []))
            group.append(event)
    return {
        phrase: group
        for phrase, group in by_key.values()
        if " " in phrase and all(event.fits for event in group) and _agents(group) >= _AGENTS
    }


def _symptoms(lesson: Record, wordings: Sequence[WordingEvent]) -> dict[str, list[WordingEvent]]:
    """Descriptions in new words, once several agents have given one. They need not agree."""
    known, found = set(terms(" ".join((lesson.title, *lesson.errors, *lesson.symptoms)))), {}
    denied = {comparable(event.query) for event in wordings if not event.fits}
    described = [
        event
        for event in wordings
        if comparable(event.query) not in denied and not reads_as_error(event.query)
        if "\n" not in event.query and len(event.query.split()) in _SYMPTOM_WORDS
    ]
    for event in described if _agents(described) >= _AGENTS else ():
        own = set(terms(event.query))
        if len(own & known) < _KNOWN_SHARE * len(own):
            found[inert(event.query, 300)] = [event]
            known |= own
    return found


def _agents(wordings: Sequence[WordingEvent]) -> int:
    return len({event.agent.casefold() for event in wordings})
