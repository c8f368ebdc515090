"""Puts our entries into a settings file, and takes them out again."""

import json
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.hosts.fields import items
from lessonbook.hosts.settings.document import MISSING, Document, dotted
from lessonbook.hosts.settings.spans import KeyPath
from lessonbook.hosts.setup import Entry

# The tables and lists that the user had left empty, by dotted path. A removal keeps only these.
Blanks = dict[str, Any]


def add_entry(document: Document, entry: Entry, blanks: Blanks) -> None:
    if entry.only_if_list_is_used and not items(document.get(entry.path)):
        return
    containers = len(entry.path) if entry.in_list else len(entry.path) - 1
    for depth in range(1, containers + 1):
        if (value := document.get(entry.path[:depth])) in (None, {}, []):
            blanks[dotted(entry.path[:depth])] = value
    if entry.in_list:
        _add_to_list(document, entry)
    elif _places(document, entry):
        for key, value in entry.value.items():
            _merge(document, (*entry.path, key), value)
    elif document.get(entry.path) in (MISSING, None, {}):
        document.put(entry.path, entry.value)
    else:
        raise LessonsError(
            f"`{dotted(entry.path)}` in {document.file} belongs to another program, so nothing "
            "was changed. Rename it and run this again."
        )


def remove_entry(document: Document, entry: Entry, blanks: Blanks) -> None:
    if entry.only_if_list_is_used and document.get(entry.path) == [entry.value]:
        return  # an empty list of what is allowed would allow everything
    for path in reversed(_places(document, entry)):
        # A table or list that holds nothing else goes too, unless the user had it before.
        while (
            len(path) > 1 and len(document.get(path[:-1])) == 1 and dotted(path[:-1]) not in blanks
        ):
            path = path[:-1]
        document.delete(path, blanks.get(dotted(path[:-1]), MISSING))


def describe(document: Document, entry: Entry) -> list[str]:
    """Lines for a diff. They hold only what we write: the rest of the file may hold secrets."""
    name = dotted(entry.path) + ("[]" if entry.in_list else "")
    shown = (
        _limited_to(document.get(path), _value_at(path, entry)) for path in _places(document, entry)
    )
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for value in shown]


def _places(document: Document, entry: Entry) -> list[KeyPath]:
    if not entry.in_list:
        return [entry.path] if entry.is_ours(document.get(entry.path)) else []
    places: list[KeyPath] = []
    for index, item in enumerate(items(document.get(entry.path))):
        if entry.is_ours(item):
            places.append((*entry.path, index))
        else:  # the user may have put a hook of their own in our group
            hooks = enumerate(items(item, "hooks"))
            places += [(*entry.path, index, "hooks", at) for at, h in hooks if entry.is_ours(h)]
    return places


def _value_at(path: KeyPath, entry: Entry) -> Any:
    return entry.value["hooks"][0] if len(path) > len(entry.path) + 1 else entry.value


def _add_to_list(document: Document, entry: Entry) -> None:
    places = _places(document, entry)
    for repeated in reversed(places[1:]):
        document.delete(repeated)
    if places:
        document.put(places[0], _value_at(places[0], entry))
    else:
        document.put((*entry.path, len(items(document.get(entry.path)))), entry.value)


def _merge(document: Document, path: KeyPath, value: Any) -> None:
    """Keep what the user added to our entry, such as a variable in `env`."""
    if isinstance(value, dict) and isinstance(document.get(path), dict):
        for key, inner in value.items():
            _merge(document, (*path, key), inner)
    else:
        document.put(path, value)


def _limited_to(value: Any, ours: Any) -> Any:
    if isinstance(value, dict) and isinstance(ours, dict):
        return {key: _limited_to(value[key], ours[key]) for key in ours if key in value}
    return value
