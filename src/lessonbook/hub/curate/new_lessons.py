"""One lesson for each mistake that recurs, made only of what the journal says."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from lessonbook.actions.search import record_of
from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures import repeats_error
from lessonbook.hub.curate.candidate import Candidate, event_list, inert, proposal_id
from lessonbook.hub.curate.recurrence import Mistake, known_mistakes, symptom
from lessonbook.journal.events import MistakeEvent
from lessonbook.records.compose import NewLesson
from lessonbook.records.layout import new_lesson_id, path_of, slug
from lessonbook.records.markdown import fenced
from lessonbook.records.model import CURATED_TAG
from lessonbook.review.outbox import Change
from lessonbook.search.results import Filters
from lessonbook.shell.parse import parse_commands
from lessonbook.shell.triggers import job_of, trigger_for
from lessonbook.text import one_line, shorten

_COVERING = Filters(kinds=("lesson",), lanes=("reviewed", "pending"), published_only=True)
_VALUE = re.compile(r"[/\\=]|\w\.\w+\W*$|^\W*\d[\d.:,]*\W*$|^\W*['\"`‘“]\S*['\"`’”]\W*$|^0x")
_PROSE = re.compile(r"[^\W\d_](?:[^\W_]|[ ,.;'\"()/=+?!-]|:(?!/)|(?<=\w)_(?=\w))*")
_MIN_PHRASE_WORDS = 2
_MAX_ALTERNATIVES = 3
_UNKNOWN_CAUSE = "Unknown: only the failure and what worked after it were seen."


def new_lessons(corpus: LocalCorpus) -> Iterator[Candidate]:
    """Those that met the most agents come first."""
    mistakes = known_mistakes(corpus)
    failures_by_trigger = Counter(t for each in mistakes for t in set(_triggers(each)))
    recurring = [each for each in mistakes if each.recurs]
    for mistake in sorted(recurring, key=lambda each: -len(each.times_by_agent)):
        if _is_covered(corpus, mistake):
            continue
        # A command that fails in several ways is not told apart by its trigger.
        triggers = [t for t in _commonest(_triggers(mistake)) if failures_by_trigger[t] == 1]
        lesson, times = _lesson(mistake, triggers[:1]), mistake.times_by_agent
        yield Candidate(
            "lesson",
            tuple(proposal_id("lesson", wording) for wording in mistake.wordings),
            f"Add lesson: {lesson.title}",
            f"This failed {times.total()} time(s) for {len(times)} agent(s), and no lesson "
            "covers it. Check the cause and the solution: nobody has reviewed them.\n\n"
            + event_list([*mistake.reports, *mistake.sightings.values()]),
            partial(_as_change, lesson),
        )


def _is_covered(corpus: LocalCorpus, mistake: Mistake) -> bool:
    filters = replace(_COVERING, project=next(iter(mistake.projects), ""))
    for output in _commonest(e.error.strip() or symptom(e) for e in mistake.reports):
        result = corpus.searcher.search(output, limit=1, filters=filters)
        record = record_of(corpus, result.hits[0]) if result.verdict == "match" else None
        # One of our own quotes a whole output, and one tool's outputs have much in common.
        if record and (CURATED_TAG not in record.tags or repeats_error(record.problem, output)):
            return True
    return False


def _triggers(mistake: Mistake) -> list[str]:
    """Harvested commands count only if they usually fail, wherever they were seen."""
    usually_fails = all(event.usually_fails for event in mistake.reports if event.harvested)
    return [trigger_for(e.command) for e in mistake.reports if usually_fails or not e.harvested]


def _commonest(texts: Iterable[str]) -> list[str]:
    counts = Counter(filter(None, map(str.strip, texts)))
    return [text for text, _ in counts.most_common(_MAX_ALTERNATIVES)]


def _as_change(lesson: NewLesson) -> Change:
    return Change(path_of(new_lesson_id(lesson.domain, lesson.title, lesson.uid)), lesson.render())


def _lesson(mistake: Mistake, triggers: Sequence[str]) -> NewLesson:
    told = [event for event in mistake.reports if not event.harvested]
    example = (told or mistake.reports)[0]
    command, error = example.command.strip(), example.error.strip()
    phrase = _lasting_phrase(mistake.reports)
    programs = [each.program for each in parse_commands(job_of(command) or command)]
    program = next((slug(name, 30) for name in programs[-1:] if "." not in name), "")
    causes = _commonest(event.lesson for event in told)
    advice = _commonest(event.solution or event.lesson for event in told)
    # Another session's operands differ, so fixes are told apart by the jobs that they do.
    fixes = {
        job_of(event.solution): event.solution.strip()
        for event in reversed(mistake.reports)
        if event.harvested
    }
    worked = [fenced(fix, "sh") for fix in reversed(fixes.values())][:_MAX_ALTERNATIVES]
    remedy = one_line((causes or advice or [example.solution.replace("\n", "; ")])[0], 240)
    return NewLesson(
        title=inert(f"{program or 'Command'} fails with {phrase}"),
        domain=program,
        tags=[*filter(None, [program]), CURATED_TAG],
        problem=fenced(shorten("\n".join(filter(None, [command and f"$ {command}", error])), 2500)),
        cause="\n\n".join(map(_as_text, causes)) or _UNKNOWN_CAUSE,
        solution="\n\n".join([*map(_as_text, advice), *worked]),
        verification="The command that failed, or its corrected form, now succeeds.",
        errors=[phrase] if error and not re.fullmatch("<[^<>]*>", phrase) else [],
        projects=mistake.projects,
        triggers=triggers,
        check=f'This has failed with "{phrase}". Does this apply: {remedy}?' if triggers else "",
        author=one_line(example.agent, 100),
        uid=mistake.wordings[0],
        other_fields={"status": "published", "evidence_level": "E1", "source": "curate"},
    )


def _as_text(told: str) -> str:
    """A plain sentence stands as it is. Whatever Markdown might act on goes in a block."""
    is_plain = _PROSE.fullmatch(told) and "www." not in told
    return told if is_plain else fenced(shorten(told, 2500))


def _lasting_phrase(reports: Sequence[MistakeEvent]) -> str:
    """The longest stretch of the error line that holds no value and recurs word for word."""
    line = one_line(symptom(reports[0]), 300)
    typed = " ".join(event.command for event in reports[:1])
    operands = set(re.findall(r"(?<![\w-])\w[\w-]*", typed)) - set(job_of(typed).split())
    seen = [{word.strip(".,:;") for word in symptom(event).split()} for event in reports]
    stretches: list[list[str]] = [[]]
    for word in line.split():
        bare = word.strip(".,:;")
        lasts = all(bare in words for words in seen) and bare not in operands
        if lasts and not _VALUE.search(word):
            stretches[-1].append(word)
        else:
            stretches.append([])
    longest = max(stretches, key=lambda words: len(" ".join(words)))
    return " ".join(longest).strip(" .,:;") if len(longest) >= _MIN_PHRASE_WORDS else line
