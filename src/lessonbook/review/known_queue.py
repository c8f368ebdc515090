"""The review queue as this node last read it, for commands that ask no remote and load no git."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.files import write_atomically
from lessonbook.state import short_hash
from lessonbook.text import name_key

PUSHED = ".pushed"


class ChangeRequest(NamedTuple):
    by: str
    why: str
    commit: str  # the proposal's, at that time
    at: str
    reworked: bool = False  # the proposal's files have changed since


class KnownProposal(NamedTuple):
    id: str
    key: str
    agent: str
    commit: str
    url: str | None
    requests: tuple[ChangeRequest, ...] = ()
    read_at: str = ""  # the proposal's `updated` when its requests were read
    records: tuple[str, ...] = ()  # this and the next are noted only if there is a request
    is_retraction: bool = False

    @property
    def is_from_outbox(self) -> bool:
        """Whether its id can be an outbox item's. A person's pull request goes by its number."""
        return bool(re.fullmatch(r"(?!\d+$)\w[\w.-]{0,120}", self.id))

    @property
    def unanswered(self) -> tuple[ChangeRequest, ...]:
        return tuple(request for request in self.requests if not request.reworked)


class KnownRejection(NamedTuple):
    id: str
    agent: str
    reason: str
    drafts: tuple[str, ...]  # ids


class KnownQueue(NamedTuple):
    proposals: tuple[KnownProposal, ...] = ()
    rejections: tuple[KnownRejection, ...] = ()  # of this node's own proposals and notes
    notes: int = 0  # counted only on a maintainer's node
    maintainer_names: tuple[str, ...] = ()  # of the maintainer whose node this is, if any
    too_late: tuple[KnownRejection, ...] = ()  # withdrawals; the `reason` of each is its title

    def is_maintainer(self, agent: str) -> bool:
        """Whether the name is the maintainer's. Agents on that machine have names of their own."""
        return name_key(agent) in map(name_key, self.maintainer_names)

    def returned_to(self, agent: str) -> list[KnownProposal]:
        """The agent's proposals that wait for it to rework them."""
        return [p for p in self.proposals if p.unanswered and name_key(p.agent) == name_key(agent)]


def read_queue(file: Path) -> KnownQueue:
    """The queue, which is empty if the file is missing or damaged. The next sync writes it."""
    try:
        stored = json.loads(file.read_bytes())
        proposals = tuple(
            KnownProposal(**p | {"requests": tuple(ChangeRequest(**r) for r in p["requests"])})
            for p in stored["proposals"]
        )
        rejections, too_late = (
            tuple(KnownRejection(**each) for each in stored.get(key, ()))
            for key in ("rejections", "too_late")
        )
        notes, names = stored["notes"], stored["maintainer_names"]
        return KnownQueue(proposals, rejections, notes, names, too_late)
    except (OSError, ValueError, TypeError, KeyError):
        return KnownQueue()


def write_queue(file: Path, queue: KnownQueue) -> None:
    content = json.dumps(as_json(queue)).encode()
    if not file.is_file() or file.read_bytes() != content:
        write_atomically(file, content)


def as_json(value: object) -> object:
    """With each named tuple as an object, where JSON would make a list of it."""
    if not isinstance(value, tuple):
        return value
    items, names = list(map(as_json, value)), getattr(value, "_fields", None)
    return dict(zip(names, items, strict=True)) if names else items


class Told:
    """Which news an agent has been told on this node: an empty file for each piece."""

    def __init__(self, folder: Path, agent: str) -> None:
        self.folder = folder / short_hash(name_key(agent).encode(errors="replace").decode())

    def has(self, key: str) -> bool:
        return (self.folder / key).exists()

    def note(self, *keys: str) -> None:
        with suppress(OSError):  # saying it twice is better than not at all
            self.folder.mkdir(parents=True, exist_ok=True)
            for key in keys:
                (self.folder / key).touch()


def was_pushed(folder: Path, file: Path) -> bool:
    """Whether a file in the copy of the open proposals is from a branch, and not from a fork."""
    return (folder / file.relative_to(folder).parts[0] / PUSHED).exists()
