"""The commands that read: search, show, list, skills and source."""

from typing import Annotated

from typer import Argument, Option

import lessonbook  # it loads result types on use, so a search with options pays for none
from lessonbook.api import actions
from lessonbook.cli import options
from lessonbook.cli.options import Limit, OnlyDomain, RecordId, Tags, flag, text_option
from lessonbook.cli.output import Reply, Styled, count, table
from lessonbook.cli.search import facts_of, query_text, result_reply
from lessonbook.cli.session import Session
from lessonbook.records.risky_lines import risk_warning
from lessonbook.search.results import Engine, Filters
from lessonbook.text import one_line

_QUERY = Argument(help="An error as it was printed, or a description. Default: stdin.")
_Nearest = Annotated[bool, flag("--all", "List the nearest records, whatever the verdict.")]
_KINDS = flag("--kind", "lesson, skill, mistake, segment, summary, decision or handoff.")
_ENGINE = Option(envvar="LESSONS_ENGINE", help="semantic needs the extra of that name.")
_HISTORY = flag("--history", "Print its flags, confirmations, readers and versions instead.")
_WithHidden = Annotated[bool, flag("--all", "Include archived, retracted and superseded lessons.")]
_OnlyHard = Annotated[bool, flag("--hard-to-find", "Only those that lack errors or symptoms.")]
_Trust = Annotated[bool, flag("--trust", "Let hooks put its pages before a model unasked.")]
_Task = Annotated[str, Argument(help="What you are about to do.")]
SkillName = Annotated[str, Argument(help="The skill's name or id.")]
SourceName = Annotated[str, Argument(help="A short name. The ids of its pages start with it.")]


def search_command(
    session: Session,
    text: Annotated[list[str] | None, _QUERY] = None,
    limit: Limit = 5,
    include_weak: _Nearest = False,
    domain: OnlyDomain = None,
    tags: Tags = None,
    kinds: Annotated[list[str] | None, _KINDS] = None,
    pending: Annotated[bool, flag("--pending", "Add everyone's open proposals.")] = False,
    engine: Annotated[Engine, _ENGINE] = "tantivy",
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


def _result_reply(result: "lessonbook.SearchResult") -> Reply:
    return result_reply(result.verdict, list(map(vars, result.hits)), result.warnings)


def show_command(
    session: Session, name: RecordId, history: Annotated[bool, _HISTORY] = False
) -> Reply:
    """Print one record whole, or with ID#ANCHOR one topic of a page."""
    if not history:
        shown = session.api.show(name)
        risks = [Styled(risk_warning(shown.risks), "caution")] if shown.risks else []
        return Reply(shown, [*_heading(shown), *risks, "", shown.body])
    from lessonbook.cli.history_text import history_lines  # it loads git and YAML

    past = session.api.show(name, history=True)
    return Reply(past, [*_heading(past), *history_lines(past)])


def _heading(shown: "lessonbook.Shown") -> list[Styled]:
    facts = list(facts_of(vars(shown)))
    if shown.tags:
        facts.append(f"tags: {', '.join(shown.tags)}")
    return [Styled(shown.title, "strong"), Styled(" | ".join(facts), "faint")]


def list_command(
    session: Session,
    domain: OnlyDomain = None,
    tags: Tags = None,
    include_hidden: _WithHidden = False,
    hard_to_find: _OnlyHard = False,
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
    entries = session.corpus.searcher.records(Filters(kinds=("skill",), lanes=("reviewed",)))
    skills, rows = [], []
    for each, _, _ in entries:
        names = {"id": each.id, "name": each.title, "domain": each.domain}
        skills.append(names | {"description": each.problem, "path": each.path, "reviewed": True})
        rows.append((each.id, one_line(each.problem, 100)))
    nothing = "There are no skills yet. `lessons propose` a skill's folder."
    return Reply({"skills": skills}, table(rows) if rows else [nothing])


def skills_show(session: Session, name: SkillName) -> Reply:
    """Print a skill."""
    return show_command(session, actions.show.find_skill(session.corpus, name).id)


def skills_history(session: Session, name: SkillName) -> Reply:
    """List a skill's versions, newest first."""
    found = actions.show.skill_history(session.corpus, name)
    rows = [
        (f"v{v['version']}", v["date"], v["commit"][:10], v["author"], v["summary"]) for v in found
    ]
    return Reply({"versions": found}, table(rows))


def skills_recommend(session: Session, task: _Task, limit: Limit = 3) -> Reply:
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


def source_add(
    session: Session,
    name: SourceName,
    location: Annotated[str, Argument(help="A Git URL, a folder, a page, or `starter`.")],
    path: Annotated[str, text_option("Only this folder or page of it.")] = "",
    ref: Annotated[str, text_option("A branch, tag or commit. Default: its default branch.")] = "",
    trust: _Trust = False,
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
    session: Session, names: Annotated[list[str] | None, Argument(help="Default: all.")] = None
) -> Reply:
    """Fetch the sources now, however long that takes. `sync` waits only briefly for them."""
    return _listing(session.api.source_update(*names or ()))


def source_remove(session: Session, name: SourceName) -> Reply:
    """Remove a source from this node."""
    return Reply(session.api.source_remove(name), [f"Removed {name}."])


def _listing(found: "lessonbook.Sources") -> Reply:
    rows = []
    for each in found.sources:
        place = filter(None, (each.location, each.path, each.ref, (each.commit or "")[:8]))
        size, use = count(each.records, "record"), "trusted" if each.trust else "search only"
        rows.append((each.name, size, use, f"from this {each.added_by}", " ".join(place)))
    return Reply(found, table(rows) if rows else ["No sources. Add one: lessons source add"])
