"""What held-out conversations show of one lesson: that it works, or that its failure is gone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from lessonbook.failures.identity import project_id
from lessonbook.journal.comparison import Conversation, Share, answering, conversations, interval
from lessonbook.journal.events import FailureEvent, days_ago
from lessonbook.journal.queries import in_batches
from lessonbook.journal.store import Journal

_QUIET_DAYS = 30  # some failures come only with a monthly task
# These are strict because curate asks every day, of every lesson.
_BY_CHANCE, _Z = 0.0001, 3


def control(journal: Journal, since: str) -> tuple[dict[str, list[Conversation]], dict[str, str]]:
    """By a start lesson's subject: the conversations that it was for, and `why_gone`."""
    listing = defaultdict[str, list[Conversation]](list)
    last_met = defaultdict[str, dict[str, str]](dict)  # by subject and project
    for each in conversations(journal, since):
        for subject in each.lessons:
            listing[subject].append(each)
    for event in in_batches(journal, [FailureEvent], since, "~") if listing else ():
        assert isinstance(event, FailureEvent)
        for subject in answering(event):
            last, project = last_met[subject], project_id(event.project)
            last[project] = max(last.get(project, ""), event.at)
    return listing, {each: why_gone(each, listing[each], last_met[each]) for each in listing}


def works(subject: str, listed: Sequence[Conversation]) -> bool:
    """Whether held-out conversations meet its failure, and the others never or clearly less."""
    given, held_out = _share(subject, listed, False), _share(subject, listed, True)
    if not (given and held_out and held_out.rate):
        return False
    return not given.rate or interval(given, held_out)[1] < 0


def why_gone(subject: str, listed: Sequence[Conversation], last_met: Mapping[str, str]) -> str:
    """The evidence from each project that met its failure. Empty unless it is gone from all."""
    evidence = []
    for project, last in sorted(last_met.items()):
        own = [each for each in listed if each.project == project]
        earlier = [each for each in own if each.started <= last]
        quiet = sum(each.held_out for each in own[len(earlier) :])
        # A lesson can only lower the rate of those that were given it, so either arm is a floor.
        shares = filter(None, (_share(subject, earlier, arm) for arm in (False, True)))
        best = max(shares, key=lambda share: share.bounds(_Z), default=None)
        floor = best.bounds(_Z)[0] if best else 0
        if not best or last > days_ago(_QUIET_DAYS) or (1 - floor) ** quiet > _BY_CHANCE:
            return ""
        evidence.append(
            f"- In one project, {best.rate * best.size:.0f} of {best.size} conversations met it up "
            f"to {last[:10]}. Since then none has, though {quiet} were denied the lesson. At the "
            f"earlier rate, about {best.rate * quiet:.0f} of those would have."
        )
    return "\n".join(evidence)


def _share(subject: str, listed: Sequence[Conversation], held_out: bool) -> Share | None:
    met = [subject in each.met for each in listed if each.held_out == held_out]
    return Share(sum(met) / len(met), len(met)) if met else None
