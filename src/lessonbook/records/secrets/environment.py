"""The secrets that this process was given, which are known whatever their shape or label."""

import os
import re
from collections.abc import Iterator

from lessonbook.records.secrets.names import label_of, may_name_a_secret
from lessonbook.records.secrets.values import Found, is_placeholder, is_random

_SHORTEST = 6  # a shorter value would occur by chance
_PIECE = 8
_SHORTEST_PART = 12
_LONGEST_IN_PARTS = 300


# A variable, its value, and whether that is so long and random that a part is recognised too.
Known = tuple[str, str, bool]


def known_secrets() -> list[Known]:
    """The values of secret-looking variables, our own tokens among them, and URLs' passwords."""
    found = []
    for name, value in os.environ.items():
        for secret in _secrets_in(name, value.strip()):
            if len(secret) >= _SHORTEST and not is_placeholder(secret):
                is_key = len(secret) < _LONGEST_IN_PARTS and " " not in secret and is_random(secret)
                found += [(name, form, is_key) for form in _forms(secret, is_key)]
    return found


def _secrets_in(name: str, value: str) -> list[str]:
    if "@" in value and ":" in value:
        from lessonbook.records.secrets.tokens import in_urls

        if in_a_url := [value[start:end] for _, start, end in in_urls(value)]:
            return in_a_url
    label = may_name_a_secret(name.lower()) and label_of(name)
    if not label or (label == "hint" and not is_random(value)):
        return []
    return [] if value.startswith("/") and os.path.lexists(value) else [value]


def _forms(value: str, is_key: bool) -> Iterator[str]:
    """As it is, as a URL escapes it, and in base64 at each of the three places it can start."""
    import binascii

    yield value
    data = os.fsencode(value)
    escaped = re.sub(rb"[^\w.~-]", lambda sign: b"%%%02X" % sign[0][0], data)
    if escaped != data:
        yield escaped.decode()
    for skipped in range(3) if is_key else ():
        yield binascii.b2a_base64(data[skipped:]).decode()[: (len(data) - skipped) // 3 * 4]


def find(text: str, known: list[Known]) -> Iterator[Found]:
    for variable, value, is_key in known:
        spans = _parts(text, value) if is_key else _whole(text, value)
        yield from ((f"the value of {variable}", *span) for span in spans)


def _whole(text: str, value: str) -> Iterator[tuple[int, int]]:
    if value in text:
        # One that is a word or a number may be a part of another.
        edge = "[A-Za-z]" if value.isalpha() else r"\d" if value.isdigit() else "(?!)"
        pattern = f"(?:(?<!{edge})|(?<= -[a-z])){re.escape(value)}(?!{edge})"
        yield from (match.span() for match in re.finditer(pattern, text))


def _parts(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Also what is left of it where a line was wrapped or cut."""
    for offset in range(0, len(value) - _PIECE + 1, _PIECE // 2):
        at = text.find(value[offset : offset + _PIECE])
        while at >= 0:
            start = at - _in_common(value[:offset][::-1], text[max(at - offset, 0) : at][::-1])
            end = at + _in_common(value[offset:], text[at : at + len(value)])
            if end - start == len(value) or is_random(text[start:end], _SHORTEST_PART):
                yield start, end
            at = text.find(value[offset : offset + _PIECE], end)


def _in_common(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (they are not paths)
