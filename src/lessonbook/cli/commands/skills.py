"""Read the fleet's reviewed skills."""

from typing import Annotated

import typer

from lessonbook.actions.skills import find_skill, list_skills, skill_history
from lessonbook.cli.commands.search import result_reply
from lessonbook.cli.commands.show import shown_reply
from lessonbook.cli.options import Host, Limit, Remove
from lessonbook.cli.output import Reply, count, table
from lessonbook.cli.session import Session
from lessonbook.hosts.links import link_skills
from lessonbook.text import one_line

Name = Annotated[str, typer.Argument(help="The skill's name or id.")]


def skills_list(session: Session) -> Reply:
    """List the reviewed skills."""
    found = list_skills(session.corpus)
    rows = list(table([(skill.id, one_line(skill.description, 100)) for skill in found]))
    return Reply(
        {"skills": found}, rows or ["There are no skills yet. `lessons propose` a skill's folder."]
    )


def skills_show(session: Session, name: Name) -> Reply:
    """Print a skill."""
    skill = find_skill(session.corpus, name)
    return shown_reply(session.api.show(skill.id))


def skills_history(session: Session, name: Name) -> Reply:
    """List a skill's versions, newest first."""
    versions = skill_history(session.corpus, name)
    rows = [(f"v{v.version}", v.date, v.commit[:10], v.author, v.summary) for v in versions]
    return Reply({"versions": versions}, table(rows))


def skills_recommend(
    session: Session,
    task: Annotated[str, typer.Argument(help="What you are about to do.")],
    limit: Limit = 3,
) -> Reply:
    """Find reviewed skills for a task. Exit 1 means that there is none."""
    result = session.api.skills_recommend(task, limit)
    return result_reply(result) if result.hits else Reply(result, ["No skill fits this task."], 1)


def skills_link(session: Session, host: Host, remove: Remove = False) -> Reply:
    """Make the reviewed skills visible to an agent host, now and after each sync."""
    session.corpus = session.corpus.beyond_the_project()
    links = link_skills(host, session.corpus.root / "skills", remove)
    lines = [f"Unlinked {name}" for name in links.removed]
    lines += [f"Linked {name}" for name in links.linked]
    follows = "no longer follows" if remove else "follows"
    summary = f"{links.folder} {follows} the corpus: {count(len(links.linked), 'skill')} linked."
    return Reply({**vars(links), "folder": str(links.folder)}, [*lines, summary])


SUBCOMMANDS = (skills_list, skills_show, skills_history, skills_recommend, skills_link)
