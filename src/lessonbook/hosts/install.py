"""Connects a host to a corpus. All changes are planned first, so a refusal leaves none behind."""

import difflib
import json
import os
import shutil
import stat
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lessonbook.corpus.local import LocalCorpus
from lessonbook.corpus.location import STARTER
from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.hosts import HOSTS, host_home, host_module, host_named
from lessonbook.hosts.entries import add_entry, describe, remove_entry
from lessonbook.hosts.fields import field, leading_object
from lessonbook.hosts.settings.document import MISSING, Document
from lessonbook.hosts.setup import ASSETS, NAME, OURS, Commands, Config, Setup
from lessonbook.records.secrets import Gate
from lessonbook.state import data_home, install_receipt

# Hosts start servers with a filtered environment, and every process must find the same state.
_PASSED_ON = ("LESSONS_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "LESSONS_SHARE")


@dataclass(frozen=True)
class Change:
    """`before` and `after` are None where there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    diff: str

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "edit"


@dataclass(frozen=True)
class Plan:
    host: str
    agent: str
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    receipt: dict[str, Any] | None  # what a later removal needs to know, if any profile is left
    is_removal: bool = False


def plan_install(
    host: str,
    *,
    corpus: Path | None,
    agent: str | None = None,
    harvest: Sequence[Path] = (),
    remove: bool = False,
) -> Plan:
    """What installing or removing would change. Removing works even when the corpus is gone."""
    host, options, notes = host_named(host), [], []
    if not remove:
        opened = LocalCorpus(corpus)
        agent = opened.agent(agent)
        options = ["--repo", str(opened.root), "--agent", agent]
        if opened.root == STARTER:
            notes.append("This pins the starter lessons. After `lessons join`, install again.")
    commands = Commands(host, _program(), options, _harvest_options(host, harvest), _environment())
    setup: Setup = host_module(host, "install").setup(commands)
    receipt = leading_object((_read(install_receipt(host)) or b"").decode(errors="replace"))
    notes += [] if remove else setup.notes
    files = dict(setup.plugin)
    if _is_foreign(skill := _skill_file(host)):
        notes.append(f"{skill} is your own skill, and stays as it is.")
    elif remove and (other := _other_user_of(skill, host)):
        notes.append(f"{skill} stays, because {other} uses the same folder.")
    else:
        files[skill] = (ASSETS / "SKILL.md").read_text("utf-8")
    whole = [change for path in files for change in _file_change(path, files[path], remove)]
    edits = [change for each in setup.configs for change in _edit(each, receipt, remove)]
    # Settings never name a plugin that is not there, even if we are interrupted.
    changes = (*edits, *whole) if remove else (*whole, *edits)
    # `status` checks that what each profile of the host needs is still there.
    profiles = receipt["profiles"] = leading_object(receipt.get("profiles"))
    profiles[str(host_home(host))] = [commands.program[0], *options[1:2]]
    if remove:
        del profiles[str(host_home(host))]
        for config in setup.configs:
            receipt.pop(str(config.file), None)
    is_needed = profiles or receipt.keys() - {"profiles"}
    return Plan(host, agent or "", changes, tuple(notes), receipt if is_needed else None, remove)


def apply_install(plan: Plan) -> None:
    for change in plan.changes:
        if _read(change.path) != change.before:
            raise LessonsError(
                f"{change.path} changed in the meantime, so nothing was done. Run this again."
            )
    receipt = install_receipt(plan.host)
    try:
        if not plan.is_removal:
            write_atomically(receipt, json.dumps(plan.receipt))
        for change in plan.changes:
            if change.after is None:
                _delete(change.path, host_home(plan.host))
            else:
                _write(change.path, change.after)
        if plan.receipt is None:
            receipt.unlink(missing_ok=True)
        elif plan.is_removal:
            write_atomically(receipt, json.dumps(plan.receipt))
    except OSError as error:
        raise LessonsError(
            f"Cannot write {error.filename}: {error.strerror}. Correct that and run this again; "
            "it carries on where it stopped."
        ) from None


def _program() -> list[str]:
    for script in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts")) / NAME):
        if script.name == NAME and script.is_file():
            return [os.path.abspath(script)]  # noqa: PTH100 (a link outlives an upgrade)
    return [sys.executable, "-P", "-m", "lessonbook"]


def _environment() -> dict[str, str]:
    chosen = {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}
    return chosen | ({"LESSONS_HOME": str(data_home())} if "LESSONS_HOME" in chosen else {})


def _harvest_options(host: str, folders: Sequence[Path]) -> list[str]:
    if folders and host == "cursor":
        raise LessonsError("Cursor's transcripts hold nothing to harvest. Leave out --harvest.")
    projects = dict.fromkeys(folder.expanduser().resolve() for folder in folders)
    for project in projects:
        if not project.is_dir():
            raise LessonsError(f"{project} is not a folder. Give --harvest a project's folder.")
    return [word for project in projects for word in ("--harvest", str(project))]


def _skill_file(host: str) -> Path:
    return host_home(host) / "skills" / NAME / "SKILL.md"


def _other_user_of(skill: Path, host: str) -> str | None:
    installed = (other for other in HOSTS if other != host and install_receipt(other).is_file())
    return next((o for o in installed if _skill_file(o).resolve() == skill.resolve()), None)


def _is_foreign(path: Path) -> bool:
    content = _read(path)
    return content is not None and OURS.encode() not in content


def _file_change(path: Path, content: str, remove: bool) -> Iterator[Change]:
    if _is_foreign(path):
        if remove:
            return
        raise LessonsError(
            f"{path} was not written by lessons, so nothing was changed. Move it and try again."
        )
    before, after = _read(path), None if remove else content.encode()
    lines = ((side or b"").decode(errors="replace").splitlines() for side in (before, after))
    yield from _change(path, before, after, *lines)


def _edit(config: Config, receipt: dict[str, Any], remove: bool) -> Iterator[Change]:
    before = _read(config.file)
    if remove and before is None:
        return
    document = Document(config.file, before or b"", config.syntax)
    old_lines = [line for entry in config.entries for line in describe(document, entry)]
    known = receipt.get(str(config.file)) if old_lines else None
    created = field(known, "created") is True or before is None
    blanks = leading_object(field(known, "blanks"))
    receipt[str(config.file)] = {"created": created, "blanks": blanks}
    for key, value in config.required.items():
        if not remove and document.get((key,)) is MISSING:
            document.put((key,), value)
    for entry in config.entries:
        (remove_entry if remove else add_entry)(document, entry, blanks)
    new_lines = [line for entry in config.entries for line in describe(document, entry)]
    has_comments = any(mark in document.text for mark in "#/")
    unused = created and document.data == config.required and not has_comments
    after = None if unused and not config.file.is_symlink() else document.content
    yield from _change(config.file, before, after, old_lines, new_lines)


def _change(
    path: Path, before: bytes | None, after: bytes | None, old: list[str], new: list[str]
) -> Iterator[Change]:
    if before == after:
        return
    if before is not None and not os.access(path, os.W_OK):
        raise LessonsError(f"{path} is read-only, so nothing was changed. Make it writable.")
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]  # without the file's names
    diff = "\n".join(line for line in lines if not line.startswith("@@"))
    yield Change(path, before, after, Gate().redact(diff))


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LessonsError(
            f"Cannot read {path}: {error.strerror}. Correct that and run this again."
        ) from None


def _write(path: Path, content: bytes) -> None:
    """Write through a link, as to a folder of dotfiles, and keep the file's mode and owner."""
    target = path.resolve()
    old = target.stat() if target.exists() else None
    write_atomically(target, content, 0o600)
    if old:
        target.chmod(stat.S_IMODE(old.st_mode))
        if old.st_uid != target.stat().st_uid:
            os.chown(target, old.st_uid, old.st_gid)


def _delete(path: Path, home: Path) -> None:
    path.unlink()
    if path.suffix == ".py":
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in path.parents:
            if home in folder.parents:
                folder.rmdir()
