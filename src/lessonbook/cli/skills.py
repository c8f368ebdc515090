"""The skills commands."""

from typing import Annotated

import typer

from lessonbook.actions import reading, skills
from lessonbook.cli.finding import Limit, result_reply, shown_reply
from lessonbook.cli.output import Reply, table
from lessonbook.cli.session import Session
from lessonbook.records.text import one_line

Name = Annotated[str, typer.Argument(help="The skill's name or id.")]


def list_skills(session: Session) -> Reply:
    """List the reviewed skills."""
    found = skills.skills(session.corpus)
    rows = list(table([(skill.id, one_line(skill.description, 100)) for skill in found]))
    return Reply(
        {"skills": found}, rows or ["There are no skills yet. `lessons propose` a skill's folder."]
    )


def show(session: Session, name: Name) -> Reply:
    """Print a skill."""
    skill = skills.find_skill(session.corpus, name)
    return shown_reply(reading.show(session.corpus, session.agent, skill.id))


def history(session: Session, name: Name) -> Reply:
    """List a skill's versions, newest first."""
    versions = skills.history(session.corpus, name)
    rows = [(f"v{v.version}", v.date, v.commit[:10], v.author, v.summary) for v in versions]
    return Reply({"versions": versions}, table(rows))


def recommend(
    session: Session,
    task: Annotated[str, typer.Argument(help="What you are about to do.")],
    limit: Limit = 3,
) -> Reply:
    """Find reviewed skills for a task. Exit 1 means that there is none."""
    result = skills.recommend(session.corpus, task, limit)
    return result_reply(result) if result.hits else Reply(result, ["No skill fits this task."], 1)
