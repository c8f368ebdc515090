"""New records, from their parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from lessonbook.project import project_name
from lessonbook.records.layout import random_id
from lessonbook.records.writer import render, render_sections
from lessonbook.text import comma_list, one_line, visible


def today() -> str:
    return datetime.now(UTC).date().isoformat()


@dataclass(frozen=True)
class NewLesson:
    title: str
    domain: str = ""
    tags: Sequence[str] = ()
    problem: str = ""
    cause: str = ""
    solution: str = ""
    verification: str = ""
    errors: Sequence[str] = ()
    triggers: Sequence[str] = ()
    check: str = ""
    author: str = ""
    symptoms: Sequence[str] = ()
    projects: Sequence[str] = ()
    uid: str = field(default_factory=random_id)
    other_fields: Mapping[str, Any] = field(default_factory=dict)
    preamble: str = ""
    notes: str = ""  # Markdown after the four sections

    def render(self) -> str:
        optional = {
            "errors": [visible(error) for error in self.errors],
            "symptoms": [one_line(symptom, 1000) for symptom in self.symptoms],
            "projects": list(map(project_name, comma_list(self.projects))),
            "triggers": {"commands": list(self.triggers)} if self.triggers else None,
            "check": visible(self.check),
            "uid": self.uid,
            "author": self.author,
            "created": today(),
        }
        fields = {
            "title": one_line(self.title, 1000),
            "domain": self.domain.strip() or "general",
            "tags": list(comma_list(self.tags)),
            "status": "draft",
            "evidence_level": "E0",
            **{key: value for key, value in optional.items() if value},
            **self.other_fields,
        }
        sections = render_sections(
            {
                "problem": self.problem,
                "cause": self.cause,
                "solution": self.solution,
                "verification": self.verification,
            }
        )
        body = "\n\n".join(filter(None, [self.preamble, sections, self.notes]))
        return render(fields, visible(body))


def skill_text(name: str, description: str, steps: str) -> str:
    return render({"name": name, "description": one_line(description, 1024)}, visible(steps))
