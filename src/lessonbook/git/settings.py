"""The environment that git runs in: the user's way to the remote, and none of their habits."""

import os
import re
from pathlib import Path

# Inside a git hook, the other GIT_ variables point at the wrong repository.
_KEPT_VARIABLES = re.compile(
    "GIT_(SSH|SSL|CONFIG_|AUTHOR|COMMITTER|HTTP|PROXY|EXEC_PATH|ALLOW_PROTOCOL|PYTHON|CEILING)"
)
_NEVER_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "20",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
# These would change what we parse, ask for a key, or leave a process behind.
_EVERYWHERE = {
    "color.ui": "false",
    "color.diff": "false",
    "color.grep": "false",
    "core.fsmonitor": "",
    "diff.orderFile": os.devnull,
    "fetch.pruneTags": "false",
    "gc.autoDetach": "false",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showSignature": "false",
    "maintenance.autoDetach": "false",
    "merge.conflictStyle": "merge",
    "push.gpgSign": "false",
    "push.negotiate": "false",
    "push.pushOption": "",
    "push.recurseSubmodules": "no",
    "submodule.recurse": "false",
}
_NO_HOOKS = {"core.hooksPath": os.devnull}
_IN_OWN_CLONE = {
    **_NO_HOOKS,
    "checkout.defaultRemote": "origin",
    "clone.defaultRemoteName": "origin",
    "clone.rejectShallow": "false",
    "core.attributesFile": os.devnull,
    "core.autocrlf": "false",
    "core.eol": "lf",
    "core.excludesFile": os.devnull,
    "core.safecrlf": "false",
    "core.symlinks": "false",
    "filter.lfs.process": "",
    "filter.lfs.required": "false",
    "filter.lfs.smudge": "",
    "init.defaultRefFormat": "files",
}
_IN_USERS_FOLDER = {"gc.auto": "0", "maintenance.auto": "false"}  # their own git sees to that
_MOVE_USERS_FILES = ("commit", "merge", "checkout")  # so their hooks have a say


def variables(folder: Path, command: str, *, owned: bool) -> dict[str, str]:
    settings = _EVERYWHERE | (_IN_OWN_CLONE if owned else _IN_USERS_FOLDER)
    settings |= {} if command in _MOVE_USERS_FILES else _NO_HOOKS
    # This is how git hands on its `-c`, which outranks every file and variable.
    given = [os.environ.get("GIT_CONFIG_PARAMETERS"), *(f"'{k}={v}'" for k, v in settings.items())]
    chosen = {**_NEVER_PROMPT, "GIT_CONFIG_PARAMETERS": " ".join(filter(None, given))}
    if os.path.lexists(folder / ".git"):  # if it is damaged, git would take the one around it
        chosen["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    return chosen | ({"GIT_ATTR_NOSYSTEM": "1"} if owned else {})


def unwanted_variables() -> list[str]:
    inherited = (name for name in os.environ if name.startswith("GIT_"))
    return [n for n in inherited if not _KEPT_VARIABLES.match(n) and n not in _NEVER_PROMPT]
