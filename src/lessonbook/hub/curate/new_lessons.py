"""One lesson for each mistake that recurs, made only of what the journal says."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from operator import ne

from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures.identity import differ_in_a_value, signature_of, wording
from lessonbook.failures.reading import read_failure
from lessonbook.hub.curate.candidate import CandidateProposal, event_list, inert
from lessonbook.journal import queries
from lessonbook.journal.events import FailureEvent, MistakeEvent
from lessonbook.journal.incidents import wording_of
from lessonbook.journal.memories import mistake_record
from lessonbook.records.layout import slug
from lessonbook.records.markdown import fenced
from lessonbook.records.model import CURATED_TAG
from lessonbook.records.writer import NewLesson
from lessonbook.search.analysis import terms
from lessonbook.search.results import Filters
from lessonbook.shell.parse import parse_commands
from lessonbook.shell.triggers import job_of, trigger_for
from lessonbook.text import one_line, shorten

_SHARED_TERMS = 0.7
_MOST_COMPARED = 1000  # of the earlier error lines of one program
_AGENTS, _TIMES = 2, 3  # either makes a mistake one that recurs
_COVERING = Filters(kinds=("lesson",), lanes=("reviewed", "pending"), published_only=True)
_VALUE = re.compile(r"[/\\=]|\w\.\w+\W*$|^\W*\d[\d.:,]*\W*$|^\W*['\"`‘“]\S*['\"`’”]\W*$|^0x")
_PROSE = re.compile(r"[^\W\d_](?:[^\W_]|[ ,.;'\"()/=+?!-]|:(?!/)|(?<=\w)_(?=\w))*")
_MAX_ALTERNATIVES = 3
_UNKNOWN_CAUSE = "Unknown: only the failure and what worked after it were seen."
_read_failure = lru_cache(4096)(read_failure)


@dataclass
class Mistake:
    """All that the journal holds about one failure."""

    signatures: list[str]  # the first seen first
    reports: list[MistakeEvent] = field(default_factory=list)  # oldest first; each says what helped
    # What hooks saw, by agent and conversation: retries in one conversation are one incident.
    sightings: dict[tuple[str, str], FailureEvent] = field(default_factory=dict)

    @property
    def triggers(self) -> list[str]:
        return [trigger_for(event.command) for event in self.reports]

    @property
    def times_by_agent(self) -> Counter[str]:
        """Each agent's incidents. Hooks and the agent may both tell of the same ones."""
        recorded = Counter(event.agent.casefold() for event in self.reports)
        return recorded | Counter(agent for agent, _ in self.sightings)


def new_lessons(corpus: LocalCorpus) -> Iterator[CandidateProposal]:
    """A proposal for each recurring mistake without a lesson; the most widespread come first."""
    mistakes = _known_mistakes(corpus)
    failures_by_trigger = Counter(t for each in mistakes for t in set(each.triggers))
    for mistake in sorted(mistakes, key=lambda each: -len(each.times_by_agent)):
        times = mistake.times_by_agent
        recurs = len(times) >= _AGENTS or times.total() >= _TIMES
        if not (mistake.reports and recurs) or _is_covered(corpus, mistake):
            continue
        # A command that fails in several ways is not told apart by its trigger.
        triggers = [t for t in _commonest(mistake.triggers) if failures_by_trigger[t] == 1]
        lesson, keys = _lesson(mistake, triggers[:1]), [(each,) for each in mistake.signatures]
        why = (
            f"This failed {times.total()} time(s) for {len(times)} agent(s), and no lesson "
            "covers it. Check the cause and the solution: nobody has reviewed them.\n\n"
            + event_list([*mistake.reports, *mistake.sightings.values()])
        )
        yield CandidateProposal("lesson", keys, f"Add lesson: {lesson.title}", why, lesson, {})


def _symptom(event: MistakeEvent) -> str:
    """The line that tells this failure from others."""
    return _read_failure(event.error).line or event.command.strip()


def _known_mistakes(corpus: LocalCorpus) -> list[Mistake]:
    """The journal's mistakes in groups. Those only grow, so each keeps the keys that it had."""
    reports = list(filter(_symptom, queries.mistakes(corpus.journal)))
    signatures = [signature_of(_symptom(event)) for event in reports]
    by_program: dict[str, dict[str, str]] = defaultdict(dict)  # error lines, by signature
    for event, signature in zip(reports, signatures, strict=True):
        by_program[_program(event.command)].setdefault(signature, _symptom(event))
    age = {each: place for place, each in enumerate(dict.fromkeys(signatures))}.__getitem__
    mistakes = {signature: Mistake([signature]) for signature in signatures}
    for one, other in chain.from_iterable(map(alike_lines, by_program.values())):
        if mistakes[one] is not mistakes[other]:
            both = sorted(mistakes[one].signatures + mistakes[other].signatures, key=age)
            mistakes |= dict.fromkeys(both, Mistake(both))
    records = list(map(mistake_record, reports))
    told = zip(reports, signatures, records, corpus.standings(records), strict=True)
    for event, signature, record, standing in told:
        if record.solution and not standing.is_silenced:
            mistakes[signature].reports.append(event)
    for failure in queries.in_batches(corpus.journal, [FailureEvent], "", "~") if reports else ():
        if mistake := mistakes.get(wording_of(failure)):
            seen = FailureEvent(id=failure.id, at=failure.first or failure.at, agent=failure.agent)
            known, where = mistake.sightings, (seen.agent.casefold(), failure.subject or seen.id)
            known[where] = min(seen, known.get(where, seen), key=lambda event: event.at)
    return [each for signature, each in mistakes.items() if signature == each.signatures[0]]


def _program(command: str) -> str:
    commands = parse_commands(job_of(command) or command)
    return commands[-1].program if commands else ""


def _is_covered(corpus: LocalCorpus, mistake: Mistake) -> bool:
    for output in _commonest(e.error.strip() or _symptom(e) for e in mistake.reports):
        result = corpus.searcher.search(output, limit=1, filters=_COVERING)
        record = result.found[0].record if result.verdict == "match" else None
        if record and CURATED_TAG not in record.tags:
            return True
        # A curated lesson quotes a whole output, which may resemble the tool's other errors.
        if record and read_failure(record.problem).repeats(read_failure(output)):
            return True
    return False


def _commonest(texts: Iterable[str]) -> list[str]:
    counts = Counter(filter(None, map(str.strip, texts)))
    return [text for text, _ in counts.most_common(_MAX_ALTERNATIVES)]


def _lesson(mistake: Mistake, triggers: Sequence[str]) -> NewLesson:
    example = mistake.reports[0]
    command, error = example.command.strip(), example.error.strip()
    phrase = _lasting_phrase(mistake.reports)
    name = _program(command)
    program = slug(name, 30) if name and "." not in name else ""  # a script's name is no domain
    causes = _commonest(event.lesson for event in mistake.reports)
    advice = _commonest(event.solution or event.lesson for event in mistake.reports)
    remedy = one_line((causes or advice)[0], 240)
    return NewLesson(
        title=inert(f"{program or 'Command'} fails with {phrase}"),
        domain=program,
        tags=[program, CURATED_TAG] if program else [CURATED_TAG],
        problem=fenced(shorten(f"$ {command}\n{error}".strip() if command else error, 2500)),
        cause="\n\n".join(map(_as_text, causes)) or _UNKNOWN_CAUSE,
        solution="\n\n".join(map(_as_text, advice)),
        verification="The command that failed, or its corrected form, now succeeds.",
        errors=[phrase] if error and not re.fullmatch("<[^<>]*>", phrase) else [],
        triggers=triggers,
        check=f'This has failed with "{phrase}". Does this apply: {remedy}?' if triggers else "",
        author=one_line(example.agent, 100),
        uid=mistake.signatures[0],
        other_fields={"status": "published", "evidence_level": "E1", "source": "curate"},
    )


def _as_text(told: str) -> str:
    """A plain sentence as it is, or else in a block, where Markdown does not act on it."""
    is_plain = _PROSE.fullmatch(told) and "www." not in told
    return told if is_plain else fenced(shorten(told, 2500))


def _lasting_phrase(reports: Sequence[MistakeEvent]) -> str:
    """The longest stretch of the error line that holds no value and recurs word for word."""
    line, typed = one_line(_symptom(reports[0]), 300), reports[0].command
    operands = set(re.findall(r"(?<![\w-])\w[\w-]*", typed)) - set(job_of(typed).split())
    seen = ({word.strip(".,:;") for word in _symptom(event).split()} for event in reports)
    lasting = set.intersection(*seen) - operands
    words = ("" if _VALUE.search(word) else word for word in line.split())
    kept = (word if word and word.strip(".,:;") in lasting else "\n" for word in words)
    longest = max(map(str.strip, " ".join(kept).split("\n")), key=len)
    return longest.strip(" .,:;") if " " in longest else line


def alike_lines(lines: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The keys of the pairs in which one adds a word or two, or has another value."""
    earlier: list[tuple[str, set[str], list[list[str]]]] = []
    for key, line in lines.items():
        own = set(terms(" ".join(word for word in line.split() if "/" not in word)))
        words = list(map(wording, line.split()))
        for other, its_terms, its_words in earlier[-_MOST_COMPARED:]:
            shared = len(own & its_terms)
            fewest, most = sorted((len(own), len(its_terms)))
            if not shared or 2 * shared < most:
                continue
            adds_words = shared == fewest and shared >= _SHARED_TERMS * most
            if adds_words or (
                line.count(" ") == lines[other].count(" ")
                and sum(map(ne, words, its_words)) == 1  # this is quicker than the next test
                and differ_in_a_value(line, lines[other])
            ):
                yield key, other
        earlier.append((key, own, words))
