"""A host may run several of our hooks for one moment: the user's, the project's and a plugin's."""

import os
from contextlib import suppress

from lessonbook.files import delete_older
from lessonbook.hosts.moments import HookOptions, Moment
from lessonbook.state import Home, short_hash

_KEPT_SECONDS = 24 * 3600


class Overlap:
    def __init__(self, options: HookOptions, moment: Moment) -> None:
        self._hook = short_hash(ascii((options, os.environ.get("CLAUDE_PLUGIN_ROOT"))))
        self._moment, self._folder = moment, Home().cache / "overlap"

    def is_first(self, *what: object) -> bool:
        """Whether no other hook has done this for the same moment. One hook may repeat itself."""
        link = self._folder / short_hash(ascii((self._moment, what)))
        with suppress(OSError):  # saying it twice is better than not at all
            self._folder.mkdir(exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(self._hook)  # made together with its content, or not at all
            return str(link.readlink()) == self._hook
        return True

    def forget_old(self) -> None:
        delete_older(self._folder, _KEPT_SECONDS)
