"""Which news each agent has been told on this node: an empty file for each piece."""

from contextlib import suppress
from pathlib import Path

from lessonbook.state import short_hash
from lessonbook.text import name_key


class Told:
    def __init__(self, folder: Path, agent: str) -> None:
        self._folder = folder / short_hash(name_key(agent).encode(errors="replace").decode())

    @property
    def works_here(self) -> bool:
        """Whether the agent has ever been briefed on this node."""
        return self._folder.is_dir()

    def has(self, key: str) -> bool:
        return (self._folder / key).exists()

    def note(self, *keys: str) -> None:
        with suppress(OSError):  # saying it twice is better than not at all
            self._folder.mkdir(parents=True, exist_ok=True)
            for key in keys:
                (self._folder / key).touch()
