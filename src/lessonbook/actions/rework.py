"""An author's answer to a request for changes, also on a node that did not send the proposal."""

from lessonbook.actions.connection import Connection, without_remote
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.git.objects import identity, read_commits
from lessonbook.review.adoption import adopted_item, with_drafts
from lessonbook.review.known_queue import KnownProposal, read_queue
from lessonbook.review.outbox import OutboxItem
from lessonbook.search.index.reader import spellings
from lessonbook.text import one_line


def take_up_returned(corpus: LocalCorpus, agent: str, *names: str) -> None:
    """Give each proposal that waits for this agent an outbox item and drafts, if it has no item.

    One that holds a record in `names` also gets back a deleted draft. Only such a one can fail.
    """
    endings = tuple(spelling for name in names for spelling in spellings(name))
    for proposal in read_queue(corpus.state.known_queue).returned_to(agent):
        is_named = any(id.endswith(endings) for id in proposal.records)
        try:
            _take_up(without_remote(corpus), proposal, is_named)
        except LessonsError:
            if is_named:
                raise


def _take_up(connection: Connection, proposal: KnownProposal, is_named: bool) -> None:
    outbox = connection.outbox
    with outbox.locked():
        stored = outbox.get(proposal.id)
        item = stored or _adopted(connection, proposal)
        if item.is_open and item.kind == "change" and (is_named or not stored):
            item = with_drafts(item, connection.drafts)
        if item != stored:
            outbox.put(item)


def _adopted(connection: Connection, proposal: KnownProposal) -> OutboxItem:
    git, person = connection.git, identity(connection.git)
    head = read_commits(git, [proposal.commit]).get(proposal.commit)
    if not head or not proposal.is_from_outbox:
        raise LessonsError(f"{proposal.id} was not sent with `propose`. Change it with git.")
    # An agent's name is only what a commit claims, and revising it signs it off anew.
    if head.author.email.lower() != person.email.lower():
        raise LessonsError(
            f"{proposal.id} was sent as {one_line(head.author.email)}, and this node commits as "
            f"{person.email}. Rework it under that git identity."
        )
    tip = connection.remote.tip()
    return adopted_item(git, tip, proposal.id, proposal.commit, proposal.url, person)


def unchanged_warnings(corpus: LocalCorpus, item: OutboxItem) -> list[str]:
    """For a proposal that was proposed again just as it was returned."""
    returned = read_queue(corpus.state.known_queue).returned_to(item.agent)
    if item.state == "sent" and any(
        p.id == item.id and p.commit in item.commits[-1:] for p in returned
    ):
        return [f"Nothing in {item.id} has changed, so the request for changes still stands."]
    return []
