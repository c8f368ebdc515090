"""What an agent records on purpose: `memory`, `mistake` and `claim`."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lessonbook.actions.brief import published_decisions
from lessonbook.actions.drafts import published_text
from lessonbook.actions.feedback import Recorded, recorded
from lessonbook.actions.propose import Proposed, required_reason, submit
from lessonbook.actions.recording import one_of, send_soon
from lessonbook.config import SEVERITIES
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.failures.reading import read_failure
from lessonbook.files import write_atomically
from lessonbook.journal.claims import Claim, Claims, agree, claim_key
from lessonbook.journal.events import ClaimEvent, DoneEvent, MemoryEvent, MistakeEvent
from lessonbook.journal.memories import as_record
from lessonbook.journal.queries import subjects
from lessonbook.project import project_in
from lessonbook.records.layout import path_of, slug
from lessonbook.records.model import MEMORY_KINDS
from lessonbook.records.secrets import MASK
from lessonbook.records.writer import render, today
from lessonbook.review.outbox import Change, OutboxItem
from lessonbook.shell.triggers import trigger_for
from lessonbook.text import comma_list, composed, name_key, one_line, visible

DEFAULT_CERTAINTY = 0.8
_INHERITED_CERTAINTY = 0.7
_SHORTEST_ENDING = 6


@dataclass(frozen=True)
class Memory:
    id: str
    kind: str
    agent: str
    at: str
    text: str
    tags: tuple[str, ...]
    to: str
    task: str
    findings: str
    next: str
    open: bool  # a handoff that is not done yet
    reviewed: bool = False
    project: str = ""


def add_memory(corpus: LocalCorpus, agent: str, told: MemoryEvent, redact: bool) -> Recorded:
    told.subject = one_of(told.subject, MEMORY_KINDS, "kind")
    if not told.text.strip():
        raise LessonsError("The memory is empty, so nothing was recorded. Give its text.")
    told.tags, told.to = comma_list(told.tags), told.to.strip()
    told.project = _owning_project(corpus)
    event = corpus.journal.record(agent, told, redact=redact)
    return recorded(corpus, f"{event.subject}:{event.id}", event)


def _owning_project(corpus: LocalCorpus) -> str:
    """A record is kept from other projects, which a stray folder or the corpus must not do."""
    project = corpus.project
    is_one = project.is_repository and project.name != project_in(corpus.root).name
    return project.name if is_one else ""


def finish_handoff(corpus: LocalCorpus, agent: str, name: str) -> Recorded:
    record = as_record(corpus.journal.get(name))
    if not record or record.kind != "handoff":
        raise LessonsError(f"{name} is no handoff. `lessons memory list` shows them.")
    return recorded(corpus, record.id, corpus.journal.record(agent, DoneEvent(subject=record.id)))


def memories(
    corpus: LocalCorpus, *, agent: str | None, kind: str | None, tag: str | None, since: str | None
) -> Iterator[Memory]:
    """The memories that fit, oldest first. With `agent`: what it wrote or was handed."""
    kind = kind and one_of(kind, MEMORY_KINDS, "kind")
    done = subjects(corpus.journal, DoneEvent)
    for e in corpus.journal.events(MemoryEvent, subject=kind, since=since):
        is_of_agent = not agent or name_key(agent) in map(name_key, (e.agent, e.to))
        has_tag = not tag or name_key(tag) in map(name_key, e.tags)
        if e.subject in MEMORY_KINDS and is_of_agent and has_tag:
            id = f"{e.subject}:{e.id}"
            texts = (e.text, tuple(e.tags), e.to, e.task, e.findings, e.next)
            is_open = e.subject == "handoff" and id not in done
            yield Memory(id, e.subject, e.agent, e.at, *texts, is_open, project=e.project)


def record_mistake(corpus: LocalCorpus, agent: str, told: MistakeEvent, redact: bool) -> Recorded:
    # The texts pass the gate first, or the trigger could keep `-pSECRET`.
    texts = [told.command, told.error, told.lesson, told.solution]
    texts = corpus.gate.admit_all(texts, "this mistake", redact=redact)
    told.command, told.error, told.lesson, told.solution = texts
    told.subject = trigger_for(told.command.replace(MASK, ""))
    told.signature = read_failure(told.error or told.command or told.lesson).signature
    if not (told.command + told.error).strip() or not (told.lesson + told.solution).strip():
        raise LessonsError(
            "A mistake needs what failed (its command or error) and what you learned "
            "(a lesson or solution). Nothing was recorded."
        )
    told.severity = told.severity and one_of(told.severity, SEVERITIES, "severity")
    told.tags, told.project = comma_list(told.tags), _owning_project(corpus)
    event = corpus.journal.record(agent, told, redact=redact)
    write_atomically(corpus.state.mistake_stamp, event.id)
    warnings = []
    if told.command and not event.subject:
        warnings.append("Its command is too general to warn before, so only search finds it.")
    return recorded(corpus, f"mistake:{event.id}", event, *warnings)


def mistake_named(corpus: LocalCorpus, name: str) -> MistakeEvent | None:
    """The mistake with this id or ending, unless it was taken back."""
    # A short name is more likely a pull request's number, or the ending of a proposal.
    found = corpus.searcher.find(name, ("journal",)) if len(name) >= _SHORTEST_ENDING else []
    event = corpus.journal.get(found[0].record.id) if len(found) == 1 else None
    return event if isinstance(event, MistakeEvent) else None


def take_back(corpus: LocalCorpus, agent: str, mistake: MistakeEvent, why: str = "") -> Recorded:
    """End a mistake's warnings and hits. Its text stays in the journal until it is purged."""
    done = DoneEvent(subject=f"mistake:{mistake.id}", why=why, project=mistake.project)
    told = recorded(corpus, done.subject, corpus.journal.record(agent, done))
    if corpus.is_shared and not told.shared:
        stays = "This node sends nothing, so other nodes that have the mistake still show it."
        return replace(told, warnings=(*told.warnings, stays))
    send_soon(corpus)
    return told


def fleet_claims(corpus: LocalCorpus) -> Claims:
    return Claims(corpus.journal, published_decisions(corpus))


def set_claim(corpus: LocalCorpus, agent: str, told: ClaimEvent, redact: bool) -> Recorded:
    if not 0 <= told.certainty <= 1:
        raise LessonsError("The certainty must be between 0 and 1. Nothing was recorded.")
    told.subject, told.value = _admitted_pair(corpus, told.subject, told.value, redact)
    fleet = fleet_claims(corpus)
    decision = fleet.decisions.get(told.subject)
    told.under = decision.solution if decision else ""
    event = corpus.journal.record(agent, told, redact=redact)
    contradictions = [
        f"This contradicts {other.source or other.agent}, which holds {one_line(other.value)}. "
        "Both stand until a person decides with `lessons claim resolve`."
        for other in fleet.standing(told.subject)
        if (other.reviewed or other.agent != agent) and not agree(other.value, told.value)
    ]
    return recorded(corpus, event.subject, event, *contradictions[:5])


def seed(corpus: LocalCorpus, new: str, donors: Sequence[str]) -> list[Claim]:
    """All that `new` holds, once it has inherited others' undisputed claims and decisions."""
    fleet = fleet_claims(corpus)
    new, donors = composed(new), [composed(name) for name in donors]
    decided = [m for m in corpus.journal.events(MemoryEvent, subject="decision") if m.agent != new]
    known = fleet.agents() | {memory.agent for memory in decided}
    if unknown := [name for name in donors if name not in known]:
        raise LessonsError(
            f"{unknown[0]} has no claim or decision here. Check the name, or run `lessons sync`."
        )
    donors = donors or sorted(known - {new})
    offered = [claim for donor in donors for claim in fleet.held_by(donor).values()]
    offered += [Claim(f"decision:{m.id}", m.text, 0, m.agent) for m in decided if m.agent in donors]
    closed = {*fleet.held_by(new), *(group.key for group in fleet.divergences())}
    best = {c.key: c for c in sorted(offered, key=lambda c: c.certainty) if c.key not in closed}
    for claim in best.values():
        event = ClaimEvent(subject=claim.key, value=claim.value, gloss=claim.gloss)
        event.certainty, event.inherited_from = _INHERITED_CERTAINTY, claim.agent
        corpus.journal.record(new, event, redact=True)
    return list(fleet_claims(corpus).held_by(new).values())


def resolve_claim(
    corpus: LocalCorpus, agent: str, key: str, value: str, why: str, direct: bool, redact: bool
) -> Proposed:
    key, value = _admitted_pair(corpus, key, value, redact)
    why = required_reason(corpus.gate.admit(why, "the reason", redact=redact))
    earlier = fleet_claims(corpus).decisions.get(key)
    title = one_line(f"{key} is {value}")
    fields = {"title": title, "key": key, "value": value, "author": agent, "created": today()}
    base = published_text(corpus, earlier) if earlier else None
    # Each key has one file, so that two decisions on it meet in review.
    id = f"decision:{slug(key) or 'key'}-{hashlib.sha256(key.encode()).hexdigest()[:6]}"
    changes = (Change(path_of(earlier.id if earlier else id), render(fields, why), base),)
    title = f"Decide that {title}"
    item = OutboxItem("", "change", title, why, agent, changes=changes, direct=direct)
    return submit(corpus, item)


def _admitted_pair(corpus: LocalCorpus, key: str, value: str, redact: bool) -> tuple[str, str]:
    """The key and value to store. The gate sees the key as typed, as capitals part its words."""
    key = corpus.gate.admit(key, "the key", redact=redact)
    value = corpus.gate.admit_named(key, value, "this claim", redact=redact)
    key, value = claim_key(visible(key)), visible(value).strip()
    if not key or not value:
        raise LessonsError("A claim needs a key and a value, such as: api.timeout 30")
    return key, value
