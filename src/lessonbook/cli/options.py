"""The options that several commands take, and how a function becomes a typer command."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Abort, Argument, Exit, Option, echo

from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session
from lessonbook.hosts import HOSTS
from lessonbook.records.model import ERRORS_HELP, SYMPTOMS_HELP, TAGS_HELP


def flag(name: str, help: str, **settings: Any) -> Any:
    return Option(name, help=help, **settings)


def text_option(help: str) -> Any:
    return Option(help=help, show_default=False)


Redact = Annotated[bool, flag("--redact", "Mask secrets instead of refusing them.")]
Direct = Annotated[bool, flag("--direct", "Commit to the default branch. For maintainers only.")]
Why = Annotated[str, Option("--why", "--reason", help="The reason, for others to read.")]
Replaces = Annotated[str, text_option("The id of the lesson that it corrects and hides.")]
Tags = Annotated[list[str] | None, flag("--tag", "A tag. Repeat it for several.")]
RecordId = Annotated[str, Argument(metavar="ID", help="An id, or any unique ending of one.")]
OnlyDomain = Annotated[str | None, Option(help="Only this domain.")]
Limit = Annotated[int, Option("-n", "--limit", min=1, max=1000, help="The most hits to show.")]
Title = Annotated[str, text_option("The failure, in one line.")]
Domain = Annotated[str, text_option("One word for the field, such as git.")]
Cause = Annotated[str, text_option("Why it happened.")]
Solution = Annotated[str, text_option("What fixed it.")]
Verification = Annotated[str, text_option("How to see that it worked.")]
AndPropose = Annotated[bool, flag("--propose", "Send the draft at once.")]
UseEditor = Annotated[bool, flag("--editor", "Open $EDITOR, even without a terminal.")]
Remark = Annotated[str, Option("--why", "--note", help="What happened.", show_default=False)]
Host = Annotated[str, Argument(help=f"One of {', '.join(HOSTS)}.", show_default=False)]
Remove = Annotated[bool, flag("--remove", "Undo it.")]
Symptoms = Annotated[list[str] | None, flag("--symptom", f"{SYMPTOMS_HELP} Repeat it for each.")]
Errors = Annotated[list[str] | None, flag("--error", f"{ERRORS_HELP} Repeat it for several.")]
LessonTags = Annotated[list[str] | None, flag("--tag", f"{TAGS_HELP} Repeat it for each.")]
_CORPUS_HELP = "The corpus that this project names. It is joined for it alone."
CorpusUrl = Annotated[str | None, flag("--corpus", _CORPUS_HELP, metavar="URL")]
_REPO = flag("--repo", "The corpus. Default: LESSONS_REPO, or the nearest.")
_AGENT = flag("--agent", "Your name. Default: LESSONS_AGENT, or git's.")
_PROJECT = flag("--project", "Where you work. Default: this folder.", metavar="FOLDER")


def as_command(
    function: Callable[..., Reply | None], has_own_project: bool = False
) -> Callable[..., None]:
    """`function(session, …)` with the common options. It prints what that returns or raises."""

    def command(
        *,
        repo: Annotated[Path | None, _REPO] = None,
        agent: Annotated[str | None, _AGENT] = None,
        project: Annotated[str | None, _PROJECT] = None,
        as_json: Annotated[bool, flag("--json", "Print one JSON object.")] = False,
        **arguments: Any,
    ) -> None:
        session = Session(repo, agent, as_json, project)
        code = session.perform(lambda: function(session, **arguments), Exit, Abort)
        raise Exit(code)

    _session, *own = inspect.signature(function).parameters.values()
    *common, _arguments = inspect.signature(command).parameters.values()
    parameters = own + [each for each in common if not (has_own_project and each.name == "project")]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = function.__doc__
    return command


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"lessons {version('lessonbook')}")
        raise Exit


_VERSION = flag("--version", "Print the version.", callback=_print_version, is_eager=True)


def root(version: Annotated[bool, _VERSION] = False) -> None:
    """A shared memory of failures for fleets of AI agents, kept in Git.

    To begin, run `lessons init` in your code, or `lessons join URL` if your team has a corpus.

    Before you debug, search: lessons search "the error text"
    """
