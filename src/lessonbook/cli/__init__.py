"""The command line. It parses arguments, calls the library and formats the answer."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from lessonbook.cli.session import Session, as_command, failure
from lessonbook.errors import LessonsError

# Each command's function, by the panel of `--help` that it stands in. A group has its own table.
_PANELS: dict[str, dict[str, str]] = {
    "Start here": {
        "search": "finding:search",
        "new": "writing:new",
        "propose": "sending:propose",
        "join": "fleet:join",
        "sync": "fleet:sync",
    },
    "Read and write lessons": {
        "show": "finding:show",
        "list": "finding:list_lessons",
        "edit": "writing:edit",
        "discard": "writing:discard",
        "lint": "writing:lint",
        "import": "writing:import_notes",
        "retract": "sending:retract",
        "intake": "sending:intake",
        "skills": "Read the fleet's reviewed skills.",
    },
    "The journal: shared at once, and unreviewed": {
        "confirm": "journal:confirm",
        "flag": "journal:flag",
        "mistake": "journal:mistake",
        "preflight": "running:preflight",
        "run": "running:run",
        "memory": "Keep summaries, decisions and handoffs.",
        "claim": "Hold, compare and resolve claims.",
        "brief": "journal:brief",
        "gaps": "journal:gaps",
    },
    "Agent hosts": {
        "install": "hosts:install",
        "mcp": "serving:mcp",
        "hook": "serving:hook",
    },
    "Look after a corpus": {
        "init": "fleet:init",
        "status": "fleet:status",
        "review": "Review proposals and notes.",
        "report": "report:report",
        "harvest": "hub:harvest",
        "curate": "hub:curate",
        "verify": "hub:verify",
        "eval": "evaluation:evaluate",
        "purge": "sending:purge",
    },
}
_GROUPS: dict[str, dict[str, str]] = {
    "review": {
        "list": "review:list_queue",
        "show": "review:show",
        "approve": "review:approve",
        "reject": "review:reject",
        "accept": "review:accept",
        "protect": "review:protect",
        "check": "review:check",
    },
    "memory": {"add": "memory:add", "list": "memory:list_memories", "done": "memory:done"},
    "claim": {
        "set": "claims:set_claim",
        "list": "claims:list_claims",
        "compare": "claims:compare",
        "resolve": "claims:resolve",
        "seed": "claims:seed",
    },
    "skills": {
        "list": "skills:list_skills",
        "show": "skills:show",
        "history": "skills:history",
        "recommend": "skills:recommend",
        "link": "hosts:link",
    },
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"lessons {version('lessonbook')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """A shared memory of failures for fleets of AI agents, kept in Git.

    Before you debug, search: lessons search "the error text"
    """


def build(only: str | None = None) -> Any:
    """The program, or just one of its commands: building all would double a search's time."""
    app = typer.Typer(name="lessons", add_completion=not only, pretty_exceptions_enable=False)
    app.callback()(_root)
    for panel, commands in _PANELS.items():
        for name, target in commands.items():
            if only not in (None, name):
                continue
            if name in _GROUPS:
                group = typer.Typer(help=target)
                for verb, verbs_target in _GROUPS[name].items():
                    _register(group, verb, verbs_target)
                app.add_typer(group, name=name, rich_help_panel=panel)
            else:
                _register(app, name, target, panel)
    return typer.main.get_command(app)


def _register(app: typer.Typer, name: str, target: str, panel: str | None = None) -> None:
    module, function = target.split(":")
    command = as_command(getattr(import_module(f"lessonbook.cli.{module}"), function))
    settings = {"allow_interspersed_args": name != "run"}
    app.command(name, rich_help_panel=panel, context_settings=settings)(command)


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
    arguments = _command_first([_valid_text(argument) for argument in arguments])
    known = arguments and any(arguments[0] in commands for commands in _PANELS.values())
    program = build(arguments[0] if known else None)
    try:
        if known and arguments[0] != "run":
            arguments = _with_literal_text(program, arguments)
        return int(program.main(arguments or ["--help"], "lessons", standalone_mode=False) or 0)
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "lessons")
        usage = LessonsError(f"{error.format_message()} See `{path} --help`.")
        Session(as_json="--json" in arguments).answer(failure(usage))
        return 2


def _valid_text(argument: str) -> str:
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _command_first(arguments: list[str]) -> list[str]:
    """Let the common options stand before the command too, as they can with git."""
    start = 0
    while start < len(arguments) and re.match("--(json|repo|agent)(=|$)", arguments[start]):
        start += 2 if arguments[start] in ("--repo", "--agent") else 1
    end = start + (2 if arguments[start : start + 1] and arguments[start] in _GROUPS else 1)
    return [*arguments[start:end], *arguments[:start], *arguments[end:]]


def _with_literal_text(program: Any, arguments: Sequence[str]) -> list[str]:
    """Put the operands behind `--`: pasted errors and negative numbers start with a hyphen."""
    command, depth = program, 0
    while depth < len(arguments) and arguments[depth] in getattr(command, "commands", ()):
        command, depth = command.commands[arguments[depth]], depth + 1
    if hasattr(command, "commands"):
        return list(arguments)
    options = [each for each in command.params if each.param_type_name == "option"]
    with_value = {name for each in options if not each.is_flag for name in each.opts}
    names = {"--help", *(name for each in options for name in each.opts)}
    flags, operands, rest = [], list[str](), iter(arguments[depth:])
    for argument in rest:
        if argument == "--":
            operands += rest
        elif argument in with_value and (value := next(rest, None)) is None:
            return list(arguments)
        elif argument in with_value:
            flags += [argument, str(value)]
        elif argument.partition("=")[0] in names or re.fullmatch(r"-n\d+", argument):
            flags.append(argument)
        elif command.name != "search" and re.fullmatch(r"--?[a-zA-Z][\w-]*(=\S*)?", argument):
            flags.append(argument)  # a mistyped option, for the parser to name
        else:
            operands.append(argument)
    return [*arguments[:depth], *flags, "--", *operands]
