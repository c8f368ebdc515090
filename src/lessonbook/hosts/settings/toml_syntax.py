"""TOML, through tomlkit, which keeps comments and layout."""

import tomllib
from difflib import SequenceMatcher
from typing import Any

import tomlkit

from lessonbook.hosts.settings.spans import KeyPath


class _Toml:
    name = "TOML"

    def load(self, text: str) -> Any:
        return tomllib.loads(text)

    def replace(self, text: str, path: KeyPath, value: Any) -> str:
        document = tomlkit.parse(text)
        _parent(document, path)[path[-1]] = value
        return tomlkit.dumps(document)

    def add(self, text: str, path: KeyPath, value: Any) -> str:
        # At the end, a new table does not come between another table and the comment above it.
        nested = value
        for key in reversed(path):
            nested = {key: nested}
        appended = f"{text}\n{tomlkit.dumps(nested)}" if text else tomlkit.dumps(nested)
        try:
            if isinstance(value, dict) and _parent(self.load(appended), path)[path[-1]] == value:
                return appended
        except tomllib.TOMLDecodeError:
            pass  # its parent is an inline table, which only takes keys between its braces
        return self.replace(text, path, value)

    def delete(self, text: str, path: KeyPath) -> str:
        document = tomlkit.parse(text)
        del _parent(document, path)[path[-1]]
        shorter = tomlkit.dumps(document)
        # tomlkit counts the comments above the next table as part of this one, so they go back in.
        old, new = text.splitlines(keepends=True), shorter.splitlines(keepends=True)
        for kind, start, end, at, _ in reversed(SequenceMatcher(None, old, new).get_opcodes()):
            if kind != "equal":
                new[at:at] = [line for line in old[start:end] if line.lstrip().startswith("#")]
        shorter = "".join(new)
        was_appended = text.startswith(shorter) and shorter.endswith("\n\n")
        return shorter[:-1] if was_appended else shorter


def _parent(document: Any, path: KeyPath) -> Any:
    for key in path[:-1]:
        document = document[key]
    return document


TOML = _Toml()
