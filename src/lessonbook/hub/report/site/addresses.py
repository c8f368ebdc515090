"""Where each page of the site lives. No name from the corpus becomes a file's name as it is."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence

from lessonbook.records.layout import path_fault, slug
from lessonbook.records.model import Record
from lessonbook.text import composed, name_key


class Addresses:
    """A lesson goes by its uid, which edits and renames keep, or else by its id."""

    def __init__(self, lessons: Sequence[Record]) -> None:
        holders = defaultdict(list)
        for lesson in lessons:
            holders[_lesson_file(lesson.subject)].append(lesson)
        # A copied file brings its uid along. That address then lists the lessons that have it.
        self.shared = {file: each for file, each in holders.items() if len(each) > 1}

    def of(self, lesson: Record) -> str:
        file = _lesson_file(lesson.subject)
        return _lesson_file(f"id {lesson.id}") if file in self.shared else file


def domain_file(domain: str, page: int = 1) -> str:
    return numbered(f"domains/{_file_name(name_key(domain))}", page)


def numbered(stem: str, page: int) -> str:
    return f"{stem}.html" if page == 1 else f"{stem}.{page}.html"


def _lesson_file(name: str) -> str:
    return f"lessons/{_file_name(composed(name))}.html"


def _file_name(name: str) -> str:
    """Safe on every system, and distinct also where letter case is ignored."""
    if re.fullmatch("[a-z0-9][a-z0-9-]{0,59}", name) and not path_fault(name):
        return name
    return f"{slug(name) or 'x'}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"
