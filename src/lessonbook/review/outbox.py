"""Everything this node has asked to send, and what became of it. One JSON file each."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from lessonbook.errors import LessonsError, require_format
from lessonbook.files import write_atomically
from lessonbook.journal.stored import timestamp
from lessonbook.text import unix_lines

FORMAT = 1
_SKILL_FILES = ".files"
ItemState = Literal["queued", "sent", "conflict", "published", "rejected", "closed"]


def digest(content: str | bytes) -> str:
    text = content.decode("utf-8-sig", "replace") if isinstance(content, bytes) else content
    return hashlib.sha256(unix_lines(text).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Change:
    path: str
    text: str  # as it will stand once approved
    base: str | None = None  # what the author started from; None for a new file
    source: str = ""  # the file that the author named
    typed: str = ""  # the digest of that file
    delivered: str | None = None  # an earlier revision that may have reached the remote
    executable: bool | None = None  # None keeps the mode that the file has
    asset: str | None = None  # its bytes in base64, where `text` only stands for them

    @property
    def content(self) -> bytes:
        return self.text.encode() if self.asset is None else base64.b64decode(self.asset)


@dataclass(frozen=True)
class OutboxItem:
    """A proposal or a note. It holds whole texts, so it outlives the clone."""

    id: str
    kind: Literal["change", "retraction", "note"]
    title: str
    body: str = ""
    agent: str = ""
    author_name: str = ""
    author_email: str = ""
    changes: tuple[Change, ...] = ()
    direct: bool = False
    since: str = ""  # the default branch's commit when it was queued
    created: str = field(default_factory=timestamp)
    state: ItemState = "queued"
    commits: tuple[str, ...] = ()  # each is noted here before it is pushed
    built: bool = False  # the last of `commits` holds the current `changes`
    amended: bool = False  # someone else has committed to its branch
    url: str | None = None
    reference: str = ""  # a note's name on the remote
    reason: str = ""

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "sent", "conflict")


class Outbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.warnings: list[str] = []

    def put(self, item: OutboxItem) -> OutboxItem:
        fields = self._set_skill_files_apart(asdict(item))
        stored = json.dumps({"format": FORMAT, **fields}, indent=1)
        write_atomically(self._folder / f"{item.id}.json", stored + "\n")
        return item

    def get(self, id: str) -> OutboxItem | None:
        file = self._folder / f"{id}.json"
        return self._read(file) if file.is_file() else None

    def items(self) -> list[OutboxItem]:
        """Oldest first. One that cannot be read is left where it is, and named in `warnings`."""
        found = filter(None, map(self._read, self._folder.glob("*.json")))
        return sorted(found, key=lambda item: item.created)

    def _set_skill_files_apart(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The first release takes an unknown key for damage, so modes and assets get a file."""
        changes, file = fields["changes"], self._folder / f"{fields['id']}{_SKILL_FILES}"
        modes = {each["path"]: each.pop("executable") for each in changes}
        apart = {
            "executable": {path: mode for path, mode in modes.items() if mode is not None},
            "assets": [each for each in changes if each["asset"] is not None],
        }
        if any(apart.values()) or file.exists():
            write_atomically(file, json.dumps(apart, indent=1) + "\n")
        texts = [each for each in changes if each["asset"] is None]
        return fields | {"changes": [{k: v for k, v in c.items() if k != "asset"} for c in texts]}

    def _all_changes(self, file: Path, stored: dict[str, Any]) -> list[dict[str, Any]]:
        beside = file.with_suffix(_SKILL_FILES)
        if not beside.is_file():
            return list(stored["changes"])
        apart = json.loads(beside.read_bytes())
        changes = {each["path"]: each for each in (*stored["changes"], *apart["assets"])}
        return [c | {"executable": apart["executable"].get(path)} for path, c in changes.items()]

    def _read(self, file: Path) -> OutboxItem | None:
        try:
            stored = json.loads(file.read_bytes())
            require_format(stored.pop("format"), FORMAT, str(file))
            changes = tuple(Change(**change) for change in self._all_changes(file, stored))
            return OutboxItem(**stored | {"changes": changes, "commits": tuple(stored["commits"])})
        except LessonsError as error:
            warning = str(error)
        except (ValueError, TypeError, KeyError, AttributeError):
            warning = f"{file} is damaged. Propose its draft again, then delete the file."
        if warning not in self.warnings:
            self.warnings.append(warning)
        return None
