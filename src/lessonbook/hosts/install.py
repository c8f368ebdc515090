"""Connects a host to a corpus: for one user, or for all who clone a code repository."""

import json
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.forge.tokens import AGENT_VARIABLES, GH_LOGIN, has_agent_token
from lessonbook.hosts import HOSTS, host_home, host_named
from lessonbook.hosts.changes import (
    Change,
    content_of,
    delete_file,
    file_change,
    is_foreign,
    settings_change,
    write_file,
)
from lessonbook.hosts.fields import leading_object
from lessonbook.hosts.installed import installation, receipt_file
from lessonbook.hosts.project_scope import PROJECT_HOSTS, checked_in_commands, require_inside
from lessonbook.hosts.setup import ASSETS, NAME, SETTING_VARIABLES, Commands, Setup
from lessonbook.records.layout import STARTER
from lessonbook.state import data_home, install_receipt


@dataclass(frozen=True)
class Plan:
    host: str
    agent: str
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    receipt: dict[str, Any] | None  # what a later removal needs to know, if any profile is left
    is_removal: bool = False
    project: Path | None = None


def plan_install(
    host: str,
    *,
    corpus: Path | None,
    agent: str | None = None,
    harvest: Sequence[Path] = (),
    remove: bool = False,
    project: Path | None = None,
) -> Plan:
    """What installing or removing would change. Removing works even when the corpus is gone.

    `project` is the top of the code repository, for settings that are checked in.
    """
    host, opened = host_named(host), None if remove else LocalCorpus(corpus)
    if project:
        commands, notes = checked_in_commands(host, project, opened, agent, harvest)
        agent = ""
    else:
        agent = opened.agent(agent) if opened else agent
        commands, notes = _own_commands(host, opened, agent or "", harvest)
    setup, stored = commands.setup(), content_of(receipt_file(commands)) or b""
    receipt = leading_object(stored.decode(errors="replace"))
    notes += [] if remove else setup.notes
    if project and remove:
        setup = _without_shared_files(setup, commands, notes)
    files = {**setup.plugin, **dict(_skill(commands, remove, notes))}
    if project:
        require_inside(project, [*files, *(config.file for config in setup.configs)])
    whole = [change for path in files for change in file_change(path, files[path], remove)]
    edits = [
        change
        for config in setup.configs
        for change in settings_change(config, receipt, remove, bool(project))
    ]
    # Settings never name a plugin that is not there, even if we are interrupted.
    changes = (*edits, *whole) if remove else (*whole, *edits)
    # `status` checks that what each profile of the host needs is still there.
    profiles = receipt["profiles"] = leading_object(receipt.get("profiles"))
    profiles[str(commands.folder)] = (
        [] if project else [commands.program[0], *commands.options[1:2]]
    )
    if not project:
        receipt["agent"] = agent
    if remove:
        receipt.pop("agent", None)
        del profiles[str(commands.folder)]
        for config in setup.configs:
            receipt.pop(str(config.file), None)
    kept = receipt if profiles or receipt.keys() - {"profiles"} else None
    return Plan(host, agent or "", changes, tuple(notes), kept, remove, project)


def apply_install(plan: Plan) -> None:
    for change in plan.changes:
        if content_of(change.path) != change.before:
            raise LessonsError(
                f"{change.path} changed in the meantime, so nothing was done. Run this again."
            )
    receipt = receipt_file(Commands(plan.host, project=plan.project))
    try:
        if not plan.is_removal:
            write_atomically(receipt, json.dumps(plan.receipt))
        for change in plan.changes:
            if change.after is None:
                delete_file(change.path, plan.project or host_home(plan.host))
            else:
                write_file(change.path, change.after, 0o666 if plan.project else 0o600)
        if plan.receipt is None:
            receipt.unlink(missing_ok=True)
        elif plan.is_removal:
            write_atomically(receipt, json.dumps(plan.receipt))
    except OSError as error:
        raise LessonsError(
            f"Cannot write {error.filename}: {error.strerror}. Correct that and run this again; "
            "it carries on where it stopped."
        ) from None


def _own_commands(
    host: str, corpus: LocalCorpus | None, agent: str, harvest: Sequence[Path]
) -> tuple[Commands, list[str]]:
    options = ["--repo", str(corpus.root), "--agent", agent] if corpus else []
    notes = []
    if corpus and corpus.root == STARTER:
        notes.append("This pins the starter lessons. After `lessons join`, install again.")
    tokens = [name for name in AGENT_VARIABLES if name == "LESSONS_TOKEN" or os.environ.get(name)]
    hook_options = _harvest_options(host, harvest)
    return Commands(host, _program(), options, hook_options, _environment(), tokens=tokens), notes


def _program() -> list[str]:
    for script in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts")) / NAME):
        if script.name == NAME and script.is_file():
            return [os.path.abspath(script)]  # noqa: PTH100 (a link outlives an upgrade)
    return [sys.executable, "-P", "-m", "lessonbook"]


def _environment() -> dict[str, str]:
    chosen = {GH_LOGIN: "no"} if has_agent_token() else {}
    chosen |= {name: os.environ[name] for name in SETTING_VARIABLES if os.environ.get(name)}
    return chosen | ({"LESSONS_HOME": str(data_home())} if "LESSONS_HOME" in chosen else {})


def _harvest_options(host: str, folders: Sequence[Path]) -> list[str]:
    if folders and host == "cursor":
        raise LessonsError("Cursor's transcripts hold nothing to harvest. Leave out --harvest.")
    projects = dict.fromkeys(folder.expanduser().resolve() for folder in folders)
    for project in projects:
        if not project.is_dir():
            raise LessonsError(f"{project} is not a folder. Give --harvest a project's folder.")
    return [word for project in projects for word in ("--harvest", str(project))]


def _skill(commands: Commands, remove: bool, notes: list[str]) -> Iterator[tuple[Path, str]]:
    skill = _skill_file(commands)
    sharing = (
        o.host for o in _other_hosts(commands) if _skill_file(o).resolve() == skill.resolve()
    )
    if is_foreign(skill):
        notes.append(f"{skill} is your own skill, and stays as it is.")
    elif remove and (other := next(sharing, None)):
        notes.append(f"{skill} stays, because {other} uses the same folder.")
    else:
        yield skill, (ASSETS / "SKILL.md").read_text("utf-8")


def _skill_file(commands: Commands) -> Path:
    return commands.folder / "skills" / NAME / "SKILL.md"


def _without_shared_files(setup: Setup, commands: Commands, notes: list[str]) -> Setup:
    """Claude Code and Copilot CLI take their server from one entry of `.mcp.json`."""
    users = {c.file: other.host for other in _other_hosts(commands) for c in other.setup().configs}
    for file in (config.file for config in setup.configs if config.file in users):
        notes.append(f"The server stays in {file}, because {users[file]} uses it too.")
    return replace(setup, configs=[c for c in setup.configs if c.file not in users])


def _other_hosts(commands: Commands) -> list[Commands]:
    """Those that are installed in the same scope."""
    hosts = PROJECT_HOSTS if commands.project else HOSTS
    others = [Commands(host, project=commands.project) for host in hosts if host != commands.host]
    if commands.project:
        return [other for other in others if installation(other).hooks]
    return [other for other in others if install_receipt(other.host).is_file()]
