"""Who was served a record, and for what."""

from collections import defaultdict
from dataclasses import dataclass

from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.events import ServedEvent
from lessonbook.journal.occasions import feedback_on, occasions_of
from lessonbook.journal.servings import served_to
from lessonbook.journal.standing import is_author
from lessonbook.records.model import Record
from lessonbook.text import composed

_FOLDED = (
    "Older servings were folded into counts, so the failures that they were for are not known."
)


@dataclass(frozen=True)
class Reader:
    agent: str
    times: int  # 0 if only its feedback tells that it had the record
    last: str
    failures: tuple[str, ...]  # the errors and queries that this node has, the latest first


def readers_of(corpus: LocalCorpus, record: Record) -> tuple[Reader, ...]:
    """Of a record or one of its topics, the latest first."""
    journal = corpus.journal
    known = {each.agent: (each.times, each.last) for each in served_to(journal, record.subject)}
    for said in feedback_on(journal, record.subject):
        if not is_author(said.agent, record):
            known.setdefault(composed(said.agent), (0, said.at))
    failures: dict[str, dict[str, None]] = defaultdict(dict)
    for occasion in occasions_of(journal, record.subject) if known else ():
        if occasion.text:
            failures[occasion.agent][occasion.text] = None
    readers = (Reader(agent, *served, tuple(failures[agent])) for agent, served in known.items())
    return tuple(sorted(readers, key=lambda each: each.last, reverse=True))


def unknown_readers(corpus: LocalCorpus, record: Record) -> tuple[str, ...]:
    """Why the list may not be whole."""
    if not corpus.is_shared:
        return ()
    is_folded = any(corpus.journal.summary.events(ServedEvent, starting=record.subject))
    folded = [_FOLDED] * is_folded
    if corpus.settings.share == "all":
        return (
            "Other nodes' servings are as of the last sync, from those that share them.",
            *folded,
        )
    return (
        "Other nodes keep their servings and failures to themselves, as lessons.toml does not say "
        '`share = "all"`. More agents may have been served it.',
        *folded,
    )
