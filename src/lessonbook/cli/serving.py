"""mcp and hook: the commands that an agent host starts."""

from pathlib import Path
from typing import Annotated

import typer

from lessonbook.cli.session import Session


def mcp(session: Session) -> None:
    """Serve the corpus to an agent over MCP on stdio, and keep it synced."""
    from lessonbook.mcp import serve

    serve(session.repo, session.named_agent)


def hook(
    session: Session,
    host: Annotated[str, typer.Argument(help="The host whose payload is on stdin.")],
    harvest: Annotated[
        list[Path] | None, typer.Option(help="A project folder whose transcripts may be read.")
    ] = None,
) -> None:
    """Answer one of a host's hooks. `lessons install` sets this up; it always exits 0."""
    # Only the help is shown from here: __main__ answers a hook without loading typer.
