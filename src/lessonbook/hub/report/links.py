"""What a relative link in a lesson points to."""

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from lessonbook.records.model import Record
from lessonbook.text import composed


class Target(NamedTuple):
    path: str  # in the corpus; it starts with `..` if the link leaves it
    lesson: Record | None
    fragment: str  # with its `#`, as it was written


class Links:
    def __init__(self, root: Path, lessons: Iterable[Record]) -> None:
        self._root = root
        self._by_name: dict[str, Record] = {}
        for lesson in lessons:
            self._by_name[composed(self.path_of(lesson))] = lesson
            self._by_name.setdefault(composed(lesson.id), lesson)

    def path_of(self, lesson: Record) -> str:
        return Path(lesson.path).relative_to(self._root).as_posix()

    def target(self, origin: Record, link: str) -> Target:
        """A link may give a path, with or without `.md`, or a lesson's id."""
        written, mark, anchor = link.partition("#")
        written = composed(unquote(written.partition("?")[0]))
        own = self.path_of(origin)
        path = posixpath.normpath(posixpath.join(posixpath.dirname(own), written)).lstrip("/")
        names = (path, f"{path}.md", written) if written else (composed(own),)
        lesson = next(filter(None, map(self._by_name.get, map(composed, names))), None)
        return Target(path, lesson, mark + anchor)
