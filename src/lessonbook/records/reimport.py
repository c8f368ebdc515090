"""Bringing an imported lesson up to date with its page, and keeping what people changed in it.

`imported_hashes` holds a short hash of each part as it was imported. So any node can tell which
side has changed a part, without the old text.
"""

import hashlib
from typing import Any, NamedTuple

from lessonbook.records.front_matter import split
from lessonbook.records.lint import LESSON_KEYS
from lessonbook.records.markdown import headings
from lessonbook.records.model import HIDDEN_STATUSES
from lessonbook.records.parser import as_text, scalar
from lessonbook.records.section_names import SECTION_TITLES
from lessonbook.records.writer import set_fields

_FIELDS = ("title", "domain", "tags", "errors", "symptoms")
_PIECES = ("opening", *SECTION_TITLES.values(), "notes")
_HASH_LENGTH = 6


class Updated(NamedTuple):
    text: str
    conflicts: tuple[str, ...]  # the parts that both sides changed, which stay as they were


def with_hashes(text: str) -> str:
    return set_fields(text, {"imported_hashes": " ".join(map(_hash, _parts(text).values()))})


def updated(current: str, fresh: str) -> Updated:
    """`current` is the lesson as it stands, and `fresh` what its page gives now."""
    document, new_fields = split(current), split(fresh).fields
    ours, theirs = _parts(current), _parts(fresh)
    hashes = dict(zip(theirs, scalar(document.fields.get("imported_hashes")).split(), strict=False))
    changed = [name for name in theirs if _hash(theirs[name]) != hashes.get(name)]
    conflicts = [n for n in changed if _hash(ours[n]) not in (hashes.get(n), _hash(theirs[n]))]
    taken = {name: theirs[name] for name in changed if name not in conflicts}
    merged, text = ours | taken, current
    if not taken.keys().isdisjoint(_PIECES):
        pieces = (merged[name].strip("\n") for name in _PIECES)
        text = current[: document.body_start] + "\n" + "\n\n".join(filter(None, pieces)) + "\n"
    fields = {name: value for name, value in taken.items() if name in _FIELDS}
    fields |= {key: value for key, value in new_fields.items() if key not in LESSON_KEYS}
    if new_fields["status"] in HIDDEN_STATUSES and document.fields.get("status") != "retracted":
        fields |= {key: new_fields[key] for key in ("status", "reason") if key in new_fields}
    # A part in conflict keeps its old hash, so it is named again until the two sides agree.
    kept = [hashes.get(n, "-") if n in conflicts else _hash(theirs[n]) for n in theirs]
    fields |= {"imported_from": new_fields["imported_from"], "imported_hashes": " ".join(kept)}
    return Updated(set_fields(text, fields), tuple(conflicts))


def _parts(text: str) -> dict[str, Any]:
    document = split(text)
    body, starts, waiting = document.body, {"opening": 0}, list(_PIECES[1:])
    for heading in headings(body):
        if heading.level > 2 or not waiting:
            continue
        if waiting == ["notes"]:
            starts[waiting.pop()] = heading.start
        elif heading.text in waiting[:-1]:
            starts[heading.text] = heading.start
            del waiting[: waiting.index(heading.text) + 1]
    ends = [*list(starts.values())[1:], len(body)]
    pieces = {name: body[starts[name] : end] for name, end in zip(starts, ends, strict=True)}
    return {name: document.fields.get(name, []) for name in _FIELDS} | {
        name: pieces.get(name, "") for name in _PIECES
    }


def _hash(part: Any) -> str:
    return hashlib.sha256(as_text(part).strip().encode(errors="replace")).hexdigest()[:_HASH_LENGTH]
