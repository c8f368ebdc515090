"""The site's folder. A list in it says which files are ours, and no other is ever touched."""

import json
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically

LIST_FILE = ".lessons-site.json"
_HARMLESS = (".git", ".DS_Store")  # a fresh checkout of a Pages branch counts as empty
_OUR_NAMES = re.compile(r"\.nojekyll|(?:[\w-]+/)*\w[\w.-]*\.(?:html|css|js|txt)", re.ASCII)
_ELSEWHERE = "Give --site a new or empty folder."


class SiteFolder:
    def __init__(self, path: Path) -> None:
        """Refuses a folder that holds something else, before any work is done."""
        self.path = path.expanduser().resolve()
        if self.path.exists() and not self.path.is_dir():
            raise LessonsError(f"{self.path} is a file. {_ELSEWHERE}")
        self._ours = self._read_list()

    def _read_list(self) -> set[str]:
        file = self.path / LIST_FILE
        if not file.exists():
            found = (each.name for each in self.path.glob("*") if each.name not in _HARMLESS)
            if other := min(found, default=None):
                raise LessonsError(
                    f"{self.path} holds {other}, and is not a site that lessons has built. "
                    f"Nothing was written. {_ELSEWHERE}"
                )
            return set()
        try:
            return set(filter(_OUR_NAMES.fullmatch, json.loads(file.read_bytes())["files"]))
        except (ValueError, KeyError, TypeError):
            raise LessonsError(
                f"{file} is damaged, so the site's own files cannot be told from others. "
                f"Nothing was written. {_ELSEWHERE}"
            ) from None

    def replace_with(self, files: Mapping[str, bytes]) -> list[str]:
        """Returns the files of an earlier build that were removed."""
        self._require_room(files)
        # Listed first, so that a build which is cut short leaves no file of ours unknown.
        self._write_list({*self._ours, *files})
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if not (file.exists() and file.read_bytes() == content):
                file.write_bytes(content)
        removed = sorted(self._ours.difference(files))
        for name in removed:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted({(self.path / name).parent for name in removed}, reverse=True):
            with suppress(OSError):  # it is still in use
                folder.rmdir()
        self._write_list(files)
        return removed

    def _require_room(self, files: Collection[str]) -> None:
        names = {*self._ours, *files}
        folders = {str(folder) for name in names for folder in Path(name).parents[:-1]}
        for name in sorted(names | folders):
            path = self.path / name
            is_taken = name in names and name not in self._ours and os.path.lexists(path)
            if is_taken or path.is_symlink():
                raise LessonsError(
                    f"{path} is not the site's own, and is in its way. Nothing was written. "
                    "Move it, or give --site another folder."
                )

    def _write_list(self, names: Collection[str]) -> None:
        write_atomically(self.path / LIST_FILE, json.dumps({"files": sorted(names)}, indent=0))
