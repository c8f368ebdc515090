"""A corpus's settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lessonbook.errors import LessonsError, require_format

FORMAT = 1
SETTINGS_FILE = "lessons.toml"
SHARE_LEVELS = ("off", "explicit", "counts", "all")
SEVERITIES = ("low", "medium", "high", "critical")
ForgeKind = Literal["github", "gitea", "git"]


class Settings(NamedTuple):
    id: str = ""
    maintainer_emails: tuple[str, ...] = ()
    maintainer_logins: tuple[str, ...] = ()
    forge: ForgeKind = "git"
    install: str = ""
    share: str = "explicit"
    projects: tuple[str, ...] | None = None  # None for the default, which the remote gives
    trust: bool = False
    decay_days: int = 180
    allowed_secrets: tuple[str, ...] = ()
    sources: object = ()  # as written, since a faulty one must not stop a node
    start_lessons: int = 5
    hold_out: float = 0.1
    stopping_severities: tuple[str, ...] = SEVERITIES[-2:]


def parse_toml(data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise LessonsError(f"{SETTINGS_FILE} is not TOML in UTF-8: {error}. Correct it.") from None


def read_settings(root: Path) -> Settings:
    file = root / SETTINGS_FILE
    return settings_from(parse_toml(file.read_bytes())) if file.is_file() else Settings()


def settings_from(table: Mapping[str, Any]) -> Settings:
    require_format(table.get("format", FORMAT), FORMAT, SETTINGS_FILE)
    journal = _typed(table, "journal", {}, "a table")
    maintainers = _typed(table, "maintainers", [], "a list")
    if not all(isinstance(person, dict) for person in maintainers):
        raise _invalid("maintainers", 'a list of { email = "…", login = "…" }')
    id = _typed(table, "id", "", "text in quotes")
    if not re.fullmatch(r"[\w-]{0,64}", id):
        raise _invalid("id", "up to 64 letters, digits and hyphens")
    allowed = _typed(_typed(table, "secrets", {}, "a table"), "allow", [], "a list")
    if "projects" in journal:  # ignoring it would share more than its author meant
        raise _invalid("projects", "above the first table, and not under [journal]")
    projects = table.get("projects", [])
    if not isinstance(projects, list) or not all(isinstance(pattern, str) for pattern in projects):
        raise _invalid("projects", 'a list such as ["acme/*"]')
    hooks = _typed(table, "hooks", {}, "a table")
    hold_out, start_lessons = hooks.get("hold_out", 0.1), hooks.get("start_lessons", 5)
    if type(hold_out) not in (int, float) or not 0 <= hold_out <= 1:
        raise _invalid("hold_out", "a number from 0 to 1")
    if type(start_lessons) is not int or start_lessons < 0:
        raise _invalid("start_lessons", "a whole number, 0 or more")
    levels = (*SEVERITIES, "never")
    stop_from = levels.index(_choice(hooks, "stop_from", "high", levels))
    return Settings(
        id=id,
        maintainer_emails=tuple(str(p["email"]).lower() for p in maintainers if p.get("email")),
        maintainer_logins=tuple(str(p["login"]) for p in maintainers if p.get("login")),
        forge=_choice(table, "forge", "git", ("github", "gitea", "git")),
        install=_typed(table, "install", "", "text in quotes"),
        share=_choice(journal, "share", "explicit", SHARE_LEVELS),
        projects=tuple(projects) if "projects" in table else None,
        trust=_typed(journal, "trust", False, "true or false, without quotes"),
        decay_days=_typed(journal, "decay_days", 180, "a whole number"),
        allowed_secrets=tuple(map(str, allowed)),
        sources=table.get("sources", ()),
        start_lessons=start_lessons,
        hold_out=hold_out,
        stopping_severities=SEVERITIES[stop_from:],
    )


def least_shared(*levels: str) -> str:
    """The lowest of the levels that are given: a node can share less than its corpus asks."""
    chosen = [level.strip().lower() for level in levels if level.strip()]
    for level in chosen:
        if level not in SHARE_LEVELS:
            step = "Use off, explicit, counts or all."
            raise LessonsError(f"{level!r} is no level of sharing. {step}")
    return min(chosen, key=SHARE_LEVELS.index)


def _typed(table: Mapping[str, Any], key: str, default: Any, expected: str) -> Any:
    value = table.get(key, default)
    if type(value) is not type(default):
        raise _invalid(key, expected)
    return value


def _choice(table: Mapping[str, Any], key: str, default: str, choices: tuple[str, ...]) -> Any:
    value = str(table.get(key, default)).lower()
    if value not in choices:
        raise _invalid(key, f"one of {', '.join(choices)}")
    return value


def _invalid(key: str, expected: str) -> LessonsError:
    return LessonsError(f"In {SETTINGS_FILE}, `{key}` must be {expected}. Correct it.")
