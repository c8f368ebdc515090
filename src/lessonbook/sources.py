"""Sources: other people's documents that a node searches together with its corpus."""

import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lessonbook.errors import LessonsError, require_format
from lessonbook.files import write_atomically
from lessonbook.text import one_line

FORMAT = 1
STARTER_LOCATION = "starter"
# Ids of other things start with these.
_RESERVED = ("project", "skill", "decision", "mistake", "segment", "summary", "handoff")
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}"
_ON_A_SERVER = r"(?:https?|ssh|git)://[^\s/-]\S*|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)\S+"
_KEYS = {"name", "location", "url", "path", "ref", "trust"}


class SourceSetting(NamedTuple):
    name: str
    location: str  # a Git URL, an absolute folder or file, or `starter`
    path: str = ""
    ref: str = ""
    trust: bool = False
    from_fleet: bool = False

    @property
    def is_git(self) -> bool:
        return self.location != STARTER_LOCATION and not self.location.startswith("/")


def is_on_a_server(location: str) -> bool:
    return bool(re.fullmatch(_ON_A_SERVER, location)) and not location.lower().startswith("file:")


def checked(source: SourceSetting) -> SourceSetting:
    """The source with its path in one spelling. It is refused if a setting is not valid."""
    if not re.fullmatch(_NAME, source.name) or source.name.lower() in _RESERVED:
        raise LessonsError(
            f"{one_line(source.name, 60)!r} cannot name a source. Use up to 40 letters, digits and "
            f"hyphens, and none of: {', '.join(_RESERVED)}."
        )
    parts = PurePosixPath(source.path.replace("\\", "/").strip("/")).parts
    if ".." in parts or ".git" in map(str.lower, parts) or not source.path.isprintable():
        raise LessonsError(f"The path of {source.name} must stay inside the source. Correct it.")
    if source.ref and not (source.is_git and re.fullmatch(r"\w[\w./+@-]*", source.ref)):
        raise LessonsError(f"The ref of {source.name} must be a Git branch, tag or commit.")
    if re.match(r"https?://[^/@]*:[^/@]*@", source.location):
        raise LessonsError(
            f"The URL of {source.name} holds a password. Take it out: git has its own."
        )
    return source._replace(path="/".join(parts))


def fleet_sources(written: object) -> Iterator[SourceSetting | LessonsError]:
    """Each `[[sources]]` of lessons.toml, or what is wrong with it."""
    seen = set()
    for table in written if isinstance(written, list | tuple) else [written]:
        try:
            source = _from_table(table)
            if source.name.lower() in seen:
                raise LessonsError(f"Two are named {source.name}. Rename one.")
            seen.add(source.name.lower())
            yield source
        except LessonsError as error:
            yield LessonsError(f"A source in lessons.toml is left out. {error}")


def _from_table(table: object) -> SourceSetting:
    if not isinstance(table, dict) or not table.keys() <= _KEYS:
        raise LessonsError(
            "Write it as [[sources]], with name, location, path, ref and trust only."
        )
    texts = [table.get("name"), table.get("location", table.get("url"))]
    texts += [table.get("path", ""), table.get("ref", "")]
    trust = table.get("trust", False)
    if not all(isinstance(text, str) for text in texts) or not isinstance(trust, bool):
        raise LessonsError("Give its name and location in quotes, and trust as true or false.")
    name, location, path, ref = map(str, texts)
    if location != STARTER_LOCATION and not is_on_a_server(location):
        raise LessonsError(
            f"{one_line(name, 60)} must be an https, ssh or git URL, or `starter`: a fleet's "
            "settings cannot name a folder on a node."
        )
    return checked(SourceSetting(name, location, path, ref, trust, from_fleet=True))


def node_sources(file: Path) -> list[SourceSetting]:
    if not file.is_file():
        return []
    try:
        stored = json.loads(file.read_bytes())
        require_format(stored["format"], FORMAT, str(file))
        return [SourceSetting(*map(each.get, SourceSetting._fields)) for each in stored["sources"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LessonsError(f"{file} is damaged. Delete it, and add your sources again.") from None


def store_node_sources(file: Path, sources: list[SourceSetting]) -> None:
    stored = {"format": FORMAT, "sources": [each._asdict() for each in sources]}
    write_atomically(file, json.dumps(stored, indent=1))
