"""Turns the files that an author names into changes, as they will stand once approved."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.records.assets import comparable_text
from lessonbook.records.compose import today
from lessonbook.records.front_matter import split
from lessonbook.records.layout import domain_folder, identify, new_lesson_id, path_of, random_id
from lessonbook.records.lint import stays_at_e0
from lessonbook.records.model import Record
from lessonbook.records.parser import parse_text, scalar
from lessonbook.records.writer import set_fields
from lessonbook.review.drafts import Drafts
from lessonbook.review.named_files import is_executable
from lessonbook.review.outbox import Change, OutboxItem, digest
from lessonbook.review.proposal_files import title_for
from lessonbook.text import name_key


@dataclass(frozen=True)
class ChangeBuilder:
    root: Path
    drafts: Drafts
    items: Sequence[OutboxItem]
    checked_out: Callable[[str], str | None]  # a corpus path's text before the user's edits
    published: Callable[[str], Record | None]  # by uid
    agent: str

    def change(self, file: Path, content: str | bytes, skill: Path | None = None) -> Change:
        """`skill` is the SKILL.md that `file` belongs with, if any. Bytes are an asset of it."""
        path, base = self._place(file, content if isinstance(content, str) else "", skill)
        if base is None and not skill and (spelled := self._in_existing_folder(path)) != path:
            if self.drafts.path_of(file):
                file, path = self.drafts.move(path, spelled), spelled
            elif not file.is_relative_to(self.root):
                path = spelled
        text = content if isinstance(content, str) else comparable_text(path, content)
        if base is None and not self.drafts.path_of(file):
            # The author may have gone on editing a file that was approved.
            approved = (c for item, c in self._earlier() if item.state == "published")
            base = next((c.text for c in approved if (c.path, c.source) == (path, str(file))), None)
        final = text
        kind, _ = identify(path) or ("", "")
        if kind == "lesson" and text != base and not split(text).faults:
            earlier = next((c.text for _, c in self._earlier() if c.path == path), None)
            final = self._as_published(text, base, earlier)
        executable = is_executable(file) if skill and file != skill else None
        asset = None if isinstance(content, str) else b64encode(content).decode()
        return Change(path, final, base, str(file), digest(content), None, executable, asset)

    def _in_existing_folder(self, path: str) -> str:
        """`lessons/git/x.md` belongs in `lessons/Git/` where the corpus has that."""
        folder, _, name = path.rpartition("/")
        above = self.root / folder.rpartition("/")[0]
        there = [each.relative_to(self.root).as_posix() for each in above.glob("*/")]
        same = [each for each in there if name_key(each) == name_key(folder)]
        return f"{same[0]}/{name}" if same and folder not in same else path

    def _place(self, file: Path, text: str, skill: Path | None) -> tuple[str, str | None]:
        if path := self.drafts.path_of(file):
            return path, self.drafts.base(path)
        if (skill or file).is_relative_to(self.root):
            path = file.relative_to(self.root).as_posix()
            if identify((skill or file).relative_to(self.root).as_posix()):
                return path, self.checked_out(path)
        if skill:
            above = skill.parent.parent
            domain = domain_folder(above.name) if above.parent.name == "skills" else "general"
            inside = file.relative_to(above).as_posix()
            return f"skills/{domain}/{inside}", None
        return self._place_lesson(file, parse_text(text, file.stem)), None

    def _place_lesson(self, file: Path, new: Record) -> str:
        for _, change in self._earlier():
            old = parse_text(change.text, "")
            # A scratch file is used again for other lessons, so its name alone proves nothing.
            same = [change.source == str(file), old.title == new.title, old.problem == new.problem]
            looks_alike = change.path.startswith("lessons/") and sum(same) >= 2
            is_revision = new.uid == old.uid if new.uid else looks_alike
            if is_revision:
                return change.path
        if new.uid and (published := self.published(new.uid)):
            raise LessonsError(
                f"{file} has the uid of {published.id}, but not the version it began from, so it "
                f"could undo newer work. Run `lessons edit {published.id}` and change that draft, "
                "or remove `uid` if this is a new lesson."
            )
        return path_of(new_lesson_id(new.domain, new.title, new.uid))

    def _earlier(self) -> list[tuple[OutboxItem, Change]]:
        """The changes that were proposed before, newest first."""
        proposals = (item for item in reversed(self.items) if item.kind == "change")
        return [(item, change) for item in proposals for change in item.changes]

    def _as_published(self, text: str, base: str | None, earlier: str | None) -> str:
        fields, record = split(text).fields, parse_text(text, "")
        known = split(base or earlier or "").fields
        fresh = {"uid": random_id(), "author": self.agent, "created": today()} if not base else {}
        updates = {
            key: value
            for key in ("uid", "author", "created")
            if not fields.get(key) and (value := known.get(key) or fresh.get(key))
        }
        if scalar(fields.get("status")).lower() in ("", "draft"):
            updates["status"] = "published"
        if scalar(fields.get("evidence_level")).upper() in ("", "E0"):
            updates["evidence_level"] = "E0" if stays_at_e0(record) else "E1"
        final = set_fields(text, updates)
        return set_fields(final, {"updated": today()}) if base and final != base else final


def revise(item: OutboxItem, changes: Sequence[Change]) -> OutboxItem:
    """The open proposal with these changes in it, queued again if they differ."""
    merged = {change.path: change for change in item.changes}
    for change in changes:
        old = merged.get(change.path)
        delivered = (old.delivered or (old.text if item.direct else None)) if old else None
        merged[change.path] = replace(change, delivered=delivered)
    revised = replace(item, changes=tuple(merged.values()))
    before, after = ([(c.text, c.base, c.executable) for c in p.changes] for p in (item, revised))
    if before == after:
        return revised
    return replace(revised, state="queued", built=False, reason="")


def records_of(changes: Sequence[Change]) -> list[Record]:
    named = ((change, identify(change.path)) for change in changes)
    return [parse_text(change.text, name[1], kind=name[0]) for change, name in named if name]


def title_of(changes: Sequence[Change]) -> str:
    return title_for(records_of(changes), all(change.base is None for change in changes))
