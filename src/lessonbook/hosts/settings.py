"""Finds, adds and removes our entries in a host's settings. Every other byte stays as it is."""

import codecs
import copy
import json
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.hosts.fields import MAX_SETTINGS_BYTES, items, leading_object, text, text_in
from lessonbook.hosts.setup import OURS, Entry, KeyPath, Language, Setup, hook_line, is_our_server

MISSING: Any = object()


class UnreadableSettingsError(LessonsError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}, so nothing was changed. Correct it and run this again.")
        self.cause = cause


class SettingsFile:
    """Every edit is parsed again, and must have changed nothing else."""

    def __init__(self, file: Path, content: bytes, language: Language) -> None:
        from lessonbook.hosts.syntaxes import SYNTAXES  # its parsers are slow to load

        self.file, self._syntax, self._original = file, SYNTAXES[language], content
        # The tables and lists that the user had left empty, by dotted path. A removal keeps them.
        self.blanks: dict[str, Any] = {}
        try:
            self.text = self._original_text = content.decode("utf-8-sig").replace("\r\n", "\n")
            self.data = self._syntax.load(self.text)
        except (ValueError, RecursionError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            name = language.removesuffix("C")
            raise UnreadableSettingsError(f"{file} is not valid {name} ({cause})") from None
        if not isinstance(self.data, dict):
            raise UnreadableSettingsError(f"{file} is not a table of settings")

    @property
    def content(self) -> bytes:
        original = self._original
        if self.text == self._original_text:
            return original
        bom = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
        uses_crlf = b"\r\n" in original and original.count(b"\r\n") >= original.count(b"\n") / 2
        return bom + (self.text.replace("\n", "\r\n") if uses_crlf else self.text).encode()

    def add(self, entry: Entry) -> None:
        if entry.only_if_list_is_used and not items(self.get(entry.path)):
            return
        containers = entry.path if entry.in_list else entry.path[:-1]
        for path in (containers[: depth + 1] for depth in range(len(containers))):
            if self.get(path) in (None, {}, []):
                self.blanks[_dotted(path)] = self.get(path)
        places = self.places(entry)
        if entry.in_list:
            for repeated in reversed(places[1:]):
                self._delete(repeated)
            path = places[0] if places else (*entry.path, len(items(self.get(entry.path))))
            self.put(path, _value_at(path, entry))
        elif places:
            self._merge(entry.path, entry.value)
            for path, value in self.missing(entry.path, entry.defaults):
                self.put(path, value)
        elif self.get(entry.path) in (MISSING, None, {}):
            self.put(entry.path, _with_defaults(entry.value, entry.defaults))
        else:
            raise LessonsError(
                f"{self.name(entry.path)} belongs to another program, so nothing was changed. "
                "Rename it and run this again."
            )

    def remove(self, entry: Entry) -> None:
        if entry.only_if_list_is_used and self.get(entry.path) == [entry.value]:
            return  # an empty list of what is allowed would allow everything
        for path in reversed(self.places(entry)):
            # A table or list that holds nothing else goes too, unless the user had it before.
            while path[1:] and len(self.get(path[:-1])) == 1:
                if _dotted(path[:-1]) in self.blanks:
                    break
                path = path[:-1]
            self._delete(path)

    def describe(self, entry: Entry) -> list[str]:
        """Lines for a diff. They hold only what we write: the rest of the file may hold secrets."""
        name, lines = _dotted(entry.path) + ("[]" if entry.in_list else ""), []
        for path in self.places(entry):
            shown = _limited_to(self.get(path), _value_at(path, entry))
            shown = _with_defaults(shown, _unchanged(self.get(path), entry.defaults))
            lines.append(f"{name} = {json.dumps(shown, ensure_ascii=False)}")
        return lines

    def places(self, entry: Entry) -> list[KeyPath]:
        """Where this entry stands now."""
        if not entry.in_list:
            return [entry.path] if entry.is_ours(self.get(entry.path)) else []
        places: list[KeyPath] = []
        for index, item in enumerate(items(self.get(entry.path))):
            if entry.is_ours(item):
                places.append((*entry.path, index))
            else:  # the user may have put a hook of their own in our group
                hooks = enumerate(items(item, "hooks"))
                places += [(*entry.path, index, "hooks", at) for at, h in hooks if entry.is_ours(h)]
        return places

    def missing(self, path: KeyPath, default: Any) -> list[tuple[KeyPath, Any]]:
        """The values to put so that `path` has all of `default`."""
        value = self.get(path)
        if isinstance(default, Mapping) and isinstance(value, dict):
            return [each for key in default for each in self.missing((*path, key), default[key])]
        if isinstance(default, list) and isinstance(value, list):
            # A list that allows everything is only a start: the user may have narrowed it.
            added = [item for item in default if item not in value and item != "*"]
            return [(path, [*value, *added])] if added else []
        return [(path, default)] if value in (MISSING, None) else []

    def name(self, path: KeyPath) -> str:
        return f"`{_dotted(path)}` in {self.file}"

    def get(self, path: KeyPath) -> Any:
        value = self.data
        for depth, key in enumerate(path):
            if value is None or value is MISSING:
                return MISSING
            kind, word = (dict, "table") if isinstance(key, str) else (list, "list")
            if not isinstance(value, kind):
                raise UnreadableSettingsError(f"{self.name(path[:depth])} is not a {word}")
            value = (value if isinstance(value, dict) else dict(enumerate(value))).get(key, MISSING)
        return value

    def put(self, path: KeyPath, value: Any) -> None:
        """Set a value, and add the tables and lists that lead to it."""
        if (current := self.get(path)) == value:
            return
        if self.get(path[:-1]) in (MISSING, None):
            self.put(path[:-1], {path[-1]: value} if isinstance(path[-1], str) else [value])
            return
        edit = self._syntax.add if current is MISSING else self._syntax.replace
        self._edit(path, lambda: edit(self.text, path, value), [_changed(self.data, path, value)])

    def _merge(self, path: KeyPath, value: Any) -> None:
        """Keep what the user added to our entry, such as a variable in `env`."""
        if isinstance(value, dict) and isinstance(self.get(path), dict):
            for key, inner in value.items():
                self._merge((*path, key), inner)
        else:
            self.put(path, value)

    def _delete(self, path: KeyPath) -> None:
        parent, expected = path[:-1], [_changed(self.data, path, MISSING)]
        emptied = type(self.get(parent))() if parent and len(self.get(parent)) == 1 else MISSING
        if emptied is not MISSING:  # YAML reads a block that lost its last line as null
            expected.append(_changed(self.data, parent, None))
        self._edit(path, lambda: self._syntax.delete(self.text, path), expected)
        if emptied is not MISSING:
            self.put(parent, self.blanks.get(_dotted(parent), emptied))

    def _edit(self, path: KeyPath, edit: Callable[[], str], expected: list[Any]) -> None:
        with suppress(ValueError):
            edited = edit()
            data = self._syntax.load(edited)
            if data in expected or repr(data) in map(repr, expected):  # NaN is not equal to itself
                self.text, self.data = edited, data
                return
        raise LessonsError(
            f"{self.name(path)} cannot be changed without changing other settings, so nothing was "
            "changed. Write that part without anchors, aliases or repeated keys, and try again."
        )


@dataclass
class Installation:
    """What of ours stands in a host's files now."""

    hooks: list[list[str]] = field(default_factory=list)  # the words of each different command
    server: Any = None
    missing: list[str] = field(default_factory=list)  # parts that this release would write
    unreadable: list[str] = field(default_factory=list)
    switched_off: list[str] = field(default_factory=list)


def installation(setup: Setup) -> Installation:
    found = Installation()
    for config in setup.configs:
        try:
            settings = SettingsFile(config.file, _bounded_content(config.file), config.language)
            if settings.data.get("disableAllHooks") is True:
                found.switched_off.append(settings.name(("disableAllHooks",)))
            for entry in config.entries:
                _find_entry(settings, entry, found)
        except UnreadableSettingsError as error:
            found.unreadable.append(error.cause)
    for file in setup.plugin:
        if OURS not in (content := text_in(file)):
            found.missing.append(str(file))
        # The command is in `hook.json`, or in one line of a plugin that is a single file.
        elif words := items(leading_object(content.split("\nconst hook = ")[-1]), "command"):
            found.hooks.append([text(word) for word in words])
    return found


def installed_corpus(host: str) -> Path | None:
    """The corpus that the hooks in the user's own settings name."""
    hooks = (words for words in installation(Setup(host)).hooks if "--repo" in words[:-1])
    return next((Path(words[words.index("--repo") + 1]) for words in hooks), None)


def content_of(path: Path) -> bytes | None:
    """None where there is no file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UnreadableSettingsError(f"Cannot read {path}: {error.strerror}") from None


def _bounded_content(file: Path) -> bytes:
    with suppress(OSError):
        if not file.is_file() or file.stat().st_size > MAX_SETTINGS_BYTES:
            return b""  # in a cloned repository, the name may be a link to a device
    return content_of(file) or b""


def _find_entry(settings: SettingsFile, entry: Entry, found: Installation) -> None:
    values = [settings.get(path) for path in settings.places(entry)]
    if not values and not entry.only_if_list_is_used:
        found.missing.append(settings.name(entry.path))
    for value in values:
        if is_our_server(value):
            found.server = value
            lacking = settings.missing(entry.path, entry.defaults)
            found.missing += [settings.name(path) for path, _ in lacking]
            if value.get("enabled") is False:
                found.switched_off.append(settings.name((*entry.path, "enabled")))
        elif entry.path[0] == "hooks":
            lines = (_words(hook_line(hook)) for hook in items(value, "hooks") or [value])
            found.hooks += [words for words in lines if words not in found.hooks]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"( 2>/dev/null)?( \|\| true|; exit 0)?$", "", line))
    except ValueError:
        return [line]


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _changed(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy with `value` at `path`, or without it for MISSING. YAML aliases keep the old one."""
    key, data = path[0], copy.copy(data)
    if path[1:]:
        data[key] = _changed(data[key], path[1:], value)
    elif value is MISSING:
        del data[key]
    elif isinstance(data, list) and key == len(data):
        data.append(value)
    else:
        data[key] = value
    return data


def _value_at(path: KeyPath, entry: Entry) -> Any:
    """The entry's value, or only its hook where the path leads into a group of the user's."""
    return entry.value["hooks"][0] if len(path) > len(entry.path) + 1 else entry.value


def _with_defaults(value: Any, defaults: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(defaults, Mapping)):
        return value
    return value | {key: _with_defaults(value.get(key, d), d) for key, d in defaults.items()}


def _unchanged(value: Any, default: Any) -> Any:
    """The defaults that stand in `value`. The user may have put a token in place of its name."""
    if not (isinstance(default, Mapping) and isinstance(value, dict)):
        return default if value == default else None
    kept = {key: _unchanged(value.get(key), inner) for key, inner in default.items()}
    return {key: inner for key, inner in kept.items() if inner}


def _limited_to(value: Any, ours: Any) -> Any:
    if isinstance(value, dict) and isinstance(ours, dict):
        return {key: _limited_to(value[key], ours[key]) for key in ours if key in value}
    return value
