"""Replies that are kept with their ETag. GitHub charges a token nothing for "not modified"."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import httpx

from lessonbook.files import write_atomically

_KEPT_HEADERS = ("etag", "link", "x-total-count")


def recall(folder: Path, url: httpx.URL) -> httpx.Response | None:
    try:
        kept = json.loads(_file(folder, url).read_bytes())
        reply = httpx.Response(200, headers=kept["headers"], text=kept["text"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return reply if "etag" in reply.headers else None


def keep(folder: Path, url: httpx.URL, reply: httpx.Response) -> None:
    if "etag" in reply.headers:
        headers = {name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers}
        kept = json.dumps({"headers": headers, "text": reply.text})
        with suppress(OSError):  # the next request only costs more
            write_atomically(_file(folder, url), kept, mode=0o600)


def _file(folder: Path, url: httpx.URL) -> Path:
    return folder / f"{hashlib.sha256(str(url).encode()).hexdigest()[:32]}.json"
