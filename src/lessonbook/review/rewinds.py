"""What this node has seen on the default branch, so that it notices when the branch goes back.

The record is kept outside the clone. A retraction in it stays in force until a later commit of
the same history undoes it.
"""

import json
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.git import objects
from lessonbook.git.runner import Git
from lessonbook.records import front_matter, layout, parser
from lessonbook.records.writer import set_fields
from lessonbook.text import one_line

_TOLD_FOR_SECONDS = 7 * 24 * 3600
_MOST_NAMED = 20
_COMMITTER = objects.Person("lessons", "node@lessons.invalid")


@dataclass
class _Seen:
    tip: str = ""
    retracted: dict[str, str] = field(default_factory=dict)  # reasons by path
    held: list[str] = field(default_factory=list)  # those that the branch has lost
    notices: dict[str, float] = field(default_factory=dict)  # with the time of each
    untold: list[str] = field(default_factory=list)  # the notices that no sync has shown
    lost_tips: list[str] = field(default_factory=list)  # until the outbox has been gone through


class Rewinds:
    def __init__(self, file: Path, git: Git) -> None:
        self._file, self._git = file, git

    def notice(self, tip: str, before: str) -> None:
        """Record a fetched `tip`. `before` is where the branch was, for a node with no record."""
        seen = self._read()
        if seen.tip == tip:
            return
        if not seen.tip:
            seen = _Seen(before, self._retracted_at(before))
        if objects.is_ancestor(self._git, seen.tip, tip):
            self._advance(seen, tip)
            return
        objects.require_history(self._git, tip)  # damage here is not the remote's doing
        now = self._retracted_at(tip)
        seen.held = sorted(seen.retracted.keys() - now.keys())
        notice = self._describe(seen.tip, tip, seen.held)
        seen.notices = {**dict(list(seen.notices.items())[-4:]), notice: time.time()}
        seen.untold.append(notice)
        seen.lost_tips.append(seen.tip)
        seen.tip, seen.retracted = tip, seen.retracted | now
        self._write(seen)

    def follow(self, tip: str) -> None:
        """Record a pushed `tip`. Without a fetch, an older one only means that we are behind."""
        seen = self._read()
        if seen.tip not in ("", tip) and objects.is_ancestor(self._git, seen.tip, tip):
            self._advance(seen, tip)

    def lost_tips(self) -> list[str]:
        return self._read().lost_tips

    def forget_lost_tips(self) -> None:
        self._write(replace(self._read(), lost_tips=[]))

    def take_untold(self) -> list[str]:
        if (seen := self._read()).untold:
            self._write(replace(seen, untold=[]))
        return seen.untold

    def recent(self) -> list[str]:
        notices = self._read().notices
        return [text for text, at in notices.items() if abs(time.time() - at) < _TOLD_FOR_SECONDS]

    def held(self, tip: str) -> dict[str, str]:
        """The reasons of the lost retractions, by path, whose lessons are on the branch."""
        seen = self._read()
        there = objects.tree(self._git, tip, *seen.held) if seen.held else {}
        return {path: seen.retracted[path] for path in seen.held if path in there}

    def reminders(self, tip: str) -> list[str]:
        # A user's own folder is served as it stands, so nothing is promised for it.
        in_force = ", which stays in force on this node" if self._git.owned else ""
        return [
            f"The remote lost the retraction of {_name(path)}{in_force}. "
            f"To restore it for all, run `lessons retract {_name(path)} --why TEXT`."
            for path in self.held(tip)
        ]

    def with_retractions(self, tip: str) -> str:
        """The commit to serve: `tip`, or one on top of it that never leaves this node."""
        files: dict[str, bytes | None] = {}
        for path, reason in self.held(tip).items():
            text = (objects.read_file(self._git, tip, path) or b"").decode("utf-8-sig", "replace")
            try:
                files[path] = set_fields(text, {"status": "retracted", "reason": reason}).encode()
            except LessonsError:  # its front matter is broken
                files[path] = None
        if not files:
            return tip
        at = objects.read_commits(self._git, [tip])[tip].at  # so that it is the same each time
        return objects.write_commit(self._git, files, "Keep retractions\n", _COMMITTER, [tip], at)

    def _advance(self, seen: _Seen, tip: str) -> None:
        changed = {change.path for change in objects.differences(self._git, seen.tip, tip)}
        now = self._retracted_at(tip, changed)
        seen.held = [path for path in seen.held if path not in now]
        undone = changed - set(seen.held)
        seen.retracted = {p: why for p, why in seen.retracted.items() if p not in undone} | now
        seen.tip = tip
        self._write(seen)

    def _retracted_at(self, commit: str, among: Collection[str] | None = None) -> dict[str, str]:
        paths = objects.paths_with(self._git, commit, "retracted") if among is None else among
        records = [path for path in paths if path.isprintable() and layout.identify(path)]
        names = {path: objects.blob_name(self._git, commit, path) for path in records}
        found = {}
        for path, content in objects.read_all(self._git, names).items():
            if content and b"retracted" in content.lower():
                fields = front_matter.split(content.decode("utf-8-sig", "replace")).fields
                if parser.scalar(fields.get("status")).lower() == "retracted":
                    found[path] = parser.scalar(fields.get("reason"))
        return found

    def _describe(self, old: str, tip: str, held: Collection[str]) -> str:
        head = f"The remote's default branch was rewound or rewritten, from {old[:12]}."
        if not objects.resolve(self._git, old):
            return f"{head} This clone lacks that commit, so it cannot name what was lost."
        base = objects.merge_base(self._git, old, tip)
        lost = {each.path for each in objects.differences(self._git, base, old)} if base else None
        groups: dict[str, list[str]] = {}
        for change in objects.differences(self._git, old, tip):
            if lost is None or change.path in lost:
                is_back = not change.old or change.path in held
                label = "Gone" if not change.new else "Brought back" if is_back else "Changed back"
                groups.setdefault(label, []).append(_name(change.path))
        for label, names in groups.items():
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            head += f" {label}: {', '.join(names[:_MOST_NAMED])}{more}."
        step = "Each node proposes its own lost work again; the old commit is still in this clone."
        return f"{head} {step}" if groups else f"{head} No file was lost."

    def _read(self) -> _Seen:
        try:
            return _Seen(**json.loads(self._file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return _Seen()

    def _write(self, seen: _Seen) -> None:
        write_atomically(self._file, json.dumps(asdict(seen)))


def _name(path: str) -> str:
    return one_line((layout.identify(path) or ("", path))[1])
