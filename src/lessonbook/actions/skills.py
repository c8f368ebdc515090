"""Shared skills: their versions, and drafts of new ones."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from lessonbook.actions.drafts import published_text
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.git.clone import read_synced
from lessonbook.git.objects import history_of
from lessonbook.git.runner import git_of
from lessonbook.records.compose import skill_text
from lessonbook.records.layout import domain_folder, slug
from lessonbook.records.model import Record
from lessonbook.review.backend import agent_of
from lessonbook.review.drafts import Draft, Drafts
from lessonbook.search.results import Filters
from lessonbook.text import one_line, require_size

_REVIEWED = Filters(kinds=("skill",), lanes=("reviewed",))


@dataclass(frozen=True)
class Skill:
    id: str
    name: str
    domain: str
    description: str
    path: str
    reviewed: bool = True


@dataclass(frozen=True)
class SkillVersion:
    version: int
    commit: str
    date: str
    author: str
    summary: str


def list_skills(corpus: LocalCorpus) -> list[Skill]:
    records = (entry.record for entry in corpus.searcher.records(_REVIEWED))
    return [Skill(r.id, r.title, r.domain, r.problem, r.path) for r in records]


def find_skill(corpus: LocalCorpus, name: str) -> Record:
    entries = corpus.searcher.find(name, ("reviewed",))
    found = [entry.record for entry in entries if entry.record.kind == "skill"]
    if len(found) > 1:
        raise LessonsError(f"{name} fits several: {', '.join(r.id for r in found)}. Give one id.")
    if not found:
        raise NotFoundError(
            f"There is no skill {one_line(name)}. `lessons skills list` shows them."
        )
    return found[0]


def skill_history(corpus: LocalCorpus, name: str) -> list[SkillVersion]:
    """Each approved change to a skill's folder, newest first."""
    folder = Path(find_skill(corpus, name).path).parent.relative_to(corpus.root).as_posix()
    if not corpus.is_shared:
        raise LessonsError(f"Versions come from Git, and {corpus.root} is not a Git repository.")
    tip = read_synced(corpus.root).commit if corpus.joined else "HEAD"
    commits = history_of(git_of(corpus.root), tip, folder)
    return [
        SkillVersion(
            len(commits) - age,
            commit.sha,
            datetime.fromtimestamp(commit.at, UTC).date().isoformat(),
            agent_of(commit),
            one_line(commit.subject),
        )
        for age, commit in enumerate(commits)
    ]


def draft_skill(
    corpus: LocalCorpus,
    name: str,
    description: str,
    steps: str,
    domain: str = "",
    *,
    redact: bool = False,
) -> Draft:
    """A draft of a new skill, or of a new version of the one with this name and domain."""
    parts = corpus.gate.admit_all([name, description, steps, domain], "this skill", redact=redact)
    name, description, steps, domain = parts
    if not (name := slug(name, 64)):
        raise LessonsError("A skill needs a name of lower-case letters, digits and hyphens.")
    text, place = skill_text(name, description, steps), f"{domain_folder(domain)}/{name}"
    require_size(len(text.encode()))
    found = corpus.searcher.find(f"skill:{place}", ("reviewed",))
    base = published_text(corpus, found[0].record) if found else None
    return Drafts(corpus.state.drafts).replace(f"skills/{place}/SKILL.md", text, base)
