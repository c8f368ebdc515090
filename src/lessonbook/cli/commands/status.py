from collections.abc import Iterator
from typing import Annotated

import typer

from lessonbook.actions.status import CLOCK_WENT_BACK, Status
from lessonbook.cli.commands.sync import outbox_lines
from lessonbook.cli.output import Line, Reply, Styled, as_dict, count
from lessonbook.cli.session import Session
from lessonbook.hosts.trial import HostState, try_hosts

_DRAFTS_SHOWN = 20


def command(
    session: Session,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask the remote.")] = False,
) -> Reply:
    """Show what is queued, what became of your proposals, and what is set up wrongly."""
    found = session.api.status(offline=offline)
    hosts = try_hosts(session.corpus.project)
    # A missing program is reported for every profile of a host, and need not be said twice.
    problems = (
        f"{each.host} ({each.scope}): {problem}"
        for each in hosts
        for problem in each.problems
        if not any(problem.removeprefix("It needs ") in said for said in found.warnings)
    )
    data = as_dict(found) | {"hosts": hosts, "warnings": (*found.warnings, *problems)}
    return Reply(data, _status_lines(found, hosts))


def _status_lines(found: Status, hosts: tuple[HostState, ...]) -> Iterator[Line]:
    yield f"Agent:     {found.agent}"
    yield f"Remote:    {f'{found.remote} ({found.forge})' if found.remote else 'none'}"
    age = "not known" if CLOCK_WENT_BACK in found.warnings else _age(found.seconds_since_sync)
    yield f"Last sync: {age}"
    yield f"Queued:    {count(found.queued, 'proposal')}, {count(found.unsent_events, 'event')}"
    yield f"Sharing:   {found.share}"
    if hosts:
        states = (f"{h.host} ({h.scope}) {'needs a fix' if h.problems else 'works'}" for h in hosts)
        yield f"Hosts:     {', '.join(states)}"
    if found.waiting:
        yield Styled(found.waiting, "caution")
    if found.changes_requested:
        yield Styled("Changes requested:", "caution")
        yield from (each.line(len(each.reason)) for each in found.changes_requested)
    if found.proposals:
        yield Styled("Proposals and notes:", "strong")
        yield from outbox_lines(found.proposals)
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
