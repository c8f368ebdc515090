from collections.abc import Iterator

from lessonbook.actions.gaps import Gaps, gaps
from lessonbook.cli.output import Line, Reply, Styled, count
from lessonbook.cli.session import Session
from lessonbook.journal.claims import describe_claims


def command(session: Session) -> Reply:
    """List what the fleet does not know: repeated misses, divergences and weak claims."""
    found = gaps(session.corpus)
    return Reply(found, list(_gap_lines(found)) or ["No gaps are known."])


def _gap_lines(found: Gaps) -> Iterator[Line]:
    if found.misses:
        yield Styled("Failures that keep finding no lesson (unreviewed):", "strong")
    for miss in found.misses:
        yield f"  {miss.count} times, {count(len(miss.agents), 'agent')}: {miss.error}"
    for heading, groups in {
        "Open divergences": found.divergences,
        "Weak claims": found.weak_claims,
    }.items():
        if groups:
            yield Styled(f"{heading} (unreviewed):", "strong")
            yield from (f"  {group.key}: {describe_claims(group)}" for group in groups)
