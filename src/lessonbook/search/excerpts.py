"""What is shown of a record that was found: the fields of a hit, with its long texts cut."""

from typing import Any

from lessonbook.journal.standing import Standing
from lessonbook.project import Project
from lessonbook.records.model import Record
from lessonbook.records.risky_lines import risk_warning, risks_in
from lessonbook.search.results import Lane, applies

_PROBLEM_CHARACTERS = 700
_SOLUTION_CHARACTERS = 2000
_MOST_TAGS = 12
_LABEL_CHARACTERS = 80


def hit_fields(
    record: Record, lane: Lane, standing: Standing, project: Project | None
) -> dict[str, Any]:
    """The fields of `Hit`, in its order. A search fills in those that depend on the query."""
    problem, solution = _sections(record)
    risks = risks_in(problem, solution)
    warnings = doubts_in(record, project)
    for reason, count in standing.flags.items():
        warnings.append(f"Flagged as {reason} on {count} machine{'' if count == 1 else 's'}.")
    if standing.earlier_flags:
        warnings.append(
            f"The solution was edited after {standing.earlier_flags} of the flags. "
            "Confirm it if it works now; a maintainer can dismiss them."
        )
    warnings.append(risk_warning(risks))
    if standing.dormant:
        warnings.append("Dormant: nobody has used this memory for a long time.")
    return {
        "id": record.page_id,
        "path": record.path or None,
        "kind": record.kind,
        "title": record.title,
        "confidence": None,
        "reviewed": lane == "reviewed",
        "status": record.status,
        "evidence_level": record.evidence_level,
        "problem": _cut(problem, _PROBLEM_CHARACTERS, record.id),
        "solution": _cut(solution, _SOLUTION_CHARACTERS, record.id),
        "matched": (),
        "domain": record.domain[:_LABEL_CHARACTERS],
        "tags": tuple(tag[:_LABEL_CHARACTERS] for tag in record.tags[:_MOST_TAGS]),
        "author": record.author[:_LABEL_CHARACTERS],
        "confirmations": standing.confirmations,
        "flags": standing.flags,
        "warnings": tuple(filter(None, warnings)),
        "explanation": None,
        "projects": record.projects[:_MOST_TAGS],
        "anchor": record.anchor or None,
        "source": record.source_name or None,
        "risks": risks,
    }


def doubts_in(record: Record, project: Project | None) -> list[str]:
    """Why the record may not hold in this project."""
    doubts = [applies(record, project).reason]
    if project and record.cites:
        from lessonbook.records.checkout import gone_warning

        doubts.append(gone_warning(record, project))
    return list(filter(None, doubts))


def _sections(record: Record) -> tuple[str, str]:
    """The problem and the solution to show. The body stands in for one that is missing."""
    if record.problem and record.solution:
        return record.problem, record.solution
    body = record.body.strip().removeprefix(f"# {record.title}").strip()
    if record.solution:
        return record.cause or record.title, record.solution
    if not record.problem:
        return record.title, body
    told, last = set(record.problem.split("\n\n")), record.problem.rpartition("\n\n")[2]
    texts = (each for each in body.split("\n\n") if not each.lstrip().startswith(("#", "<")))
    others = (each for each in texts if each.strip("\n") not in told and last not in each)
    rest = body.partition(last)[2].strip() or record.cause or "\n\n".join(others)
    if rest or not record.path:
        return record.problem, rest
    return record.title, record.problem  # if the page has a fix, it is in its only section


def _cut(text: str, size: int, id: str) -> str:
    if len(text) <= size:
        return text
    end = text.rfind("\n", size // 2, size)  # at a line's end, so no command is halved
    kept = text[: end if end > 0 else size].rstrip()
    fence = "\n```" if kept.count("```") % 2 else ""
    return f"{kept}{fence}\n[… {len(text) - len(kept)} characters cut; see `lessons show {id}`]"
