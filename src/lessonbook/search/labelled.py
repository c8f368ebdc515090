"""Reading a file of queries whose right answers are known."""

import json
from dataclasses import dataclass
from pathlib import Path

from lessonbook.errors import LessonsError


@dataclass(frozen=True)
class Labelled:
    id: str
    kind: str
    query: str
    relevant: tuple[str, ...]  # any one is right; none means that no record answers it


def read_labelled(path: Path) -> list[Labelled]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise LessonsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise LessonsError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    queries = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                queries.append(_parsed(line, number))
        except (ValueError, RecursionError) as error:
            raise LessonsError(
                f"{path}, line {number}: {getattr(error, 'msg', error)}. Write one JSON object a "
                'line, such as {"query": "database is locked", "relevant": ["sqlite/locked"]}.'
            ) from None
    if not queries:
        raise LessonsError(f"{path} holds no queries. Write one JSON object a line.")
    return queries


def _parsed(line: str, number: int) -> Labelled:
    fields = json.loads(line)
    if not isinstance(fields, dict):
        raise ValueError("This is not an object")
    fields = {key.strip().lower(): value for key, value in fields.items()}
    query, relevant = fields.get("query"), fields.get("relevant")
    if not isinstance(query, str) or not query.strip():
        raise ValueError('"query" must be text')
    relevant = [relevant] if isinstance(relevant, str) else relevant
    if not isinstance(relevant, list) or not all(isinstance(name, str) for name in relevant):
        raise ValueError('"relevant" must be a list of ids, empty when no lesson answers')
    kind = fields.get("kind") or ("answerable" if relevant else "none")
    return Labelled(str(fields.get("id", f"line {number}")), str(kind), query, tuple(relevant))
