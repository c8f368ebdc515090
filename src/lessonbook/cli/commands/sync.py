from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from lessonbook.actions.join import join_for_project
from lessonbook.actions.sync import JOURNAL_REFUSED, OutboxState, SyncReport
from lessonbook.cli.options import CorpusUrl
from lessonbook.cli.output import Line, Reply, Styled, as_dict
from lessonbook.cli.session import Session, failure
from lessonbook.errors import LessonsError
from lessonbook.hosts.sync import keep_syncing
from lessonbook.project import project_given


def command(
    session: Session,
    watch: Annotated[bool, typer.Option("--watch", help="Keep syncing until stopped.")] = False,
    interval: Annotated[
        float, typer.Option(min=0.1, max=86400, help="Seconds between syncs.")
    ] = 30,
    corpus: CorpusUrl = None,
) -> Reply | None:
    """Fetch what is new, and send what is queued."""
    if corpus:
        project = project_given(session.project or ".")
        session.corpus, report = join_for_project(corpus, project)
        if not watch:
            return sync_reply(report)
    if not watch:
        return sync_reply(session.api.sync())
    last = None
    for outcome in keep_syncing(session.corpus, interval):
        reply = failure(outcome) if isinstance(outcome, LessonsError) else sync_reply(outcome)
        state = (reply.data.get("error"), reply.data.get("warnings"), reply.data.get("proposals"))
        if state != last or (isinstance(outcome, SyncReport) and outcome.is_news):
            session.answer(reply)
        last = state
    return None


def sync_reply(report: SyncReport) -> Reply:
    data = as_dict(report)
    failures = data.pop("failures")
    unfinished = "Fetched, but not finished." if data.pop("fetched") else "Offline."
    if failures or any(warning.startswith(JOURNAL_REFUSED) for warning in report.warnings):
        summary = unfinished
    else:
        summary = "Updated." if report.updated else "Synced."
    if report.events_sent or report.events_received:
        summary += f" Journal: {report.events_sent} sent, {report.events_received} received."
    lines = [summary if report.online else unfinished, *outbox_lines(report.proposals)]
    return Reply(data | {"error": " ".join(failures)}, lines, 2) if failures else Reply(data, lines)


def outbox_lines(items: Iterable[OutboxState]) -> Iterator[Line]:
    for item in items:
        yield f"  {item.state:<9} {item.id}  {item.url or item.title}"
        if item.reason:
            yield Styled(f"            {item.reason}", "caution")
