from pathlib import Path
from typing import Annotated, Literal

import typer

from lessonbook.actions.join import join
from lessonbook.cli.commands.sync import sync_reply
from lessonbook.cli.options import text_option
from lessonbook.cli.output import Reply
from lessonbook.cli.session import Session


def command(
    session: Session,
    url: Annotated[str, typer.Argument(help="The corpus's Git URL or path.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Default: among the tool's own files.")
    ] = None,
    share: Annotated[
        Literal["off", "explicit", "all"] | None,
        text_option("Share at most this much of the journal."),
    ] = None,
) -> Reply:
    """Clone your fleet's corpus, and use it from now on."""
    session.corpus, report = join(url, folder, share)
    sharing = {
        "off": "Nothing that is recorded here leaves this machine.",
        "explicit": "What agents record on purpose is shared with the fleet.",
        "all": "All that is recorded, failed commands and their error lines too, is shared with "
        "the fleet. Join with --share explicit to share less.",
    }
    lines = [
        "Joined. Search works offline; `lessons sync` keeps it current.",
        sharing[session.corpus.share],
    ]
    return sync_reply(report)._replace(lines=lines)
