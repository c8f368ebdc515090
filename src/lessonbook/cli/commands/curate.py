from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.cli.output import Line, Reply, Styled, quoted
from lessonbook.cli.session import Session
from lessonbook.hub.curate import DEFAULT_LIMIT, Curation, curate


def command(
    session: Session,
    limit: Annotated[int, typer.Option(help="The most proposals.")] = DEFAULT_LIMIT,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show them; propose none.")] = False,
) -> Reply:
    """Sync, and propose the lessons and changes that the journal calls for."""
    done = curate(session.corpus, session.agent, limit, dry_run=dry_run)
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
