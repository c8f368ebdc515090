"""Private keys, whatever a diff, a log or source code has put between their lines."""

import re
from collections.abc import Iterator

from lessonbook.records.secrets.values import Found, is_elided, reads_as_words

_KIND = "private key"
_WIDEST_GAP = 250  # room for a key's own headers, or for another program's line in a log
# How keys begin in base64: OpenSSH, RSA, PKCS #8 and elliptic curves, then whole PEM files.
_OPENINGS = (
    *("b3BlbnNzaC1rZXktdjE", "IBAAKC", "IBAAKB", "IBADANBgkqhkiG", "MHcCAQEE", "MIGHAgEAMB"),
    *("MC4CAQAwBQYDK2V", "UFJJVkFURSBLRVkt", "BSSVZBVEUgS0VZL", "QUklWQVRFIEtFWS"),
)
_PARTS = (
    r"(?P<begin>-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d)"
    r"|(?P<end>-{4,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5})"
    r"|(?P<other>-----(?:BEGIN|END) )|(?P<body>[A-Za-z0-9+/]{16,}+=*)"
)


def find(text: str, lowered: str) -> Iterator[Found]:
    """Lines of base64 count after a key's first line or before its last, as either may be cut."""
    has_marker = "private key" in lowered or "private-lines" in lowered
    if not has_marker and not any(opening in text for opening in _OPENINGS):
        return
    for group in _neighbours(text):
        bodies = [part[0] for part in group if part.lastgroup == "body"]
        is_marked = len(bodies) < len(group)
        if bodies and (is_marked or any(o in body for body in bodies for o in _OPENINGS)):
            yield _KIND, group[0].start(), group[-1].end()


def _neighbours(text: str) -> Iterator[list[re.Match[str]]]:
    group: list[re.Match[str]] = []
    for part in re.finditer(_PARTS, text):
        kind = part.lastgroup
        if kind == "body" and not _is_base64(part[0]):
            continue
        if kind in ("begin", "other") or (group and part.start() - group[-1].end() > _WIDEST_GAP):
            yield group
            group = []
        if kind != "other":
            group.append(part)
        if kind == "end":
            yield group
            group = []
    yield group


def _is_base64(run: str) -> bool:
    """Not a hash, a path or a name. A long line of a key may read as words by chance."""
    if run.islower() or run.isdigit():
        return False
    return len(run) in (64, 65, 70, 71, 76) or not (is_elided(run) or reads_as_words(run))
