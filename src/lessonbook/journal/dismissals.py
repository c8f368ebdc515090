"""A maintainer's answers to flags.

Anyone who can push can write an event, so these are files on the default branch. They are read
from the corpus's folder, which needs no git.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.journal.stored import checked_text
from lessonbook.records.model import Record
from lessonbook.text import read_bounded

DISMISSALS = "dismissals"


class Dismissal(NamedTuple):
    by: str
    at: str
    reply: str


def dismissals_of(root: Path, record: Record) -> dict[str, Dismissal]:
    """By the id of each flag on the record's page that is answered."""
    found: dict[str, Dismissal] = {}
    for file in sorted((root / _folder(record)).glob("*.json")):
        # A damaged file answers nothing, so its flags are back in the inbox.
        with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads(read_bounded(file))
            flags = [id for id in stored["flags"] if isinstance(id, str)]
            dismissal = Dismissal(*(checked_text(stored.get(name)) for name in Dismissal._fields))
            found |= dict.fromkeys(flags, dismissal)
    return found


def dismissal_file(record: Record, flags: Sequence[str], dismissal: Dismissal) -> tuple[str, str]:
    """Its path and text. The same flags give the same path, so a second try adds no file."""
    fields = {"lesson": record.id, "flags": sorted(flags), **dismissal._asdict()}
    path = f"{_folder(record)}/{_digest(' '.join(sorted(flags)))}.json"
    return path, json.dumps(fields, ensure_ascii=False, indent=2) + "\n"


def _folder(record: Record) -> str:
    return f"{DISMISSALS}/{_digest(record.page_subject)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
