from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.cli.output import Line, Reply, Styled, quoted
from lessonbook.cli.session import Session
from lessonbook.hub.curate import DEFAULT_LIMIT, Curation, curate
from lessonbook.journal.folding import DAYS_OF_DETAIL


def command(
    session: Session,
    limit: Annotated[int, typer.Option(help="The most proposals.")] = DEFAULT_LIMIT,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show them; change nothing.")] = False,
    keep_days: Annotated[int, typer.Option(help="Fold events older than this.")] = DAYS_OF_DETAIL,
) -> Reply:
    """Sync, propose the lessons and changes that the journal calls for, and fold old events."""
    done = curate(session.corpus, session.agent, limit, dry_run=dry_run, keep_days=keep_days)
    return Reply(done, _curation_lines(done))


def _curation_lines(done: Curation) -> Iterator[Line]:
    for each in done.proposals:
        yield Styled(each.title, "strong")
        yield "   " + " | ".join(filter(None, [each.id, each.state, each.url]))
        yield from quoted("Evidence", each.evidence if each.state == "planned" else "")
    if done.more:
        yield "More are waiting. Curate again, or raise --limit."
    elif not done.proposals:
        yield "There is nothing new to propose."
    if folded := done.folded:
        yield (
            f"Folded {folded.events} event(s) from before {folded.before} into the summary, and "
            f"deleted {folded.refs} node ref(s). {folded.kept} event(s) are kept whole."
        )
