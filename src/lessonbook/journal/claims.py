"""What each agent holds to be true. A contradiction is shown, and overwrites nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from lessonbook.errors import LessonsError
from lessonbook.journal.events import ClaimEvent
from lessonbook.journal.store import Journal
from lessonbook.records.model import Record
from lessonbook.text import composed, name_key, one_line

TOLERANCE = 0.1
_RESOLVED_CERTAINTY = 0.95
# Without a unit of measure, a number may be a version, a port or an id, where near is not equal.
_UNIT = (
    r"%|[nμum]?s|h|d|(?:(?:milli)?sec(?:ond)?|min(?:ute)?|hour|day|week|byte|token)s?"
    r"|[kmgt]?(?:i?b|bps|hz)|[kcm]?[mg]|[rqt]p[sm]|\w*/(?:s|sec|min|h|day)"
)
_QUANTITY = re.compile(rf"([+-]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[+-]?\d{{1,2}})?) ?({_UNIT})")
_Origin = Literal["observed", "inherited", "resolved"]


@dataclass(frozen=True)
class Claim:
    key: str
    value: str
    certainty: float
    agent: str
    origin: _Origin = "observed"
    gloss: str = ""
    source: str = ""  # the agent it was inherited from, or the decision that resolved it
    reviewed: bool = False


@dataclass(frozen=True)
class KeyedClaims:
    key: str
    claims: tuple[Claim, ...]


@dataclass(frozen=True)
class Comparison:
    agreements: tuple[KeyedClaims, ...]
    divergences: tuple[KeyedClaims, ...]
    gaps: tuple[KeyedClaims, ...]  # only one of the two has a claim
    warnings: tuple[str, ...] = ()


def claim_key(text: str) -> str:
    return " ".join(name_key(text).split())


def agree(a: str, b: str, tolerance: float = TOLERANCE) -> bool:
    """Equal but for case and spacing, or measurements in one unit within the tolerance."""
    first, second = _QUANTITY.fullmatch(claim_key(a)), _QUANTITY.fullmatch(claim_key(b))
    if first and second and first[2] == second[2]:
        x, y = float(first[1]), float(second[1])
        return x == y or abs(x - y) <= tolerance * max(abs(x), abs(y)) * (1 + 1e-9)
    return claim_key(a).removesuffix(".0") == claim_key(b).removesuffix(".0")


class Claims:
    """The fleet's claims, under the decisions that people have published."""

    def __init__(
        self, journal: Journal, decisions: Iterable[Record], keys: Iterable[str] | None = None
    ) -> None:
        ordered = sorted(decisions, key=lambda decision: decision.updated)
        self.decisions = {claim_key(each.problem): each for each in ordered if each.problem}
        self._latest: dict[str, dict[str, Claim]] = defaultdict(dict)
        self._made_under: dict[tuple[str, str], str] = {}
        subjects: Iterable[str | None] = [None] if keys is None else keys
        for event in (e for each in subjects for e in journal.events(ClaimEvent, subject=each)):
            key, donor = claim_key(event.subject), event.inherited_from
            held, certainty = self._latest[key].get(event.agent), min(1, event.certainty)
            if key and not (donor and held and held.origin == "observed"):
                origin: _Origin = "inherited" if donor else "observed"
                claim = Claim(key, event.value, certainty, event.agent, origin, event.gloss, donor)
                self._latest[key][event.agent] = claim
                self._made_under[key, event.agent] = event.under

    def agents(self) -> set[str]:
        return {agent for claims in self._latest.values() for agent in claims}

    def held_by(self, agent: str) -> dict[str, Claim]:
        own = {key: claims[agent] for key, claims in self._latest.items() if agent in claims}
        resolved = {key: self._resolved(key, agent) for key in self.decisions}
        return dict(sorted((own | resolved).items()))

    def standing(self, key: str) -> list[Claim]:
        """What was observed of a key. A decision settles all that was claimed before it."""
        observed = [c for c in self._latest.get(key, {}).values() if c.origin == "observed"]
        if not (decision := self.decisions.get(key)):
            return observed
        since = [c for c in observed if self._made_under[key, c.agent] == decision.solution]
        return [self._resolved(key, decision.author), *since]

    def divergences(self) -> list[KeyedClaims]:
        groups = (KeyedClaims(key, tuple(self.standing(key))) for key in sorted(self._latest))
        return [group for group in groups if _disputed(group.claims, TOLERANCE)]

    def weak(self, below: float) -> list[KeyedClaims]:
        groups = (KeyedClaims(key, tuple(self.standing(key))) for key in sorted(self._latest))
        return [g for g in groups if g.claims and max(c.certainty for c in g.claims) < below]

    def compare(self, first: str, second: str, tolerance: float) -> Comparison:
        if not 0 <= tolerance <= 1:
            raise LessonsError("The tolerance is a share between 0 and 1, such as 0.1 for 10%.")
        first, second = composed(first), composed(second)
        both = self.held_by(first), self.held_by(second)
        keys = sorted({*both[0], *both[1]})
        groups = [KeyedClaims(key, tuple(h[key] for h in both if key in h)) for key in keys]
        shared = [group for group in groups if len(group.claims) == 2]
        unknown = [one_line(name) for name in (first, second) if name not in self.agents()]
        return Comparison(
            tuple(group for group in shared if not _disputed(group.claims, tolerance)),
            tuple(group for group in shared if _disputed(group.claims, tolerance)),
            tuple(group for group in groups if len(group.claims) == 1),
            tuple(f"{name} has made no claim that is known here." for name in unknown),
        )

    def _resolved(self, key: str, agent: str) -> Claim:
        decision = self.decisions[key]
        value, gloss = decision.solution, " ".join(decision.body.split())
        return Claim(key, value, _RESOLVED_CERTAINTY, agent, "resolved", gloss, decision.id, True)


def _disputed(claims: Sequence[Claim], tolerance: float) -> bool:
    values = {claim.value for claim in claims}
    return not all(agree(a, b, tolerance) for a, b in combinations(values, 2))


def describe_claims(group: KeyedClaims) -> str:
    return "; ".join(
        f"{claim.source if claim.reviewed else claim.agent} holds {one_line(claim.value)} "
        f"({claim.certainty:g})"
        for claim in group.claims
    )
