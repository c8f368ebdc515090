"""One settings file. Every edit is parsed again, and must have changed nothing else."""

import codecs
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.hosts.settings.spans import KeyPath, Syntax

MISSING: Any = object()


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


class Document:
    def __init__(self, file: Path, content: bytes, syntax: Syntax) -> None:
        self.file, self._syntax, self._original = file, syntax, content
        self._uses_crlf = b"\r\n" in content and content.count(b"\r\n") >= content.count(b"\n") / 2
        try:
            self.text = self._original_text = content.decode("utf-8-sig").replace("\r\n", "\n")
            self.data = syntax.load(self.text)
        except (ValueError, RecursionError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            raise LessonsError(
                f"{file} is not valid {syntax.name} ({cause}), so nothing was changed. "
                "Correct it and run this again."
            ) from None
        if not isinstance(self.data, dict):
            raise self._wrong_kind((), "a table of settings")

    @property
    def content(self) -> bytes:
        if self.text == self._original_text:
            return self._original
        bom = codecs.BOM_UTF8 if self._original.startswith(codecs.BOM_UTF8) else b""
        return bom + (self.text.replace("\n", "\r\n") if self._uses_crlf else self.text).encode()

    def get(self, path: KeyPath) -> Any:
        value = self.data
        for depth, key in enumerate(path):
            if value is None or value is MISSING:
                return MISSING
            if not isinstance(value, dict if isinstance(key, str) else list):
                raise self._wrong_kind(
                    path[:depth], "a table" if isinstance(key, str) else "a list"
                )
            value = (value if isinstance(value, dict) else dict(enumerate(value))).get(key, MISSING)
        return value

    def put(self, path: KeyPath, value: Any) -> None:
        """Set a value, and add the tables and lists that lead to it."""
        if (current := self.get(path)) == value:
            return
        if self.get(path[:-1]) in (MISSING, None):
            self.put(path[:-1], {path[-1]: value} if isinstance(path[-1], str) else [value])
            return
        expected, parent = self._copy(path)
        if isinstance(parent, list) and current is MISSING:
            parent.append(value)
        else:
            parent[path[-1]] = value
        edit = self._syntax.add if current is MISSING else self._syntax.replace
        self._edit(path, lambda: edit(self.text, path, value), expected)

    def delete(self, path: KeyPath, emptied_as: Any = MISSING) -> None:
        """`emptied_as` is what to leave in place of the parent, if this was all that it held."""
        expected, parent = self._copy(path)
        del parent[path[-1]]
        if parent or len(path) == 1:
            self._edit(path, lambda: self._syntax.delete(self.text, path), expected)
            return
        # YAML reads a block that lost its last line as null.
        self._edit(path, lambda: self._syntax.delete(self.text, path), expected, path[:-1])
        self.put(path[:-1], parent if emptied_as is MISSING else emptied_as)

    def _copy(self, path: KeyPath) -> tuple[Any, Any]:
        """A copy of the data, and in it the parent of `path`, which shares nothing by alias."""
        data = parent = copy.copy(self.data)
        for key in path[:-1]:
            parent[key] = copy.copy(parent[key])
            parent = parent[key]
        return data, parent

    def _edit(
        self, path: KeyPath, edit: Callable[[], str], expected: Any, may_be_null: KeyPath = ()
    ) -> None:
        try:
            text = edit()
            data = self._syntax.load(text)
        except ValueError:
            text, data = self.text, MISSING
        if may_be_null and not _same(data, expected):
            expected, parent = self._copy(may_be_null)
            parent[may_be_null[-1]] = None
        if not _same(data, expected):
            raise LessonsError(
                f"`{dotted(path)}` in {self.file} cannot be changed without changing other "
                "settings, so nothing was changed. Write that part without anchors, aliases or "
                "repeated keys, and run this again."
            )
        self.text, self.data = text, data

    def _wrong_kind(self, path: KeyPath, kind: str) -> LessonsError:
        what = f"`{dotted(path)}` in {self.file}" if path else self.file
        return LessonsError(
            f"{what} is not {kind}, so nothing was changed. Correct it and run this again."
        )


def _same(one: Any, other: Any) -> bool:
    return bool(one == other) or repr(one) == repr(other)  # NaN is not equal to itself
