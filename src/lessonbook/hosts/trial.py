"""Tries each installed hook and server, for `lessons status`.

Nothing is passed to a shell. Of a repository's files, only the command that `install` writes is
run, with the `lessons` on the user's PATH and without the variables that those files set.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lessonbook.hosts import HOSTS
from lessonbook.hosts.claude_code import home as claude_home
from lessonbook.hosts.fields import field, leading_object
from lessonbook.hosts.installed import Installation, installation, receipt_file
from lessonbook.hosts.project_scope import PROJECT_HOSTS
from lessonbook.hosts.setup import NAME, SETTING_VARIABLES, Commands, server_words
from lessonbook.hosts.trial_run import AGAIN, Run, try_hook, try_server
from lessonbook.project import Project

_OPTIONS = ("--repo", "--corpus", "--agent", "--harvest")


@dataclass(frozen=True)
class HostState:
    host: str
    scope: str  # user, project or plugin
    problems: tuple[str, ...]


def try_hosts(project: Project) -> tuple[HostState, ...]:
    top = project.folders[-1] if project.is_repository and project.folders else None
    with ThreadPoolExecutor() as pool:
        started: dict[Run, Future[str]] = {}

        def start(trial: Callable[[Run], str], run: Run) -> Future[str]:
            if run not in started:  # most hosts have the same server
                started[run] = pool.submit(trial, run)
            return started[run]

        trials = [
            (commands.host, scope, list(_problems(commands, scope, found, top, start)))
            for commands, scope, found in _installations(top)
        ]
        return tuple(
            HostState(host, scope, _sentences(host, scope, problems))
            for host, scope, problems in trials
        )


def _installations(top: Path | None) -> Iterator[tuple[Commands, str, Installation]]:
    own = [Commands(host) for host in HOSTS]
    for commands in own + [Commands(host, project=top) for host in PROJECT_HOSTS if top]:
        found, receipt = installation(commands), _json_in(receipt_file(commands))
        is_recorded = field(receipt, "profiles", str(commands.folder)) is not None
        # In a repository, a server may be another host's, and a branch may have no settings.
        if found.hooks or (is_recorded and commands.folder.is_dir() and not commands.project):
            yield commands, "project" if commands.project else "user", found
        elif found.unreadable and commands.project and _mentions_hook(commands):
            yield commands, "project", found
    plugins = leading_object(field(_json_in(claude_home() / "settings.json"), "enabledPlugins"))
    if any(name.startswith(f"{NAME}@") and is_on for name, is_on in plugins.items()):
        plugin = Commands("claude-code")
        yield plugin, "plugin", Installation([plugin.hook], {"command": plugin.mcp})


def _json_in(file: Path) -> dict[str, object]:
    return leading_object(_text_in(file))


def _text_in(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    except OSError:
        return ""


def _mentions_hook(commands: Commands) -> bool:
    files = (config.file for config in commands.setup().configs)
    return any(f"{NAME} hook {commands.host}" in _text_in(file) for file in files)


def _problems(
    commands: Commands,
    scope: str,
    found: Installation,
    top: Path | None,
    start: Callable[[Callable[[Run], str], Run], Future[str]],
) -> Iterator[str | Future[str]]:
    yield from (f"{cause}. Correct it." for cause in found.unreadable)
    yield from (f"It is switched off by {place}. Change that." for place in found.switched_off)
    if found.missing:
        more = f", and {len(found.missing) - 1} more" * (len(found.missing) > 1)
        yield f"It lacks {found.missing[0]}{more}. {AGAIN}"
    given = leading_object(field(found.server, "env") or field(found.server, "environment"))
    variables = {name: str(value) for name, value in given.items() if "$" not in str(value)}
    parts = [(try_hook, ["hook", commands.host], words) for words in found.hooks]
    if found.server:
        assignments = (f"{name}={value}" for name, value in variables.items())
        prefix = [] if commands.project else ["env", *assignments]
        parts.append((try_server, ["mcp"], [*prefix, *server_words(found.server)]))
    for trial, verb, words in parts:
        run = _run_of(words, verb, scope, top)
        yield start(trial, run) if isinstance(run, Run) else run


def _run_of(words: list[str], verb: list[str], scope: str, top: Path | None) -> Run | str:
    """Or why it is not tried."""
    words, variables = list(words), {}
    if words[:1] == ["env"] and scope != "project":
        del words[0]
        while words and "=" in words[0] and not words[0].startswith("/"):
            name, _, value = words.pop(0).partition("=")
            variables[name] = value
    size = 4 if words[1:4] == ["-P", "-m", "lessonbook"] else 1
    program, rest = words[:size], words[size:]
    options = dict(zip(rest[len(verb) :: 2], rest[len(verb) + 1 :: 2], strict=False))
    is_ours = (
        rest[: len(verb)] == verb
        and (len(rest) - len(verb)) % 2 == 0
        and all(name in _OPTIONS for name in options)
        and (size > 1 or Path(program[0]).name == NAME)
        and (scope != "project" or (program == [NAME] and list(options) == ["--corpus"]))
        and not any("\0" in word for word in (*words, *variables, *variables.values()))
    )
    if not is_ours:
        what = "server" if verb == ["mcp"] else "hook"
        return f"Its {what} is not the command that lessons writes, so it was not tried. {AGAIN}"
    if not Path(program[0]).is_absolute():
        if not (path := _on_path(top)):
            return f"`{NAME}` is not on the PATH, so the hooks are silent. Add its folder to PATH."
        program = [path]
    for path in (program[0], options.get("--repo")):
        if path and not Path(path).exists():
            return f"It needs {path}, which is gone. {AGAIN}"
    # So that hosts share a trial. A server is slow to start, and opens no corpus until it is asked.
    options.pop("--agent", None)
    if verb == ["mcp"]:
        options = {}
        variables = {n: value for n, value in variables.items() if n not in SETTING_VARIABLES}
    arguments = (*program, *verb, *(word for pair in options.items() for word in pair))
    return Run(arguments, tuple(variables.items()), top)


def _on_path(top: Path | None) -> str | None:
    """A program that came with the repository counts only if it is the one that runs now."""
    running = Path(sys.argv[0]).resolve()
    for folder in map(Path, os.get_exec_path()):
        path = shutil.which(folder / NAME) if folder.is_absolute() else None
        is_cloned = top and path and Path(path).resolve().is_relative_to(top)
        if path and (not is_cloned or Path(path).resolve() == running):
            return str(path)
    return None


def _sentences(host: str, scope: str, problems: list[str | Future[str]]) -> tuple[str, ...]:
    again = f"Run `lessons install {host}{' --scope project' * (scope == 'project')}` again."
    again = "Install the tool again." if scope == "plugin" else again
    texts = (each if isinstance(each, str) else each.result() for each in problems)
    return tuple(text.replace(AGAIN, again) for text in dict.fromkeys(texts) if text)
