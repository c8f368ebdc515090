"""Changes to what governs a corpus: its settings, workflows, maintainers and dismissals."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from lessonbook import config
from lessonbook.errors import LessonsError
from lessonbook.git.objects import read_file
from lessonbook.git.runner import Git
from lessonbook.journal.dismissals import DISMISSALS
from lessonbook.records.lint import Finding, FindingKind
from lessonbook.sources import fleet_sources
from lessonbook.text import one_line

CONTROL_KINDS: tuple[FindingKind, ...] = ("maintainers", "settings", "workflows")
_FILES: tuple[tuple[str, FindingKind, str], ...] = (
    (r"((\.github|\.gitea|\.forgejo|\.gitlab|docs)/)?codeowners", "maintainers", "who must review"),
    (r"\.(github|gitea|forgejo)/(workflows|actions)/.*", "workflows", "what the forge runs"),
    (r"\.gitlab-ci\.yml", "workflows", "what the forge runs"),
    (r".*\.whl", "workflows", "what the workflows may install"),
    (r"(.*/)?\.git(attributes|modules)", "settings", "how nodes check files out"),
)
_KIND_OF_SETTING: dict[str, FindingKind] = {"maintainers": "maintainers", "install": "workflows"}


def is_control(finding: Finding) -> bool:
    return finding.kind in (*CONTROL_KINDS, "unusable settings")


def control_findings(git: Git, old: str, new: str, path: str) -> Iterator[Finding]:
    """What the change of one file between two commits does to these."""
    for pattern, kind, what in _FILES:
        if re.fullmatch(pattern, git.in_repository(path), re.IGNORECASE | re.DOTALL):
            yield Finding(path, 1, "warning", f"It changes {what}.", kind)
    if path.lower().startswith(f"{DISMISSALS}/"):
        yield Finding(path, 1, "warning", "It changes which flags count.", "settings")
    if path == config.SETTINGS_FILE:
        before, after = (read_file(git, commit, path) for commit in (old, new))
        if fault := settings_fault(after):
            yield Finding(path, 1, "error", fault, "unusable settings")
        yield from _changed_settings(_values(before), _values(after))


def settings_fault(content: bytes | None) -> str | None:
    """Why a fleet could not go on with these settings."""
    if content is None:
        return "It is deleted, so the corpus would have no id and no maintainer. Keep it."
    try:
        settings = config.settings_from(config.parse_toml(content))
    except LessonsError as error:
        return f"It would stop every node. {error}"
    logins = settings.maintainer_logins if settings.forge != "git" else ()
    if not any(name.strip() for name in (*settings.maintainer_emails, *logins)):
        return "It would leave no maintainer, so nothing could be approved again. Name one."
    return None


def _changed_settings(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Finding]:
    path = config.SETTINGS_FILE
    changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    for key in changed if after else ():
        old, new = (_shown(values.get(key)) for values in (before, after))
        message = f"`{one_line(key)}` changes from {old} to {new}."
        yield Finding(path, 1, "warning", message, _KIND_OF_SETTING.get(key, "settings"))
    if after and before.get("id") and "id" in changed:
        message = "With another `id`, every node loses sight of its drafts and journal. Keep it."
        yield Finding(path, 1, "error", message, "settings")
    for source in fleet_sources(after.get("sources", ())):
        if isinstance(source, LessonsError):
            yield Finding(path, 1, "error", str(source), "settings")
    if not after or not changed:
        message = "Only comments or layout change." if after else "No setting can be read from it."
        yield Finding(path, 1, "warning", message, "settings")


def _values(content: bytes | None) -> dict[str, Any]:
    """By names such as `journal.trust`."""
    values: dict[str, Any] = {}
    with suppress(LessonsError):  # settings_fault names the cause
        for key, value in config.parse_toml(content or b"").items():
            if isinstance(value, dict) and key not in ("sources", "maintainers"):
                values |= {f"{key}.{name}": inner for name, inner in value.items()}
            else:
                values[key if "." not in key else repr(key)] = value
    return values


def _shown(value: object) -> str:
    return "nothing" if value is None else json.dumps(value, default=str)
