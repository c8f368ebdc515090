"""The commands that read: search, show, list, skills, source and eval."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessonbook.api import actions
from lessonbook.cli import options
from lessonbook.cli.options import Limit, OnlyDomain, RecordId, Tags, flag, text_option
from lessonbook.cli.output import Line, Reply, Styled, count, table
from lessonbook.cli.search import facts_of, query_text, result_reply
from lessonbook.cli.session import Session
from lessonbook.corpus.local import LocalCorpus
from lessonbook.project import Project
from lessonbook.records.risky_lines import risk_warning
from lessonbook.search.results import Engine, Filters
from lessonbook.text import one_line

if TYPE_CHECKING:  # a search with options comes through this file, and must not load these
    from lessonbook.actions.show import Shown
    from lessonbook.actions.sources import Sources
    from lessonbook.search.evaluation import Evaluation
    from lessonbook.search.hits import SearchResult

SkillName = Annotated[str, typer.Argument(help="The skill's name or id.")]
SourceName = Annotated[
    str, typer.Argument(help="A short name. The ids of its pages start with it.")
]


def search_command(
    session: Session,
    text: Annotated[
        list[str] | None,
        typer.Argument(help="An error as it was printed, or a description. Default: stdin."),
    ] = None,
    limit: Limit = 5,
    include_weak: Annotated[
        bool, flag("--all", "List the nearest records, whatever the verdict.")
    ] = False,
    domain: OnlyDomain = None,
    tags: Tags = None,
    kinds: Annotated[
        list[str] | None,
        flag("--kind", "lesson, skill, mistake, segment, summary, decision or handoff."),
    ] = None,
    pending: Annotated[bool, flag("--pending", "Add everyone's open proposals.")] = False,
    engine: Annotated[
        Engine, typer.Option(envvar="LESSONS_ENGINE", help="semantic needs the extra of that name.")
    ] = "tantivy",
    explain: Annotated[bool, flag("--explain", "Show why each hit ranks.")] = False,
) -> Reply:
    """Find the lesson for a failure. Exit 1 means that there is none."""
    result = session.api.search(
        query_text(session, text),
        limit,
        include_weak,
        domain=domain,
        tags=tags or (),
        kinds=kinds or (),
        pending=pending,
        engine=engine,
        explain=explain,
        record=True,
    )
    return _result_reply(result)


def _result_reply(result: "SearchResult") -> Reply:
    return result_reply(result.verdict, list(map(vars, result.hits)), result.warnings)


def show_command(
    session: Session,
    name: RecordId,
    history: Annotated[
        bool, flag("--history", "Print its flags, confirmations, readers and versions instead.")
    ] = False,
) -> Reply:
    """Print one record whole, or with ID#ANCHOR one topic of a page."""
    if not history:
        return _shown_reply(session.api.show(name))
    from lessonbook.cli.history_text import history_lines  # it loads git and YAML

    past = session.api.show(name, history=True)
    return Reply(past, [*_heading(past), *history_lines(past)])


def _shown_reply(shown: "Shown") -> Reply:
    risks = [Styled(risk_warning(shown.risks), "caution")] if shown.risks else []
    return Reply(shown, [*_heading(shown), *risks, "", shown.body])


def _heading(shown: "Shown") -> list[Styled]:
    facts = list(facts_of(vars(shown)))
    if shown.tags:
        facts.append(f"tags: {', '.join(shown.tags)}")
    return [Styled(shown.title, "strong"), Styled(" | ".join(facts), "faint")]


def list_command(
    session: Session,
    domain: OnlyDomain = None,
    tags: Tags = None,
    include_hidden: Annotated[
        bool, flag("--all", "Include archived, retracted and superseded lessons.")
    ] = False,
    hard_to_find: Annotated[
        bool, flag("--hard-to-find", "Only those that lack errors or symptoms.")
    ] = False,
) -> Reply:
    """List the lessons, and your drafts."""
    if hard_to_find:
        hard = actions.show.list_hard_to_find(session.corpus, Filters(domain, tuple(tags or ())))
        lines = [f"{lesson.id}  {lesson.title}\n   {lesson.why}" for lesson in hard]
        last = (
            f"{count(len(hard), 'lesson')}. For each: lessons edit ID --error … --symptom … --tag …"
            "\nThen send them together: lessons propose ID ID …"
        )
        lines.append(last if hard else "None is hard to find.")
        return Reply({"lessons": hard, "warnings": []}, lines)
    found = session.api.list(domain=domain, tags=tags or (), include_hidden=include_hidden)
    rows = []
    for lesson in found:
        state = lesson.status if lesson.reviewed else "unreviewed draft"
        rows.append((lesson.id, lesson.title + ("" if state == "published" else f" [{state}]")))
    nothing = "No lesson fits these filters." if domain or tags else "The corpus is empty."
    warnings = [] if found else [f"{nothing} Write one with `lessons new`."]
    return Reply({"lessons": found, "warnings": warnings}, table(rows))


def skills_list(session: Session) -> Reply:
    """List the reviewed skills."""
    found = actions.show.list_skills(session.corpus)
    rows = [(skill["id"], one_line(skill["description"], 100)) for skill in found]
    skills = [skill | {"reviewed": True} for skill in found]
    nothing = "There are no skills yet. `lessons propose` a skill's folder."
    return Reply({"skills": skills}, table(rows) if rows else [nothing])


def skills_show(session: Session, name: SkillName) -> Reply:
    """Print a skill."""
    return _shown_reply(session.api.show(actions.show.find_skill(session.corpus, name).id))


def skills_history(session: Session, name: SkillName) -> Reply:
    """List a skill's versions, newest first."""
    found = actions.show.skill_history(session.corpus, name)
    rows = [
        (f"v{v['version']}", v["date"], v["commit"][:10], v["author"], v["summary"]) for v in found
    ]
    return Reply({"versions": found}, table(rows))


def skills_recommend(
    session: Session,
    task: Annotated[str, typer.Argument(help="What you are about to do.")],
    limit: Limit = 3,
) -> Reply:
    """Find reviewed skills for a task. Exit 1 means that there is none."""
    result = session.api.skills_recommend(task, limit)
    return _result_reply(result) if result.hits else Reply(result, ["No skill fits this task."], 1)


def skills_link(session: Session, host: options.Host, remove: options.Remove = False) -> Reply:
    """Make the reviewed skills visible to an agent host, now and after each sync."""
    from lessonbook.hosts.sync import link_skills

    session.corpus = session.corpus.beyond_the_project()
    links = link_skills(host, session.corpus.root / "skills", remove)
    lines = [f"Unlinked {name}" for name in links.removed]
    lines += [f"Linked {name}" for name in links.linked]
    follows = "no longer follows" if remove else "follows"
    summary = f"{links.folder} {follows} the corpus: {count(len(links.linked), 'skill')} linked."
    return Reply({**vars(links), "folder": str(links.folder)}, [*lines, summary])


SKILLS_COMMANDS = (skills_list, skills_show, skills_history, skills_recommend, skills_link)


def source_add(
    session: Session,
    name: SourceName,
    location: Annotated[str, typer.Argument(help="A Git URL, a folder, a page, or `starter`.")],
    path: Annotated[str, text_option("Only this folder or page of it.")] = "",
    ref: Annotated[str, text_option("A branch, tag or commit. Default: its default branch.")] = "",
    trust: Annotated[
        bool, flag("--trust", "Let hooks put its pages before a model unasked.")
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


def source_remove(session: Session, name: SourceName) -> Reply:
    """Remove a source from this node."""
    return Reply(session.api.source_remove(name), [f"Removed {name}."])


def _listing(found: "Sources") -> Reply:
    rows = []
    for each in found.sources:
        place = filter(None, (each.location, each.path, each.ref, (each.commit or "")[:8]))
        size, use = count(each.records, "record"), "trusted" if each.trust else "search only"
        rows.append((each.name, size, use, f"from this {each.added_by}", " ".join(place)))
    return Reply(found, table(rows) if rows else ["No sources. Add one: lessons source add"])


SOURCE_COMMANDS = (source_add, source_list, source_update, source_remove)


def eval_command(
    session: Session,
    queries: Annotated[Path, typer.Argument(help="JSON Lines with `query` and `relevant`.")],
    engine: Annotated[Engine, typer.Option(help="The engine to measure.")] = "tantivy",
) -> Reply:
    """Measure search on queries whose right answers you know."""
    from lessonbook.search.evaluation import evaluate

    # The figures must not depend on the folder that this is run in.
    corpus = session.corpus if session.project else LocalCorpus(session.corpus.root, Project())
    corpus.progress = session.corpus.progress
    result = evaluate(corpus.searcher, queries, engine)
    return Reply(result, _evaluation_lines(result))


def _share(value: float | None) -> str:
    return "no data" if value is None else f"{value:.2f}"


def _evaluation_lines(result: "Evaluation") -> Iterator[Line]:
    ranks = ("top-1", "top-3", "MRR@10")
    rows = [["Answerable", "queries", *ranks, "rank-bm25: top-1", *ranks[1:]]]
    for each in (*result.by_kind, result.overall):
        if each.answerable:
            figures = (*vars(each.ranks).values(), *vars(each.baseline).values())
            rows.append([each.kind, str(each.answerable), *map(_share, figures)])
    yield from table(rows)
    overall = result.overall
    shares = {
        "Answerable: `match`, with a right lesson first": overall.first_and_match,
        "Answerable: `match`, with a right lesson in the top 3": overall.answered,
        "Right top-3 answers that `none` hides": overall.hidden,
        f"No answer ({overall.unanswerable} queries): `match`": overall.false_match,
        f"No answer ({overall.unanswerable} queries): `none`": overall.rejected,
    }
    yield ""
    yield from table([(label, _share(value)) for label, value in shares.items()])
    yield Styled(f"\nMisses: {len(result.misses)}", "strong")
    for miss in result.misses:
        wanted = f"right one at rank {miss.rank or '>10'}" if miss.relevant else "has no answer"
        yield f"{miss.id}: {miss.verdict}, {wanted}; first was {miss.first}"
        yield Styled(f"   {miss.query}", "faint")
