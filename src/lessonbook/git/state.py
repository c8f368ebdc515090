"""Which folder holds a clone's drafts, outbox and journal.

It goes by the corpus's id, so that work outlives a clone. A copy of a corpus has the same id, so
the folder belongs to the first remote that it was used with, and any other gets its own.
"""

import hashlib
import json
import os
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.git.clone import remote_address

_BINDING = "remote.json"


def short_hash(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def state_folder(shared: Path, root: Path) -> Path:
    bound = _binding(shared)
    if not bound or bound["clone"] == str(root):  # a clone takes its work along to a new remote
        return shared
    remote = remote_address(root)
    own = shared.with_name(f"{shared.name}-{short_hash(remote)}")
    return shared if bound["remote"] == remote and not own.is_dir() else own


def bind(state: Path, root: Path) -> None:
    bound, remote = _binding(state), remote_address(root)
    if not bound or bound["remote"] != remote:
        write_atomically(state / _BINDING, json.dumps({"remote": remote, "clone": str(root)}))


def _binding(state: Path) -> dict[str, str] | None:
    try:
        stored = json.loads((state / _BINDING).read_bytes())
        return {"remote": stored["remote"], "clone": stored["clone"]}
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
        raise LessonsError(f"{state / _BINDING} is damaged. Delete it.") from None
