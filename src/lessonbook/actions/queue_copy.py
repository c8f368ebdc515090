"""Keeps this node's copy of the review queue, from which a brief and `status` tell what is new."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from lessonbook.errors import LessonsError, OfflineError, RefusedError
from lessonbook.git.clone import user_name
from lessonbook.git.objects import Person, identity
from lessonbook.review.backend import Proposal, time_of
from lessonbook.review.known_queue import KnownQueue, read_queue, write_queue
from lessonbook.review.queue_reader import QueueReader
from lessonbook.review.told import Told
from lessonbook.text import name_key

if TYPE_CHECKING:
    from lessonbook.actions.connection import Connection

Wanted = Callable[[Proposal], bool]


def copy_queue(
    connection: "Connection", proposals: Sequence[Proposal], wanted: Wanted | None = None
) -> KnownQueue:
    """On a forge each proposal's requests cost a call, so only those that matter here are read.

    Those are `wanted`, or else this node's own, and on a maintainer's node any that was updated.
    So are those on a node that serves proposals, if something happened since they were opened.
    """
    state, items = connection.corpus.state, connection.outbox.items()
    before, person = read_queue(state.known_queue), _identity(connection)
    names = _maintainer_names(connection, person)
    trusts = connection.corpus.settings.trust
    is_own = _ownership(connection, person, {item.id for item in items})

    def is_due(proposal: Proposal, was_updated: bool) -> bool:
        if not connection.forge:
            return True
        if wanted:
            return wanted(proposal)
        may_be_returned = trusts and time_of(proposal.updated) != proposal.created
        return is_own(proposal) or (was_updated and (bool(names) or may_be_returned))

    reader = QueueReader(connection.remote, connection.backend, connection.corpus.gate, before)
    known, notes = None, before.notes
    try:
        known = reader.proposals(proposals, is_due)
        if names and not wanted:
            notes = len(connection.backend.notes())
    except (OfflineError, RefusedError) as error:
        connection.warnings.append(f"Requests for changes and notes may be out of date. {error}")
    if known is None:
        known = tuple(p for p in before.proposals if p.key in {each.key for each in proposals})
    queue = KnownQueue(known, reader.rejections(items), notes, names)
    write_queue(state.known_queue, queue)
    return queue


def _ownership(connection: "Connection", person: Person | None, sent: set[str]) -> Wanted:
    """A sync does not know the node's agents. Until one was briefed, the git identity stands in."""
    told = connection.corpus.state.told
    default = name_key(os.environ.get("LESSONS_AGENT") or (person.name if person else ""))

    def is_own(proposal: Proposal) -> bool:
        if proposal.id in sent or name_key(proposal.author) == default:
            return True
        if told.is_dir():
            return Told(told, proposal.author).works_here
        return bool(person and person.email.lower() == proposal.email.lower())

    return is_own


def _identity(connection: "Connection") -> Person | None:
    with suppress(LessonsError):
        return identity(connection.git)
    return None


def _maintainer_names(connection: "Connection", person: Person | None) -> tuple[str, ...]:
    corpus, settings = connection.corpus, connection.corpus.settings
    has_token = connection.forge and os.environ.get("LESSONS_MAINTAINER_TOKEN")
    if not person or not (has_token or person.email.lower() in settings.maintainer_emails):
        return ()
    own = (person.name, person.email, person.email.partition("@")[0])
    names = (*own, user_name(corpus.root, corpus.state.user_name), *settings.maintainer_logins)
    return tuple(dict.fromkeys(names))
