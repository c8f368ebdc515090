import shlex
from pathlib import Path
from typing import Annotated

import typer

from lessonbook.actions.init import init
from lessonbook.cli.options import text_option
from lessonbook.cli.output import Reply, count
from lessonbook.cli.session import Session
from lessonbook.config import ForgeKind
from lessonbook.forge.rights import NO_PROTECTION
from lessonbook.text import one_line


def command(
    session: Session,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a repository.")],
    remote: Annotated[str | None, text_option("The URL to push it to.")] = None,
    fleet: Annotated[
        bool,
        typer.Option("--fleet", help="For a private fleet: share and trust the whole journal."),
    ] = False,
    starter: Annotated[
        bool, typer.Option("--starter", help="Begin with the starter lessons.")
    ] = False,
    forge: Annotated[ForgeKind | None, text_option("Default: found from the remote.")] = None,
    login: Annotated[str | None, text_option("Your forge account. Default: the token's.")] = None,
    install: Annotated[
        str, text_option("Where the workflows' pip finds this tool. Default: a copy in the corpus.")
    ] = "",
) -> Reply:
    """Make a corpus, with you as its first maintainer. No file is overwritten."""
    session.corpus, made = init(
        folder,
        remote=remote,
        fleet=fleet,
        starter=starter,
        forge=forge,
        login=login,
        install=install,
    )
    lines = [f"Created {count(len(made.created), 'file')} in {session.corpus.root}."]
    kept = one_line(", ".join(made.kept), 100)
    lines += [f"Kept {count(len(made.kept), 'file')} as they were: {kept}"] if kept else []
    if made.pushed:
        lines.append(
            f"Pushed. On each agent's machine: lessons join {shlex.quote(made.remote or '')}"
        )
    elif made.remote:
        lines.append("It is committed. To share it, run `git push` there.")
    else:
        lines.append("To share it, run this again with --remote URL.")
    is_own_repository = (session.corpus.root / ".git").exists()
    if is_own_repository and made.forge != "git" and NO_PROTECTION not in made.warnings:
        lines.append("So that only maintainers can merge, run `lessons review protect` in it.")
    return Reply(made, lines)
