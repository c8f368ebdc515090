"""The gate that every stored or sent text passes.

The rules are our own because the gate runs inside hooks: the maintained scanners that can be
installed with pip take longer to load than a whole hook may. For the same reason, each pattern is
compiled only once a text holds one of its words. Each takes time in proportion to the text.
"""

import hashlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from lessonbook.errors import SecretError, option
from lessonbook.records.secrets import names
from lessonbook.records.secrets.values import MASK, Found, masked
from lessonbook.text import line_at, visible

__all__ = ["MASK", "Gate", "Secret"]

_SHORTEST_TOKEN = 20


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    fingerprint: str  # what `[secrets] allow` lists

    @property
    def advice(self) -> str:
        place = "`allow` under [secrets] in lessons.toml"
        return f'If it is a false alarm, add "{self.fingerprint}" to {place}.'


class Gate:
    def __init__(self, allow: Collection[str] = ()) -> None:
        self.allow = allow

    def find(self, text: str) -> list[Secret]:
        found: list[Secret] = []
        for kind, start, end in sorted(self._scan(text), key=lambda each: (each[1], -each[2])):
            if found and end <= found[-1].end:
                continue
            fingerprint = hashlib.sha256(text[start:end].encode(errors="replace")).hexdigest()[:16]
            if fingerprint not in self.allow:
                found.append(Secret(kind, start, end, fingerprint))
        return found

    def redact(self, text: str) -> str:
        """The text with each secret masked, also one that colour codes or the like break up."""
        plain = visible(text)
        found = self.find(plain)
        if not found and plain != text:
            plain, found = text, self.find(text)
        return masked(plain, ((secret.start, secret.end) for secret in found))

    def without_personal_data(self, text: str) -> str:
        """Captured text with e-mail addresses, card numbers and home folders' names masked."""
        from lessonbook.records.secrets.personal import without_personal_data

        plain = visible(text)
        result = without_personal_data(plain)
        return text if result == plain else result

    def admit(self, text: str, what: str, *, redact: bool = False) -> str:
        """The text to store: refused if it holds a secret, unless it may be masked."""
        if redact:
            return self.redact(text)
        for form in dict.fromkeys([visible(text), text]):
            for secret in self.find(form):
                line = line_at(form, secret.start)
                found = f"There is a secret in {what} ({secret.kind}, line {line})"
                step = f"Remove it, or use {option('redact')} to mask it. {secret.advice}"
                raise SecretError(f"{found}, so it was not stored or sent. {step}", line=line)
        return text

    def admit_named(self, name: str, value: str, what: str, *, redact: bool = False) -> str:
        """`admit` for a value whose name stands apart from it, and may say that it is secret."""
        value = self.admit(value, what, redact=redact)
        label = f"{'_'.join(self.redact(name).split())}: "
        pair = label + value.strip()
        admitted = self.admit(pair, what, redact=redact)
        if admitted == pair:
            return value
        return admitted.removeprefix(label) if admitted.startswith(label) else MASK

    def admit_all(self, value: Any, what: str, *, redact: bool = False) -> Any:
        """`admit` for every string in a structure."""
        if isinstance(value, str):
            return self.admit(value, what, redact=redact)
        if isinstance(value, dict):
            return dict(self.admit_all(list(value.items()), what, redact=redact))
        if isinstance(value, list | tuple):
            return [self.admit_all(item, what, redact=redact) for item in value]
        return value

    @cached_property
    def _known(self) -> list[names.Known]:
        return list(names.known_secrets())

    def _scan(self, text: str) -> Iterator[Found]:
        yield from names.find_environment(text, self._known)
        # Most hooks bring only the names of an agent and a project, and load no more than this.
        if len(text) < _SHORTEST_TOKEN and all(sign.isalnum() or sign in "-_./" for sign in text):
            return
        from lessonbook.records.secrets import labels, tokens

        lowered = text.replace("İ", "i").lower()  # İ would become two, and shift every offset
        yield from tokens.find_private_keys(text, lowered)
        yield from tokens.find_tokens(text, lowered)
        yield from labels.find_commands(text)
        if any(word in lowered for word in names.WORDS):
            yield from labels.find_labels(text, lowered)
