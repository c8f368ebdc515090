"""Claims: setting, comparing, inheriting and resolving them."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.actions.memory import memories
from lessonbook.actions.recorded import Recorded, recorded
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal import claims
from lessonbook.journal.claims import Claim, Claims, Comparison, agree, claim_key
from lessonbook.journal.events import ClaimEvent
from lessonbook.records.model import Record
from lessonbook.search.results import Filters
from lessonbook.text import composed, one_line, visible

DEFAULT_CERTAINTY = 0.8


def published_decisions(corpus: LocalCorpus) -> list[Record]:
    wanted = Filters(kinds=("decision",), lanes=("reviewed",), published_only=True)
    return [entry.record for entry in corpus.searcher.records(wanted)]


def fleet_claims(corpus: LocalCorpus) -> Claims:
    return Claims(corpus.journal, published_decisions(corpus))


def admitted_pair(corpus: LocalCorpus, key: str, value: str, *, redact: bool) -> tuple[str, str]:
    """The gate sees the key as it was typed, since its letter case tells its words apart."""
    key = corpus.gate.admit(key, "the key", redact=redact)
    value = corpus.gate.admit_named(key, value, "this claim", redact=redact)
    key, value = claim_key(visible(key)), visible(value).strip()
    if not key or not value:
        raise LessonsError("A claim needs a key and a value, such as: api.timeout 30")
    return key, value


def set_claim(
    corpus: LocalCorpus,
    agent: str,
    key: str,
    value: str,
    certainty: float = DEFAULT_CERTAINTY,
    gloss: str = "",
    *,
    redact: bool = False,
) -> Recorded:
    if not 0 <= certainty <= 1:
        raise LessonsError("The certainty must be between 0 and 1. Nothing was recorded.")
    key, value = admitted_pair(corpus, key, value, redact=redact)
    fleet = fleet_claims(corpus)
    decision = fleet.decision(key)
    under = decision.solution if decision else ""
    told = ClaimEvent(subject=key, value=value, certainty=certainty, gloss=gloss, under=under)
    event = corpus.journal.record(agent, told, redact=redact)
    contradictions = [
        f"This contradicts {other.source or other.agent}, which holds {one_line(other.value)}. "
        "Both stand until a person decides with `lessons claim resolve`."
        for other in fleet.standing(key)
        if (other.reviewed or other.agent != agent) and not agree(other.value, value)
    ]
    return recorded(corpus, event.subject, event, *contradictions[:5])


def compare_agents(
    corpus: LocalCorpus, first: str, second: str, tolerance: float = claims.TOLERANCE
) -> Comparison:
    if not 0 <= tolerance <= 1:
        raise LessonsError("The tolerance is a share between 0 and 1, such as 0.1 for 10%.")
    fleet = fleet_claims(corpus)
    first, second = composed(first), composed(second)
    unknown = [name for name in (first, second) if name not in fleet.agents()]
    return replace(
        claims.compare(fleet.held_by(first), fleet.held_by(second), tolerance),
        warnings=tuple(
            f"{one_line(name)} has made no claim that is known here." for name in unknown
        ),
    )


def seed(corpus: LocalCorpus, new: str, sources: Sequence[str]) -> list[Claim]:
    """Start an agent from others' undisputed claims and decisions; returns all it holds."""
    fleet = fleet_claims(corpus)
    new, sources = composed(new), [composed(name) for name in sources]
    decided = [m for m in memories(corpus, kind="decision") if m.agent != new]
    known = fleet.agents() | {memory.agent for memory in decided}
    if unknown := [name for name in sources if name not in known]:
        raise LessonsError(
            f"{unknown[0]} has no claim or decision here. Check the name, or run `lessons sync`."
        )
    donors = sources or sorted(known - {new})
    offered = [claim for donor in donors for claim in fleet.held_by(donor).values()]
    offered += [Claim(m.id, m.text, 0, m.agent) for m in decided if m.agent in donors]
    closed = {*fleet.held_by(new), *(group.key for group in fleet.divergences())}
    best = {c.key: c for c in sorted(offered, key=lambda c: c.certainty) if c.key not in closed}
    for claim in best.values():
        event = ClaimEvent(subject=claim.key, value=claim.value, gloss=claim.gloss)
        event.certainty, event.inherited_from = claims.INHERITED_CERTAINTY, claim.agent
        corpus.journal.record(new, event, redact=True)
    return list(fleet_claims(corpus).held_by(new).values())
