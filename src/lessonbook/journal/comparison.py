"""Conversations that were given lessons at the start, against those that were held out.

A failure is known to a conversation if one of its own start lessons answered it. That list is
made before the conversation does anything, and in the same way for both arms.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lessonbook.failures.identity import project_id
from lessonbook.journal.events import ConversationEvent, FailureEvent, days_ago
from lessonbook.journal.queries import in_batches
from lessonbook.journal.store import Journal

SMALL_DIFFERENCE = 0.05
_Z_95 = 1.96
_FEWEST_IN_AN_ARM = 20
_QUIET_DAYS = 30  # some failures come only with a monthly task
# These are strict because curate asks every day, of every lesson.
_BY_CHANCE, _STRICT_Z = 0.0001, 3
Verdict = Literal["fewer", "more", "same", "too_few", "no_control"]


@dataclass(slots=True)
class Conversation:
    started: str
    project: str  # its `project_id`
    lessons: Sequence[str]  # given, or denied
    held_out: bool
    chance: float  # of being held out
    met: set[str] = field(default_factory=set)  # those of `lessons` whose failure it met
    commands: float = 0  # this and the next are 0 where the host does not tell
    tokens: float = 0


@dataclass(frozen=True)
class Arm:
    conversations: int
    met: int  # a known failure
    rate: float | None
    commands: float | None  # this and the next are means
    tokens: float | None


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    given: Arm
    held_out: Arm
    difference: float | None  # of the rates; below 0 where lessons help
    interval: tuple[float, float] | None
    left_out: int  # conversations with no counterpart in the other arm


class Share(NamedTuple):
    rate: float
    size: float  # the number of conversations that it is as certain as

    def bounds(self, z: float = _Z_95) -> tuple[float, float]:
        """Wilson's interval, which holds for small counts and for rates near 0."""
        rate, pull = self.rate, z * z / self.size
        spread = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4)
        return (rate + pull / 2 - spread) / (1 + pull), (rate + pull / 2 + spread) / (1 + pull)


def conversations(journal: Journal, since: str, until: str = "~") -> list[Conversation]:
    """Those that started in a period, the oldest first, with all that they met afterwards."""
    found: dict[str, Conversation] = {}
    events = journal.events(ConversationEvent, since=since)
    for event in sorted(events, key=lambda event: event.first or event.at):
        if event.subject and event.lessons and (began := event.first or event.at) <= until:
            start = (began, project_id(event.project), event.lessons, event.held_out)
            found.setdefault(event.subject, Conversation(*start, event.hold_out))
        if each := found.get(event.subject):
            each.commands = max(each.commands, event.commands)
            each.tokens = max(each.tokens, event.tokens)
    for failure in in_batches(journal, [FailureEvent], since, "~") if found else ():
        each = found.get(failure.subject)
        if each and failure.at >= each.started and was_answered(failure):
            each.met |= with_pages([failure.lesson, *failure.shown]).intersection(each.lessons)
    return list(found.values())


def was_answered(failure: FailureEvent) -> bool:
    """Harvest matches a failure with the lessons as they stand later, so that is no answer."""
    return bool(failure.lesson or failure.shown) and failure.via != "harvest"


def with_pages(subjects: Iterable[str]) -> set[str]:
    """What holds of a topic holds of its page."""
    return {each for subject in subjects for each in (subject, subject.rpartition("#")[0])} - {""}


def compare(started: Sequence[Conversation]) -> Comparison:
    """Each conversation weighs as much as the other arm's share among those with its chance.

    So both arms have the same mix of times with different settings of `hold_out`, and a time in
    which nobody was held out counts for nothing.
    """
    sizes = Counter((each.chance, each.held_out) for each in started)
    arms: tuple[list[tuple[float, Conversation]], ...] = ([], [])
    for each in started:
        if others := sizes[each.chance, not each.held_out]:
            weight = others / (others + sizes[each.chance, each.held_out])
            arms[each.held_out].append((weight, each))
    given, held_out = map(_arm, arms)
    fewest, left_out = min(map(len, arms)), len(started) - sum(map(len, arms))
    if given.rate is None or held_out.rate is None:
        is_due = not started or 0 < started[-1].chance < 1
        verdict: Verdict = "too_few" if is_due else "no_control"
        return Comparison(verdict, given, held_out, None, None, left_out)
    shares = Share(given.rate, _size(arms[0])), Share(held_out.rate, _size(arms[1]))
    verdict = _verdict(*shares) if fewest >= _FEWEST_IN_AN_ARM else "too_few"
    difference = given.rate - held_out.rate
    return Comparison(verdict, given, held_out, difference, interval(*shares), left_out)


def interval(one: Share, other: Share, z: float = _Z_95) -> tuple[float, float]:
    """Newcombe's interval for the first rate less the second."""
    (low, high), (other_low, other_high) = one.bounds(z), other.bounds(z)
    below = math.hypot(one.rate - low, other_high - other.rate)
    above = math.hypot(high - one.rate, other.rate - other_low)
    return one.rate - other.rate - below, one.rate - other.rate + above


def _verdict(given: Share, held_out: Share) -> Verdict:
    """A report is read again and again, and a 95% interval would exclude 0 by chance one day.

    Robbins's normal mixture widens it so that it holds at all readings together.
    """
    steps = min(given.size, held_out.size) / _FEWEST_IN_AN_ARM
    z = math.sqrt((1 + 1 / steps) * math.log((1 + steps) / 0.05**2))
    low, high = interval(given, held_out, z)
    if low > 0 or high < 0:
        return "more" if low > 0 else "fewer"
    return "same" if max(-low, high) < SMALL_DIFFERENCE else "too_few"


def _arm(weighted: Sequence[tuple[float, Conversation]]) -> Arm:
    return Arm(
        conversations=len(weighted),
        met=sum(bool(each.met) for _, each in weighted),
        rate=_mean([(weight, bool(each.met)) for weight, each in weighted]),
        commands=_mean([(weight, each.commands) for weight, each in weighted if each.commands]),
        tokens=_mean([(weight, each.tokens) for weight, each in weighted if each.tokens]),
    )


def _mean(pairs: Sequence[tuple[float, float]]) -> float | None:
    return sum(w * value for w, value in pairs) / sum(w for w, _ in pairs) if pairs else None


def _size(weighted: Sequence[tuple[float, Conversation]]) -> float:
    """Kish's effective size, which is their number where all weigh the same."""
    return sum(weight for weight, _ in weighted) ** 2 / sum(weight**2 for weight, _ in weighted)


def control(journal: Journal, since: str) -> tuple[set[str], dict[str, str]]:
    """The subjects of the start lessons that work, and `why_gone` for every start lesson."""
    listing = defaultdict[str, list[Conversation]](list)
    last_met = defaultdict[str, dict[str, str]](dict)  # by subject and project
    for each in conversations(journal, since):
        for subject in each.lessons:
            listing[subject].append(each)
    for event in in_batches(journal, [FailureEvent], since, "~") if listing else ():
        for subject in with_pages([event.lesson, *event.shown]):
            last, project = last_met[subject], project_id(event.project)
            last[project] = max(last.get(project, ""), event.at)
    working = with_pages(each for each in listing if _works(each, listing[each]))
    return working, {each: why_gone(each, listing[each], last_met[each]) for each in listing}


def _works(subject: str, listed: Sequence[Conversation]) -> bool:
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
        best = max(shares, key=lambda share: share.bounds(_STRICT_Z), default=None)
        floor = best.bounds(_STRICT_Z)[0] if best else 0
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
