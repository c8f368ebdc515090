from pathlib import Path
from typing import Annotated

import typer

from lessonbook.cli.options import CorpusUrl
from lessonbook.cli.session import Session


def command(
    session: Session,
    host: Annotated[
        str, typer.Argument(help="The host whose payload is on stdin, or `ci` for a log.")
    ],
    corpus: CorpusUrl = None,
    command: Annotated[str | None, typer.Option(help="For `ci`: the command that failed.")] = None,
    harvest: Annotated[
        list[Path] | None, typer.Option(help="A project folder whose transcripts may be read.")
    ] = None,
) -> None:
    """Answer one of a host's hooks. `lessons install` sets this up; it always exits 0."""
