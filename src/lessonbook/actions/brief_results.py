"""A brief as programs get it. Most hooks need only its text, and cannot afford dataclasses."""

from dataclasses import dataclass
from typing import Literal

from lessonbook.text import one_line


@dataclass(frozen=True)
class News:
    kind: Literal["changes requested", "rejected", "retracted", "published"]
    id: str  # the proposal's, the note's or the lesson's
    reason: str
    next_step: str
    key: str  # by which it is told once
    by: str = ""

    def line(self, width: int) -> str:
        """The news in one line, with the reason cut to `width` and the next step whole."""
        head = {
            "changes requested": f"{self.by} asks for changes to your proposal {self.id}",
            "rejected": f"Your {self.id} was rejected",
            "retracted": f"{self.id}, which you were shown, is retracted",
            "published": f"Your withdrawal of {self.id} came too late, and it was published",
        }[self.kind]
        reason = one_line(self.reason, width)
        is_cut = reason != one_line(self.reason, len(self.reason))
        rest = " (`lessons status` has the rest)" if is_cut else ""
        said = f': "{reason}"{rest}' if reason else ", with no reason given."
        return f"- {head}{said} {self.next_step}"


@dataclass(frozen=True)
class BriefItem:
    id: str
    text: str
    agent: str
    reviewed: bool = False


@dataclass(frozen=True)
class Brief:
    handoffs: tuple[BriefItem, ...]
    decisions: tuple[BriefItem, ...]
    divergences: tuple[BriefItem, ...]
    recent: tuple[BriefItem, ...]
    omitted: int  # for lack of room
    text: str
    news: tuple[News, ...] = ()  # each is in one brief only
    waiting: str = ""  # for a maintainer
    lessons: tuple[BriefItem, ...] = ()  # those that a conversation in this project begins with
