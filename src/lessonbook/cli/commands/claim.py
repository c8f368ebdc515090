"""Hold, compare and resolve claims."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from lessonbook.actions.claim import (
    DEFAULT_CERTAINTY,
    fleet_claims,
    seed,
)
from lessonbook.cli.commands.confirm import recorded_reply
from lessonbook.cli.commands.propose import proposed_reply
from lessonbook.cli.options import Direct, Redact, Why, text_option
from lessonbook.cli.output import Line, Reply, Styled, table
from lessonbook.cli.session import Session
from lessonbook.journal.claims import TOLERANCE, Claim, describe_claims
from lessonbook.text import one_line

Key = Annotated[str, typer.Argument(help="What it is about, such as api.timeout.")]
Value = Annotated[str, typer.Argument(help="A number or a text.")]
Agent = Annotated[str, typer.Argument(help="An agent's name.")]


def claim_set(
    session: Session,
    key: Key,
    value: Value,
    certainty: Annotated[float, typer.Option(help="From 0 to 1.")] = DEFAULT_CERTAINTY,
    gloss: Annotated[str, text_option("How you know.")] = "",
    redact: Redact = False,
) -> Reply:
    """Record what you hold to be true. It overwrites no other agent's claim."""
    return recorded_reply(
        session.api.claim_set(key, value, certainty=certainty, gloss=gloss, redact=redact)
    )


def claim_list(session: Session) -> Reply:
    """List the claims that an agent holds."""
    held = fleet_claims(session.corpus).held_by(session.agent)
    return _claims_reply(session.agent, list(held.values()))


def _claims_reply(agent: str, claims: Sequence[Claim]) -> Reply:
    def origin(claim: Claim) -> str:
        inherited = f"inherited from {claim.source}, " if claim.origin == "inherited" else ""
        return "resolved by a person" if claim.reviewed else f"{inherited}unreviewed"

    rows = [
        (c.key, one_line(c.value, 80), f"{c.certainty:g}", origin(c), one_line(c.gloss))
        for c in claims
    ]
    return Reply(
        {"agent": agent, "claims": claims}, list(table(rows)) or [f"{agent} holds no claims."]
    )


def claim_compare(
    session: Session,
    first: Agent,
    second: Agent,
    tolerance: Annotated[float, typer.Option(help="Numbers this close agree.")] = TOLERANCE,
) -> Reply:
    """List two agents' agreements, divergences and gaps."""
    comparison = session.api.claim_compare(first, second, tolerance=tolerance)

    def lines() -> Iterator[Line]:
        for name in ("agreements", "divergences", "gaps"):
            groups = getattr(comparison, name)
            yield Styled(f"{name.capitalize()}: {len(groups)}", "strong")
            yield from (f"  {group.key}: {describe_claims(group)}" for group in groups)
        yield Styled("Claims are unreviewed unless a decision holds them.", "faint")

    return Reply(comparison, lines())


def claim_resolve(
    session: Session,
    key: Key,
    value: Value,
    why: Why,
    direct: Direct = False,
    redact: Redact = False,
) -> Reply:
    """Propose a decision. Once it is published, every agent holds this value."""
    return proposed_reply(session.api.claim_resolve(key, value, why, direct=direct, redact=redact))


def claim_seed(
    session: Session,
    new: Agent,
    sources: Annotated[
        list[str] | None, typer.Option("--from", help="Inherit from this agent. Default: all.")
    ] = None,
) -> Reply:
    """Start an agent from others' undisputed claims and decisions."""
    name = session.corpus.agent(new)
    return _claims_reply(name, seed(session.corpus, name, sources or ()))


SUBCOMMANDS = (claim_set, claim_list, claim_compare, claim_resolve, claim_seed)
