"""Puts our entries into a settings file, and takes them out again."""

import json
from collections.abc import Mapping
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.hosts.fields import field, items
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
        for path, value in missing_defaults(document, entry):
            document.put(path, value)
    elif document.get(entry.path) in (MISSING, None, {}):
        document.put(entry.path, _with_defaults(entry.value, entry.defaults))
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
        _with_defaults(
            _limited_to(document.get(path), _value_at(path, entry)),
            _kept_defaults(document.get(path), entry.defaults),
        )
        for path in _places(document, entry)
    )
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for value in shown]


def installed_values(document: Document, entry: Entry) -> list[Any]:
    return [document.get(path) for path in _places(document, entry)]


def missing_defaults(document: Document, entry: Entry) -> list[tuple[KeyPath, Any]]:
    def missing(path: KeyPath, default: Any) -> list[tuple[KeyPath, Any]]:
        value = document.get(path)
        if isinstance(default, Mapping) and isinstance(value, dict):
            return [each for key in default for each in missing((*path, key), default[key])]
        if isinstance(default, list) and isinstance(value, list):
            # A list that allows everything is only a start: the user may have narrowed it.
            added = [item for item in default if item not in value and item != "*"]
            return [(path, [*value, *added])] if added else []
        return [(path, default)] if value in (MISSING, None) else []

    return missing(entry.path, entry.defaults) if entry.defaults else []


def _with_defaults(value: Any, defaults: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(defaults, Mapping)):
        return value
    return value | {key: _with_defaults(value.get(key, d), d) for key, d in defaults.items()}


def _kept_defaults(value: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Those that stand unchanged. The user may have put a token in the place of its name."""
    kept = {
        key: _kept_defaults(field(value, key), default) if isinstance(default, dict) else default
        for key, default in defaults.items()
        if isinstance(default, dict) or field(value, key) == default
    }
    return {key: default for key, default in kept.items() if default}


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
