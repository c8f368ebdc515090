"""GitPython's `Repo`, with its commands run by our runner. It is slow to import.

Its other readers are not used, since each fails on a repository that git accepts:
- `diff` drops or garbles a name that is not UTF-8, holds a newline or starts with a colon;
- its refs stop resolving once a packed ref's name is not UTF-8, and any node can push one;
- `Commit` and `Tree`, and so `iter_commits` and `merge_base`, cannot hold a SHA-256 id;
- its config reader leaves the escapes in a URL.
"""

from collections.abc import Callable
from typing import Any

import git


class GuardedRepo(git.Repo):
    def __init__(self, run: Callable[..., Any], start: Callable[..., Any]) -> None:
        # Repo's own search for the folder obeys an inherited GIT_COMMON_DIR, so git does that.
        self.git = _Commands(run, start)


class _Commands(git.Git):
    def __init__(self, run: Callable[..., Any], start: Callable[..., Any]) -> None:
        super().__init__()
        self._run, self._start = run, start

    def execute(self, command: Any, *_: Any, **options: Any) -> Any:
        if options.get("as_process"):
            return self._start(*command[1:])
        outcome = self._run(*command[1:])
        if outcome.code:
            raise git.GitCommandError(command[:2], outcome.code, outcome.complaint)
        return outcome.stdout.decode(errors="surrogateescape")

    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        sha, kind, size = header_line.split()  # GitPython's own takes only SHA-1 ids
        return sha, kind, int(size)
