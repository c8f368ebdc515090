"""What Git ignores in a folder, told without starting git."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".gitignore"
_WILDCARD = r"\[.*\]|\\.|[*?/]"


class Rule(NamedTuple):
    """One line of an ignore file."""

    folder: str  # that it is relative to, with a closing separator
    pattern: str
    literals: tuple[str, ...]  # a path that lacks one of these cannot match

    def may_match(self, text: str) -> bool:
        return all(literal in text for literal in self.literals)


def rules_in(file: Path, folder: Path) -> list[Rule]:
    lines = []
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            lines = file.read_text("utf-8-sig", "replace").splitlines()
    return [
        Rule(f"{str(folder).rstrip(os.sep)}{os.sep}", line, _literals(line))
        for line in lines
        if line.strip() and not line.startswith("#")
    ]


def _literals(pattern: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(_WILDCARD, pattern.removeprefix("!").rstrip())))


def rules_above(folder: Path) -> list[Rule]:
    """Those of the enclosing repository. A folder that was asked for is read even if ignored."""
    chain = [folder, *folder.parents]
    top = next((n for n, each in enumerate(chain) if os.path.lexists(each / ".git")), None)
    if top is None:
        return []
    rules = rules_in(chain[top] / ".git" / "info" / "exclude", chain[top])
    for parent in reversed(chain[1 : top + 1]):
        rules += rules_in(parent / IGNORE_FILE, parent)
    return [rule for rule in rules if not (top and rule.may_match(str(folder)[len(rule.folder) :]))]


def is_ignored(rules: Sequence[Rule], path: str, is_folder: bool) -> bool:
    """The last rule that matches decides."""
    for rule in reversed(rules):
        inside = path[len(rule.folder) :] + "/" * is_folder
        if rule.may_match(inside) and (spec := _compiled(rule.pattern)):
            verdict = spec.check_file(inside).include
            if verdict is not None:
                return verdict
    return False


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> "GitIgnoreSpec | None":
    from pathspec import GitIgnoreSpec  # slow to import, and most folders have nothing to ignore

    try:
        return GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):  # Git passes over such a line too
        return None
