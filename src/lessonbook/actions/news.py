"""What a maintainer has decided that concerns one agent, and what waits for a maintainer.

A hook reads this at every start, so it uses only what the last sync left on the node.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from lessonbook.actions.recorded import capture
from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.database import JournalError
from lessonbook.journal.events import NoticeEvent
from lessonbook.journal.servings import served_to
from lessonbook.review.known_queue import KnownProposal, KnownQueue, KnownRejection, read_queue
from lessonbook.review.told import Told
from lessonbook.state import short_hash
from lessonbook.text import name_key, one_line

_RECORDS_NAMED = 5


@dataclass(frozen=True)
class News:
    kind: Literal["changes requested", "rejected", "retracted"]
    id: str  # the proposal's, the note's or the lesson's
    reason: str
    next_step: str
    key: str  # by which it is told once
    by: str = ""

    def line(self, width: int) -> str:
        """With the reason cut to `width`. The next step is always whole."""
        head = {
            "changes requested": f"{self.by} asks for changes to your proposal {self.id}",
            "rejected": f"Your {self.id} was rejected",
            "retracted": f"{self.id}, which you were shown, is retracted",
        }[self.kind]
        reason = one_line(self.reason, width)
        is_cut = reason != one_line(self.reason, len(self.reason))
        rest = " (`lessons status` has the rest)" * is_cut
        said = f': "{reason}"{rest}' if reason else ", with no reason given."
        return f"- {head}{said} {self.next_step}"


def untold_news(corpus: LocalCorpus, agent: str) -> list[News]:
    """The most pressing first."""
    told, queue = Told(corpus.state.told, agent), read_queue(corpus.state.known_queue)
    own = (each for each in reversed(queue.rejections) if name_key(each.agent) == name_key(agent))
    retracted = _retractions(corpus, agent, told)
    news = (*retracted, *changes_requested(corpus, queue, agent), *map(_rejection, own))
    return [each for each in news if not told.has(each.key)]


def note_as_told(corpus: LocalCorpus, agent: str, shown: Sequence[News]) -> None:
    Told(corpus.state.told, agent).note(*(each.key for each in shown))
    # Where servings are shared, so is this, or each new node of the agent's would say it again.
    retractions = [each.key for each in shown if each.kind == "retracted"]
    capture(corpus, agent, [NoticeEvent(subject=key, once=key) for key in retractions])


def changes_requested(corpus: LocalCorpus, queue: KnownQueue, agent: str) -> Iterator[News]:
    for proposal in queue.returned_to(agent):
        if not _is_dealt_with(corpus, proposal):
            for request in proposal.unanswered:
                key = _key("changes", proposal.id, request.commit, request.at, request.why)
                id, step = _plain(proposal.id), _how_to_rework(proposal)
                yield News("changes requested", id, request.why, step, key, request.by)


def _is_dealt_with(corpus: LocalCorpus, proposal: KnownProposal) -> bool:
    """Revised, withdrawn or decided on this node since the queue was read."""
    from lessonbook.review.outbox import Outbox  # most starts have no request

    item = Outbox(corpus.state.outbox).get(proposal.id)
    if not item:
        return False
    return item.state not in ("sent", "conflict") or proposal.commit in item.commits[:-1]


def _how_to_rework(proposal: KnownProposal) -> str:
    records = [_plain(id) for id in proposal.records]
    if not proposal.is_from_outbox or not records:
        return "Push a new commit to its branch."
    giving_up = f"To give it up: `lessons discard {proposal.id}`, or the `withdraw` tool."
    if proposal.is_retraction:
        return f"To rework it: `lessons retract {records[0]} --why TEXT`. {giving_up}"
    id = records[0] if len(records) == 1 else "ID"
    more = ", …" * (len(records) > _RECORDS_NAMED)
    among = f" Its ids: {', '.join(records[:_RECORDS_NAMED])}{more}." * (len(records) > 1)
    return (
        f"To rework it: `lessons edit {id}`, change the file that it names, then "
        f"`lessons propose {id}`; or the `rework` tool with that id.{among} {giving_up}"
    )


def _rejection(rejected: KnownRejection) -> News:
    step = "Do not send it again as it is."
    if rejected.drafts:
        id = _plain(rejected.drafts[0]) if len(rejected.drafts) == 1 else "ID"
        step = (
            f"Search now leaves its draft out. `lessons discard {id}` deletes that; to try again, "
            "use `lessons edit` and `lessons propose` with the same id, or the `rework` tool."
        )
    key = _key("rejected", rejected.id, rejected.reason)
    return News("rejected", rejected.id, rejected.reason, step, key)


def _retractions(corpus: LocalCorpus, agent: str, told: Told) -> list[News]:
    found = []
    with suppress(JournalError):
        for record in corpus.searcher.retracted():
            key = _key("retracted", record.subject, record.reason)
            if told.has(key) or corpus.journal.events(NoticeEvent, subject=key, agent=agent):
                continue
            served = (each.agent for each in served_to(corpus.journal, record.subject))
            if name_key(agent) in map(name_key, served):
                step = "Do not rely on it, and check what you did because of it."
                found.append(News("retracted", _plain(record.id), record.reason, step, key))
    return found


def waiting_line(corpus: LocalCorpus, agent: str) -> str:
    """Empty if nothing waits, or if the agent is no maintainer."""
    queue = read_queue(corpus.state.known_queue)
    if not queue.is_maintainer(agent):
        return ""
    from lessonbook.actions.flags import open_flags

    counts = {"proposal": sum(not p.unanswered for p in queue.proposals), "note": queue.notes}
    with suppress(JournalError):
        counts["flagged lesson"] = len(open_flags(corpus, with_failures=False))
    parts = [f"{number} {noun}{'s' * (number > 1)}" for noun, number in counts.items() if number]
    return f"Waiting for your review: {', '.join(parts)}. Run `lessons review`." if parts else ""


def _key(*parts: str) -> str:
    return short_hash(ascii(parts))


def _plain(id: str) -> str:
    """An id stands in a command, and whoever proposes a file or a branch names it."""
    return id if re.fullmatch(r"\w[\w./:-]{0,150}", id) else "ID"
