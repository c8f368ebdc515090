"""init, join, sync and status."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from lessonbook.actions import setup
from lessonbook.actions import status as standing
from lessonbook.actions import sync as syncing
from lessonbook.cli.output import Line, Reply, Styled, as_dict, count
from lessonbook.cli.session import Session, failure, text_option
from lessonbook.config import ForgeKind
from lessonbook.errors import LessonsError
from lessonbook.hosts.syncing import sync_and_link
from lessonbook.hosts.syncing import watch as watching
from lessonbook.records.text import one_line

_DRAFTS_SHOWN = 20


def init(
    session: Session,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a repository.")],
    remote: Annotated[str | None, text_option("The URL to push it to.")] = None,
    fleet: Annotated[
        bool,
        typer.Option("--fleet", help="For a private fleet: share and trust the whole journal."),
    ] = False,
    starter: Annotated[
        bool, typer.Option("--starter", help="Begin with the starter lessons.")
    ] = False,
    forge: Annotated[ForgeKind | None, text_option("Default: found from the remote.")] = None,
    login: Annotated[str | None, text_option("Your forge account. Default: the token's.")] = None,
    install: Annotated[str, text_option("Where the workflows' pip finds this tool.")] = "",
) -> Reply:
    """Make a corpus, with you as its first maintainer. No file is overwritten."""
    session.corpus, made = setup.init(
        folder,
        remote=remote,
        fleet=fleet,
        starter=starter,
        forge=forge,
        login=login,
        install=install,
    )
    lines = [f"Created {count(len(made.created), 'file')} in {session.corpus.root}."]
    kept = one_line(", ".join(made.kept), 100)
    lines += [f"Kept {count(len(made.kept), 'file')} as they were: {kept}"] if kept else []
    if made.pushed:
        lines.append(
            f"Pushed. On each agent's machine: lessons join {shlex.quote(made.remote or '')}"
        )
    elif made.remote:
        lines.append("It is committed. To share it, run `git push` there.")
    else:
        lines.append("To share it, run this again with --remote URL.")
    if made.forge != "git":
        lines.append("So that only maintainers can merge, run `lessons review protect` in it.")
    return Reply(made, lines)


def join(
    session: Session,
    url: Annotated[str, typer.Argument(help="The corpus's Git URL or path.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Default: among the tool's own files.")
    ] = None,
    share: Annotated[
        Literal["off", "explicit", "all"] | None,
        text_option("Share at most this much of the journal."),
    ] = None,
) -> Reply:
    """Clone your fleet's corpus, and use it from now on."""
    session.corpus, report = setup.join(url, folder, share)
    sharing = {
        "off": "Nothing that is recorded here leaves this machine.",
        "explicit": "What agents record on purpose is shared with the fleet.",
        "all": "All that is recorded, failed commands and their output too, is shared with the "
        "fleet. Join with --share explicit to share less.",
    }
    lines = [
        "Joined. Search works offline; `lessons sync` keeps it current.",
        sharing[session.corpus.share],
    ]
    return _sync_reply(report)._replace(lines=lines)


def sync(
    session: Session,
    watch: Annotated[bool, typer.Option("--watch", help="Keep syncing until stopped.")] = False,
    interval: Annotated[
        float, typer.Option(min=0.1, max=86400, help="Seconds between syncs.")
    ] = 30,
) -> Reply | None:
    """Fetch what is new, and send what is queued."""
    if not watch:
        return _sync_reply(sync_and_link(session.corpus))
    last = None
    for outcome in watching(session.corpus, interval):
        reply = failure(outcome) if isinstance(outcome, LessonsError) else _sync_reply(outcome)
        state = (reply.data.get("error"), reply.data.get("warnings"), reply.data.get("proposals"))
        if state != last or (isinstance(outcome, syncing.SyncReport) and outcome.is_news):
            session.answer(reply)
        last = state
    return None


def _sync_reply(report: syncing.SyncReport) -> Reply:
    data = as_dict(report)
    failures = data.pop("failures")
    summary = "Updated." if report.updated else "Synced."
    if report.events_sent or report.events_received:
        summary += f" Journal: {report.events_sent} sent, {report.events_received} received."
    lines = [summary if report.online else "Offline.", *_parcel_lines(report.proposals)]
    return Reply(data | {"error": " ".join(failures)}, lines, 2) if failures else Reply(data, lines)


def _parcel_lines(parcels: Iterable[syncing.ParcelState]) -> Iterator[Line]:
    for parcel in parcels:
        yield f"  {parcel.state:<9} {parcel.id}  {parcel.url or parcel.title}"
        if parcel.reason:
            yield Styled(f"            {parcel.reason}", "caution")


def status(
    session: Session,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask the remote.")] = False,
) -> Reply:
    """Show what is queued, what became of your proposals, and what is set up wrongly."""
    found = standing.status(session.corpus, session.agent, offline=offline)
    return Reply(found, _status_lines(found))


def _status_lines(found: standing.Status) -> Iterator[Line]:
    yield f"Agent:     {found.agent}"
    yield f"Remote:    {f'{found.remote} ({found.forge})' if found.remote else 'none'}"
    yield f"Last sync: {_age(found.seconds_since_sync)}"
    yield f"Queued:    {count(found.queued, 'proposal')}, {count(found.unsent_events, 'event')}"
    yield f"Sharing:   {found.share}"
    if found.proposals:
        yield Styled("Proposals and notes:", "strong")
        yield from _parcel_lines(found.proposals)
    if found.drafts:
        yield Styled("Drafts:", "strong")
        yield from (f"  {draft.id}" for draft in found.drafts[:_DRAFTS_SHOWN])
        if len(found.drafts) > _DRAFTS_SHOWN:
            yield f"  and {len(found.drafts) - _DRAFTS_SHOWN} more; see `lessons list`"
    if found.retracted:
        yield Styled("Withdrawn since you were served them:", "bad")
        yield from (f"  {lesson.message}" for lesson in found.retracted)


def _age(seconds: int | None) -> str:
    if seconds is None:
        return "never"
    units = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
    return next(
        (f"{count(seconds // n, unit)} ago" for unit, n in units if seconds >= n), "just now"
    )
