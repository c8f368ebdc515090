"""Search other repositories and folders together with the corpus."""

from typing import Annotated

import typer

from lessonbook.actions.source import Sources
from lessonbook.cli.options import text_option
from lessonbook.cli.output import Reply, count, table
from lessonbook.cli.session import Session

Name = Annotated[str, typer.Argument(help="A short name. The ids of its pages start with it.")]


def source_add(
    session: Session,
    name: Name,
    location: Annotated[str, typer.Argument(help="A Git URL, a folder, a page, or `starter`.")],
    path: Annotated[str, text_option("Only this folder or page of it.")] = "",
    ref: Annotated[str, text_option("A branch, tag or commit. Default: its default branch.")] = "",
    trust: Annotated[
        bool, typer.Option("--trust", help="Let hooks put its pages before a model unasked.")
    ] = False,
) -> Reply:
    """Add a read-only source on this node."""
    added = session.api.source_add(name, location, path=path, ref=ref, trust=trust)
    (source,) = added.sources
    reach = "Searches and hooks use it" if trust else "Searches use it; hooks do only with --trust"
    return Reply(added, [f"Added {source.name}: {count(source.records, 'record')}. {reach}."])


def source_list(session: Session) -> Reply:
    """List the sources: this node's, the fleet's, and the project's own lessons."""
    return _listing(session.api.source_list())


def source_update(
    session: Session,
    names: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
) -> Reply:
    """Fetch the sources now, however long that takes. `sync` waits only briefly for them."""
    return _listing(session.api.source_update(*names or ()))


def source_remove(session: Session, name: Name) -> Reply:
    """Remove a source from this node."""
    return Reply(session.api.source_remove(name), [f"Removed {name}."])


def _listing(found: Sources) -> Reply:
    rows = [
        (
            each.name,
            count(each.records, "record"),
            "trusted" if each.trust else "search only",
            f"from this {each.added_by}",
            " ".join(filter(None, (each.location, each.path, each.ref, (each.commit or "")[:8]))),
        )
        for each in found.sources
    ]
    return Reply(found, table(rows) if rows else ["No sources. Add one: lessons source add"])


SUBCOMMANDS = (source_add, source_list, source_update, source_remove)
