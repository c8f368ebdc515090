"""Keeps the syncs of a whole fleet within GitHub's limits, which all its nodes share.

ETags are not enough: the list of pull requests changes with every push to the repository, and
an unchanged list is free only with a token. Fetching costs no quota, so between two polls of the
API a node goes by the proposals' branches.
"""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lessonbook.files import write_atomically
from lessonbook.git.objects import read_commits
from lessonbook.git.remote import Remote
from lessonbook.journal.exchange import JOURNAL_REFS
from lessonbook.review.backend import PROPOSAL_REFS
from lessonbook.review.outbox import OutboxItem, digest

_POLL_EVERY_SECONDS = 15 * 60
_JOURNAL_PUSHES_A_MINUTE = 4  # GitHub advises at most 6 pushes of any kind


@dataclass(frozen=True)
class _Poll:
    at: float
    open_commits: list[str]
    branch_commits: list[str]
    refs_digest: str = ""


class GitHubLimits:
    def __init__(self, file: Path, remote: Remote, *, has_token: bool, trust: bool) -> None:
        self._file, self._remote = file, remote
        self._has_token, self._trust = has_token, trust
        self._refs_digest = ""

    def claim_poll(self, items: Sequence[OutboxItem], *, background: bool) -> bool:
        """Whether this sync asks the API. A poll counts even if it then fails."""
        last, waiting = self._last(), [item for item in items if item.is_open]
        untried = any(item.state == "queued" and not item.reason for item in waiting)
        recent = last and 0 <= time.time() - last.at < _POLL_EVERY_SECONDS
        if background and recent and not untried:
            return False
        if not self._has_token and not waiting:
            self._refs_digest = digest(self._remote.advertised("refs/pull/*", f"{PROPOSAL_REFS}*"))
            # Closing a pull request may move no ref, and hooks must stop showing it.
            shown = last and last.open_commits and self._trust
            if last and last.refs_digest == self._refs_digest and not shown:
                return False
        self._save(replace(last or _Poll(0, [], self._branch_commits()), at=time.time()))
        return True

    def note_poll(self, open_commits: Sequence[str]) -> None:
        """Only a sync restarts the timer: it alone sends the journal that waits for a poll."""
        last, branches = self._last(), self._branch_commits()
        self._save(_Poll(last.at if last else 0, list(open_commits), branches, self._refs_digest))

    def presumed_open(self) -> list[str]:
        """The commits of the last poll, less the branches that have gone, plus the new ones."""
        last = self._last() or _Poll(0, [], [])
        before, now = set(last.branch_commits), set(self._branch_commits())
        commits = set(last.open_commits) - (before - now) | (now - before)
        return list(read_commits(self._remote.git, commits))  # a new clone may lack some

    def is_busy(self) -> bool:
        """Whether the fleet has used up this minute's pushes of journals."""
        newest = read_commits(self._remote.git, self._remote.refs(JOURNAL_REFS).values())
        recent = [commit for commit in newest.values() if abs(time.time() - commit.at) < 60]
        return len(recent) >= _JOURNAL_PUSHES_A_MINUTE

    def _branch_commits(self) -> list[str]:
        return list(self._remote.refs(PROPOSAL_REFS).values())

    def _last(self) -> _Poll | None:
        try:
            return _Poll(**json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _save(self, poll: _Poll) -> None:
        with suppress(OSError):  # then every sync polls
            write_atomically(self._file, json.dumps(asdict(poll)))
