"""A host may run several of our hooks for one moment: the user's, the project's and a plugin's."""

import os
from contextlib import suppress

from lessonbook.files import delete_older, write_atomically
from lessonbook.hosts.hook_options import HookOptions
from lessonbook.hosts.moments import Moment
from lessonbook.state import overlap_folder, short_hash

_KEPT_SECONDS = 24 * 3600


class Overlap:
    def __init__(self, options: HookOptions, moment: Moment) -> None:
        self._hook = short_hash(ascii((options, os.environ.get("CLAUDE_PLUGIN_ROOT"))))
        self._moment, self._named_agent, self._folder = moment, options.agent, overlap_folder()

    def agent(self) -> str | None:
        """A checked-in hook names no agent, and takes the name that the user's own hook gives."""
        file = self._folder / short_hash(ascii(self._moment.place.conversation))
        with suppress(OSError):
            if self._named_agent and not file.exists():
                write_atomically(file, os.fsencode(self._named_agent))
            return self._named_agent or os.fsdecode(file.read_bytes())
        return self._named_agent

    def is_first(self, *what: object) -> bool:
        """Whether no other hook has done this for the same moment. One hook may repeat itself."""
        link = self._folder / short_hash(ascii((self._moment, what)))
        with suppress(OSError):  # twice is better than not at all
            self._folder.mkdir(exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(self._hook)  # made together with its content, or not at all
            return str(link.readlink()) == self._hook
        return True

    def forget_old(self) -> None:
        delete_older(self._folder, _KEPT_SECONDS)
