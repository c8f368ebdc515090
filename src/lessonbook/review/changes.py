"""Turns the files that an author names into changes, as they will stand once approved."""

import os
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.git.objects import identity, read_commits, tree
from lessonbook.git.remote import Remote
from lessonbook.git.runner import Git
from lessonbook.records import front_matter, layout, lint, parser
from lessonbook.records.layout import SKILL_FILE, comparable_text, identify
from lessonbook.records.model import Record
from lessonbook.records.secrets import Gate
from lessonbook.records.writer import set_fields, today
from lessonbook.review import known_queue, merge
from lessonbook.review.drafts import Drafts
from lessonbook.review.outbox import Change, ItemKind, OutboxItem, digest
from lessonbook.review.proposals import agent_of, is_retraction, title_for
from lessonbook.search.searcher import Searcher
from lessonbook.text import name_key, one_line, read_bounded, read_text

_SKILL_FOLDERS = ("scripts", "references", "assets")
NamedFile = tuple[Path, Path | None]  # with the SKILL.md that it belongs to


def expand(named: Path) -> list[NamedFile]:
    """The files that a name stands for."""
    if not named.is_dir():
        if not _is_skill(named):
            return [(named, None)]
        # A lone SKILL.md in a scratch folder must not take its neighbours along.
        whole = named.parent.parent.parent.name == "skills"
        return [(file, named) for file in (_files(named.parent) if whole else [named])]
    files = _files(named)
    skills = {file.parent: file for file in reversed(files) if _is_skill(file)}
    found = {f: next((skills[p] for p in f.parents[::-1] if p in skills), None) for f in files}
    return [(f, skill) for f, skill in found.items() if skill or identify(f"lessons/{f.name}")]


def left_out(files: Sequence[NamedFile]) -> Iterator[str]:
    """A warning for each skill whose folder holds something that is not sent."""
    sent = {file for file, _ in files}
    kept = sent | {folder for file, skill in files if skill for folder in file.parents}
    for skill in dict.fromkeys(skill for _, skill in files if skill):
        if missed := [p.relative_to(skill.parent).as_posix() for p in _beside(skill, kept)]:
            yield (
                f"Not sent from {skill.parent}: {one_line(', '.join(missed), 300)}. Naming a "
                "skill's folder sends its files, except links, hidden files and __pycache__."
            )


def files_left_published(git: Git, changes: Sequence[Change], tip: str) -> list[str]:
    """A warning, if a skill was proposed as a folder that lacks some of its published files."""
    paths = {change.path for change in changes}
    folders = [path.rpartition("/")[0] for path in paths if path.endswith(f"/{SKILL_FILE}")]
    whole = [f for f in folders if sum(path.startswith(f"{f}/") for path in paths) > 1]
    left = sorted(tree(git, tip, *whole).keys() - paths) if whole else []
    names = one_line(", ".join(left), 300)
    return [f"Proposing deletes nothing, so these stay published: {names}."] if left else []


def read_admitted(file: Path, skill: Path | None, gate: Gate, *, redact: bool) -> str | bytes:
    """A file's text, or an asset's bytes, once the secret gate has passed it."""
    if skill and layout.is_asset(path := f"skills/{file.name}", content := read_bounded(file)):
        try:
            comparable_text(path, content)
        except LessonsError as error:
            raise LessonsError(f"Cannot send {file}. {error}") from None
        if not (secrets := gate.find(layout.readable_parts(content))):
            return content
        if b"\0" in content or content.decode(errors="ignore").encode() != content:
            raise LessonsError(
                f"There is a secret in {file} ({secrets[0].kind}), so nothing was sent. Remove it: "
                f"only text can be masked. {secrets[0].advice}"
            )
    return gate.admit(read_text(file), str(file), redact=redact)


def _is_skill(file: Path) -> bool:
    """Whether it is a SKILL.md in any letter case. `skill.md` may be a lesson."""
    may_be = file.name.upper() == SKILL_FILE.upper() and file.is_file()
    return file.name == SKILL_FILE or (may_be and b"\ndescription:" in read_bounded(file))


def _files(folder: Path) -> list[Path]:
    hidden = {*folder.rglob(".*"), *folder.rglob("__pycache__")}
    plain = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    return sorted(file for file in plain if hidden.isdisjoint([file, *file.parents]))


def _beside(skill: Path, kept: set[Path]) -> Iterator[Path]:
    """The paths that are not sent. Beside a lone SKILL.md, only a skill's usual folders count."""
    folders = sorted(p for p in kept if p.is_dir() and p.is_relative_to(skill.parent))
    on_top = (p for p in skill.parent.glob("[!.]*") if p.is_file() and not p.is_symlink())
    is_lone = not kept.issuperset(on_top)
    for path in (path for folder in folders for path in sorted(folder.iterdir())):
        if path not in kept and (not is_lone or path.name in _SKILL_FOLDERS):
            yield path


@dataclass(frozen=True)
class ChangeBuilder:
    root: Path
    drafts: Drafts
    items: Sequence[OutboxItem]
    git: Git
    served: str  # the commit that the corpus's files were at before the user's edits
    searcher: Searcher
    agent: str

    def change(self, file: Path, skill: Path | None, content: str | bytes) -> Change:
        """`skill` is the SKILL.md that `file` belongs with, if any. Bytes are an asset of it."""
        path, base = self._place(file, content if isinstance(content, str) else "", skill)
        if base is None and not skill and (spelled := self._in_existing_folder(path)) != path:
            if self.drafts.path_of(file):
                file, path = self.drafts.move(path, spelled), spelled
            elif not file.is_relative_to(self.root):
                path = spelled
        final = text = content if isinstance(content, str) else comparable_text(path, content)
        if base is None and not self.drafts.path_of(file):
            # The author may have gone on editing a file that was approved.
            approved = (c for item, c in self._earlier() if item.state == "published")
            base = next((c.text for c in approved if (c.path, c.source) == (path, str(file))), None)
        kind, _ = identify(path) or ("", "")
        if kind == "lesson" and text != base and not front_matter.split(text).faults:
            earlier = next((c.text for _, c in self._earlier() if c.path == path), None)
            final = self._as_published(text, base, earlier)
        has_mode = skill and file != skill and os.name != "nt"
        executable = bool(file.stat().st_mode & 0o100) if has_mode else None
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
        record = skill or file
        if record.is_relative_to(self.root) and identify(record.relative_to(self.root).as_posix()):
            path = file.relative_to(self.root).as_posix()
            return path, merge.text_at(self.git, self.served, path)
        if skill:
            above = skill.parent.parent
            domain = above.name if above.parent.name == "skills" else "general"
            folder = f"skills/{layout.domain_folder(domain)}"
            return f"{folder}/{file.relative_to(above).as_posix()}", None
        return self._place_lesson(file, parser.parse_text(text, file.stem)), None

    def _place_lesson(self, file: Path, new: Record) -> str:
        for _, change in self._earlier():
            old = parser.parse_text(change.text, "")
            # A scratch file is used again for other lessons, so its name alone proves nothing.
            same = [change.source == str(file), old.title == new.title, old.problem == new.problem]
            looks_alike = change.path.startswith("lessons/") and sum(same) >= 2
            is_revision = new.uid == old.uid if new.uid else looks_alike
            if is_revision:
                return change.path
        found = self.searcher.find(new.uid, ("reviewed",)) if new.uid else ()
        if published := next((each.record for each in found if each.record.uid == new.uid), None):
            raise LessonsError(
                f"{file} has the uid of {published.id}, but not the version it began from, so it "
                f"could undo newer work. Run `lessons edit {published.id}` and change that draft, "
                "or remove `uid` if this is a new lesson."
            )
        return layout.path_of(layout.new_lesson_id(new.domain, new.title, new.uid))

    def _earlier(self) -> list[tuple[OutboxItem, Change]]:
        """The changes that were proposed before, newest first."""
        proposals = (item for item in reversed(self.items) if item.kind == "change")
        return [(item, change) for item in proposals for change in item.changes]

    def _as_published(self, text: str, base: str | None, earlier: str | None) -> str:
        fields, record = front_matter.split(text).fields, parser.parse_text(text, "")
        known = front_matter.split(base or earlier or "").fields
        fresh = {"uid": layout.random_id(), "author": self.agent, "created": today()}
        values = {key: known.get(key) or ("" if base else new) for key, new in fresh.items()}
        updates = {key: value for key, value in values.items() if value and not fields.get(key)}
        if parser.scalar(fields.get("status")).lower() in ("", "draft"):
            updates["status"] = "published"
        if parser.scalar(fields.get("evidence_level")).upper() in ("", "E0"):
            updates["evidence_level"] = "E0" if lint.stays_at_e0(record) else "E1"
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
    return revised if before == after else revised.requeued()


def records_of(changes: Sequence[Change]) -> list[Record]:
    named = ((change, identify(change.path)) for change in changes)
    return [parser.parse_text(change.text, name[1], kind=name[0]) for change, name in named if name]


def title_of(changes: Sequence[Change]) -> str:
    return title_for(records_of(changes), all(change.base is None for change in changes))


def adopted_item(remote: Remote, proposal: known_queue.KnownProposal) -> OutboxItem:
    """The outbox item for a proposal that its agent sent from another node."""
    git, id, commit = remote.git, proposal.id, proposal.commit
    author, head = identity(git), read_commits(git, [commit]).get(commit)
    if not head or not proposal.is_from_outbox:
        raise LessonsError(f"{id} was not sent with `propose`. Change it with git.")
    # An agent's name is only what a commit claims, and revising it signs it off anew.
    if head.author.email.lower() != author.email.lower():
        raise LessonsError(
            f"{id} was sent as {one_line(head.author.email)}, and this node commits as "
            f"{author.email}. Rework it under that git identity."
        )
    sent = merge.Merge(git, remote.tip(), commit)
    base, files = sent.base, sent.files
    if any(not blob or not blob.is_file or layout.path_fault(path) for path, blob in files.items()):
        message = f"{id} deletes files or holds odd ones. Change it on its branch with git."
        raise LessonsError(message)
    found = (merge.as_change(git, commit, path, merge.text_at(git, base, path)) for path in files)
    changes, first = tuple(replace(c, delivered=c.text) for c in found), sent.commits[0]
    _, _, after_title = first.message.partition("\n")
    body = f"\n\n{after_title.strip()}".rpartition("\n\nAgent: ")[0].strip()
    kind: ItemKind = "retraction" if is_retraction(sent.records) else "change"
    title, agent = one_line(first.subject), agent_of(first)
    item = OutboxItem(id, kind, title, body, agent, author.name, author.email, changes, since=base)
    return replace(item, state="sent", commits=(commit,), built=True, url=proposal.url)


def with_drafts(item: OutboxItem, drafts: Drafts) -> OutboxItem:
    """Make a draft of each file that has none, as it was proposed."""
    changes = []
    for change in item.changes:
        file = drafts.file(change.path)
        if not file.exists():
            change = replace(change, source=str(file.resolve()), typed=digest(change.content))
            drafts.keep_copy(change, change.content, ())
        changes.append(change)
    return replace(item, changes=tuple(changes))
