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
_WILDCARD = r"\[.*\]|\\.|[*?]"


class Rule(NamedTuple):
    """One line of an ignore file."""

    folder: str  # that it is relative to, with a closing separator
    pattern: str
    literals: tuple[str, ...]  # its fixed text, with a slash wherever a name starts or ends

    def may_match(self, names: str) -> bool:
        """A quick test. `names` has a slash before and after each."""
        return all(map(names.__contains__, self.literals))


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
    """Those of its last name come last."""
    names = pattern.removeprefix("!").rstrip().strip("/").split("/")
    return tuple(
        filter(None, (part for name in names for part in re.split(_WILDCARD, f"/{name}/")))
    )


def rules_above(folder: Path) -> list[Rule]:
    """Those of the enclosing repository. A folder that was asked for is read even if ignored."""
    chain = [folder, *folder.parents]
    top = next((n for n, each in enumerate(chain) if os.path.lexists(each / ".git")), None)
    if top is None:
        return []
    rules = rules_in(chain[top] / ".git" / "info" / "exclude", chain[top])
    for parent in reversed(chain[1 : top + 1]):
        rules += rules_in(parent / IGNORE_FILE, parent)
    return [r for r in rules if not (top and r.may_match(f"{folder}/"[len(r.folder) - 1 :]))]


def is_ignored(rules: Sequence[Rule], path: str, is_folder: bool) -> bool:
    """The last rule that matches decides."""
    for rule in reversed(rules):
        inside = path[len(rule.folder) :]
        # The folders above it were judged before, so a rule must end on its own name.
        is_likely = f"/{inside}/".endswith(rule.literals[-1]) and rule.may_match(f"/{inside}/")
        if is_likely and (spec := _compiled(rule.pattern)):
            verdict = spec.check_file(inside + "/" * is_folder).include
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
