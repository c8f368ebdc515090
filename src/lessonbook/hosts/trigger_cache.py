"""A copy of a corpus's triggers and errors, so that a quiet hook need not load the library.

It holds for one hook in one folder, while the files that it was made from stay as they were.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from lessonbook.errors import LessonsError

if TYPE_CHECKING:
    from lessonbook.corpus.local import LocalCorpus

_FORMAT = 3
_KEPT_SECONDS = 600  # for what no watched file shows, such as a new corpus inside the project
_VARIABLES = ("LESSONS_REPO", "XDG_DATA_HOME", "HOME")

# pathlib would take a fifth of such a hook's time to load.
# ruff: noqa: PTH103, PTH109, PTH111, PTH116, PTH118, PTH123


class TriggerCache:
    def __init__(self, argv: Sequence[str], folder: str) -> None:
        here = ""
        with suppress(OSError):  # the working folder was deleted
            here = os.getcwd()
        self._key = ascii([_FORMAT, *argv, folder, here, *map(os.environ.get, _VARIABLES)])
        name = int.from_bytes(self._key.encode()) % (2**61 - 1)
        self._file = os.path.join(_folder(), f"{name:x}.json")

    def rule_out(self, line: str) -> bool:
        """Whether it is certain that no trigger matches."""
        stored = self._current()
        if not stored or not (triggers := stored["triggers"]):
            return bool(stored)  # a stale copy rules nothing out
        from lessonbook.shell.parse import parse_commands

        commands = [each for each in parse_commands(line) if each.program in triggers]
        if not commands:
            return True
        from lessonbook.shell.triggers import matches

        return not any(matches(t, each) for each in commands for t in triggers[each.program])

    def may_quote(self, words: list[str]) -> bool:
        """Whether some lesson's error may stand in a text with these words and pairs of words."""
        if not (stored := self._current()):
            return True
        return any(f"\n{word}\n" in stored["errors"].get(word[:2], "") for word in set(words))

    def renew(self, corpus: "LocalCorpus") -> None:
        """Replace a stale copy. The files are stamped first, so no change meanwhile is missed."""
        from pathlib import Path

        from lessonbook.actions.preflight import triggers_by_program
        from lessonbook.advice.answers import SERVED_LANES
        from lessonbook.corpus.local import watched_files
        from lessonbook.files import delete_older, write_atomically

        if not corpus.has_consent or self._current():
            return
        with suppress(LessonsError, OSError):  # the next hook is only slower
            stamps = {file: _stamp(file) for file in map(str, watched_files(corpus))}
            stored = {"key": self._key, "at": time.time(), "files": stamps}
            stored["triggers"] = triggers_by_program(corpus, SERVED_LANES)
            # One string for each pair of first letters is read and searched quicker than a list.
            errors: dict[str, str] = {}
            for anchor in corpus.searcher.error_anchors(SERVED_LANES):
                errors[anchor[:2]] = errors.get(anchor[:2], "\n") + f"{anchor}\n"
            stored["errors"] = errors
            os.makedirs(_folder(), 0o700, exist_ok=True)
            delete_older(Path(_folder()), _KEPT_SECONDS)
            write_atomically(Path(self._file), json.dumps(stored), 0o600)

    def _current(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            with open(self._file, "rb") as file:
                stored = json.loads(file.read())
            if (
                stored["key"] == self._key
                and 0 <= time.time() - stored["at"] < _KEPT_SECONDS
                and all(_stamp(file) == stamp for file, stamp in stored["files"].items())
            ):
                return dict(stored)
        return None


def _stamp(file: str) -> str:
    with suppress(OSError):
        stat = os.stat(file)
        return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
    return ""


def _folder() -> str:
    """The cache folder of Linux on every system, since platformdirs is too slow to load."""
    if home := os.environ.get("LESSONS_HOME"):
        return os.path.expanduser(f"{home}/cache/triggers")
    return os.path.expanduser(f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/lessons/triggers")
