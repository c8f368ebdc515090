"""The command line. It parses arguments, calls the library and formats the answer.

Typer takes as long to load as a whole search, so it is loaded only once it is needed.
"""

import re
import sys
from importlib import import_module
from typing import Any, NamedTuple

from lessonbook.cli.search import run_plain_search
from lessonbook.cli.session import Session, failure
from lessonbook.errors import LessonsError

_INTERRUPTED, _CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE
_START, _LESSONS, _HOSTS = "Start here", "Read and write lessons", "Agent hosts"
_JOURNAL, _UPKEEP = "The journal: shared at once, and unreviewed", "Look after a corpus"
_REVIEW = "Review proposals, notes and flags. At a terminal, `review` alone steps through them."
_SOURCE = "Search other repositories and folders together with the corpus."


class _Row(NamedTuple):
    """The module has a function `NAME_command` for each name, or for a group `NAME_COMMANDS`."""

    panel: str  # of `--help`
    module: str
    names: str
    group_help: str = ""  # only a group of subcommands has it
    wraps_a_command: bool = False  # all that follows its first operand is another program's
    has_own_project: bool = False  # it declares `--project` itself


_TABLE = (
    _Row(_START, "node", "init join"),
    _Row(_START, "hosts", "install"),
    _Row(_START, "journal", "gaps"),
    _Row(_START, "read", "search"),
    _Row(_START, "write", "new"),
    _Row(_START, "review", "review", _REVIEW),
    _Row(_START, "node", "status"),
    _Row(_LESSONS, "read", "show list"),
    _Row(_LESSONS, "write", "propose edit discard lint import retract intake"),
    _Row(_LESSONS, "read", "skills", "Read the fleet's reviewed skills."),
    _Row(_LESSONS, "read", "source", _SOURCE),
    _Row(_JOURNAL, "journal", "confirm flag mistake preflight"),
    _Row(_JOURNAL, "journal", "run", wraps_a_command=True),
    _Row(_JOURNAL, "journal", "memory", "Keep summaries, decisions and handoffs."),
    _Row(_JOURNAL, "journal", "claim", "Hold, compare and resolve claims."),
    _Row(_JOURNAL, "journal", "brief"),
    _Row(_HOSTS, "hosts", "mcp hook"),
    _Row(_UPKEEP, "node", "sync"),
    _Row(_UPKEEP, "report", "report"),
    _Row(_UPKEEP, "jobs", "harvest", has_own_project=True),
    _Row(_UPKEEP, "jobs", "curate verify"),
    _Row(_UPKEEP, "read", "eval"),
    _Row(_UPKEEP, "journal", "purge"),
)
_COMMANDS = {name: row for row in _TABLE for name in row.names.split()}


def run(arguments: list[str]) -> int:
    """The exit code of the command."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
    valid = [each.encode(errors="surrogateescape").decode(errors="replace") for each in arguments]
    arguments = _command_first(valid)
    try:
        code = run_plain_search(arguments[1:]) if arguments[:1] == ["search"] else None
        return _run_with_typer(arguments) if code is None else code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _CLOSED_PIPE
    except OSError as error:  # the answer could not be written
        return Session().finish(failure(error))


def build(only: str | None = None) -> Any:
    """The program, or just one of its commands, since building all of them is slow."""
    import typer

    from lessonbook.cli.options import as_command, root

    app = typer.Typer(name="lessons", add_completion=not only, pretty_exceptions_enable=False)
    app.callback()(root)

    def group_of(module: str, name: str, help: str) -> typer.Typer:
        group = typer.Typer(help=help)
        for function in _in_module(module, f"{name.upper()}_COMMANDS"):
            subcommand = function.__name__.removeprefix(f"{name}_").replace("_", "-")
            group.command(subcommand)(as_command(function))
        if name == "review":
            inner = group_of("node", "maintainers", "Change who approves proposals.")
            group.add_typer(inner, name="maintainers")
        return group

    for name in [only] if only else _COMMANDS:
        row = _COMMANDS[name]
        if row.group_help:
            group = group_of(row.module, name, row.group_help)
            app.add_typer(group, name=name, rich_help_panel=row.panel)
        else:
            command = as_command(_in_module(row.module, f"{name}_command"), row.has_own_project)
            settings = {"allow_interspersed_args": not row.wraps_a_command}
            app.command(name, rich_help_panel=row.panel, context_settings=settings)(command)
    program: Any = typer.main.get_command(app)
    # Typer would list the groups after all the other commands.
    program.commands = {name: program.commands[name] for name in ([only] if only else _COMMANDS)}
    return program


def _in_module(module: str, name: str) -> Any:
    return getattr(import_module(f"lessonbook.cli.{module}"), name)


def _run_with_typer(arguments: list[str]) -> int:
    import typer

    row = _COMMANDS.get(arguments[0]) if arguments else None
    program = build(arguments[0] if row else None)
    if row and not row.wraps_a_command:
        arguments = _with_literal_text(program, arguments)
    try:
        return int(program.main(arguments or ["--help"], "lessons", standalone_mode=False) or 0)
    except typer.Abort:
        return _INTERRUPTED
    except SystemExit as error:  # typer and rich answer a closed pipe with exit 1
        if isinstance(error.__context__, BrokenPipeError):
            return _CLOSED_PIPE
        raise
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "lessons")
        usage = LessonsError(f"{error.format_message()} See `{path} --help`.")
        return Session(as_json="--json" in arguments).finish(failure(usage))


def _command_first(arguments: list[str]) -> list[str]:
    """Let the common options stand before the command too, as they can with git."""
    start = _after_common_options(arguments)
    before, name, rest = arguments[:start], arguments[start : start + 1], arguments[start + 1 :]
    if name == ["review"] and _after_common_options(rest) >= len(rest):
        rest = ["list", "--step", *rest]  # `review` alone steps through the inbox
    depth = 1 if name and name[0] in _COMMANDS and _COMMANDS[name[0]].group_help else 0
    depth += [*name, *rest[:1]] == ["review", "maintainers"]
    return [*name, *rest[:depth], *before, *rest[depth:]]


def _after_common_options(arguments: list[str]) -> int:
    start = 0
    while start < len(arguments) and re.match("--(json|repo|agent|project)(=|$)", arguments[start]):
        start += 2 if arguments[start] in ("--repo", "--agent", "--project") else 1
    return start


def _with_literal_text(program: Any, arguments: list[str]) -> list[str]:
    """Put the operands behind `--`: pasted errors and negative numbers start with a hyphen."""
    command, depth = program, 0
    while depth < len(arguments) and arguments[depth] in getattr(command, "commands", ()):
        command, depth = command.commands[arguments[depth]], depth + 1
    if hasattr(command, "commands"):
        return arguments
    options = [each for each in command.params if each.param_type_name == "option"]
    with_value = {name for each in options if not each.is_flag for name in each.opts}
    names = {"--help", *(name for each in options for name in each.opts)}
    flags, operands, rest = [], list[str](), iter(arguments[depth:])
    for argument in rest:
        if argument == "--":
            operands += rest
        elif argument in with_value and (value := next(rest, None)) is None:
            return arguments
        elif argument in with_value:
            flags += [argument, str(value)]
        elif argument.partition("=")[0] in names or re.fullmatch(r"-n\d+", argument):
            flags.append(argument)
        elif command.name != "search" and re.fullmatch(r"--?[a-zA-Z][\w-]*(=\S*)?", argument):
            flags.append(argument)  # a mistyped option, for the parser to name
        else:
            operands.append(argument)
    return [*arguments[:depth], *flags, "--", *operands]
