"""Whose fault it is when a command that talks to the remote fails, judged by git's words."""

import re

from lessonbook.errors import LessonsError, OfflineError, RefusedError
from lessonbook.git.runner import GitError, Outcome

_NOT_THE_NETWORK = re.compile(
    r"(?i)no space left|quota exceeded|file too large|read-only file system|dubious ownership"
    r"|insufficient permission|unable to (create|write) (?!request)|cannot (open|lock)"
    r"|bad (object|config)|corrupt|object file .* is empty|transport '.*' not allowed"
    r"|cannot run |: (command )?not found$|bad configuration option|by hook|unsupported proxy",
    re.MULTILINE,
)
_DENIED = re.compile(
    r"(?i)authentication failed|permission (to .* )?denied|could not read username|error: 40[13]"
    r"|repository not found|repository '.*' not found|host key verification|not authori[sz]ed"
)
_UNTRUSTED = re.compile(r"(?i)certificate|error: 407|code 407|response 407")
_NETWORK = re.compile(
    r"(?i)unable to (access|connect|look up)|could not (read from remote|resolve)|connection"
    r"|timed out|hung up|early eof|rpc failed|unexpected disconnect|broken pipe|too slow"
    r"|not valid: is this a git repository|repository '.*' does not exist|redirection"
)


def failure_to_reach(outcome: Outcome) -> LessonsError:
    said = f"(git: {outcome.complaint})"
    if not _NOT_THE_NETWORK.search(outcome.stderr):
        if _DENIED.search(outcome.stderr):
            missing = "could not read Username" in outcome.stderr
            cause = "wants a credential" if missing else "did not accept the URL or the credential"
            return RefusedError(
                f"The remote {cause}. Check LESSONS_TOKEN, or as a maintainer "
                f"LESSONS_MAINTAINER_TOKEN, or git's own credentials {said}."
            )
        if _UNTRUSTED.search(outcome.stderr):
            return RefusedError(
                "The remote or a proxy answered, but git could not go on. Check the certificates "
                f"that git trusts, this machine's clock and the proxy's password {said}."
            )
        if _NETWORK.search(outcome.stderr):
            return OfflineError(f"The remote cannot be reached {said}.")
    return GitError(f"git failed {said}. Correct that, and try again.")
