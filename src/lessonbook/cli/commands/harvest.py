from pathlib import Path
from typing import Annotated

import typer

from lessonbook.cli.output import Reply, count
from lessonbook.cli.session import Session
from lessonbook.hub.harvest import harvest
from lessonbook.project import project_in


def command(
    session: Session,
    host: Annotated[
        str, typer.Option(help="claude-code, codex, copilot, gemini, hermes, openclaw or opencode.")
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Files or folders. Default: the host's own."),
    ] = None,
    projects: Annotated[
        list[Path] | None,
        typer.Option("--project", help="Take only what ran in this folder. Needed without PATH."),
    ] = None,
) -> Reply:
    """Record the usage, mistakes and procedures in agents' transcripts."""
    here = session.corpus.project.folders[-1:]
    if not projects or any(project_in(each).folders[-1:] != here for each in projects):
        session.corpus = session.corpus.beyond_the_project()
    new = harvest(session.corpus, session.agent, host, paths or (), projects or ())
    tokens = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in new.tokens.items())
    lines = [
        f"New in {count(new.transcripts, 'transcript')}: {count(new.commands, 'command')}, "
        f"{count(new.failures, 'failure')}, {count(new.mistakes, 'mistake')}, "
        f"{count(new.calls, 'model call')}.",
        f"Tokens: {tokens}.",
        *(f"Draft {draft.id}: {draft.path}" for draft in new.skills),
    ]
    return Reply(new, lines)
