"""One trial of a hook or a server. With `IN_TRIAL` set, neither joins, syncs or records."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.hosts import IN_TRIAL
from lessonbook.hosts.fields import field, leading_object, text
from lessonbook.records.secrets import Gate
from lessonbook.text import one_line

AGAIN = "Install it again."
_SECONDS = 20
_GREETING = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "lessons status", "version": "1"},
    },
}


class Run(NamedTuple):
    words: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    folder: Path | None


def hook_answer(repo: str | None, url: str | None) -> str:
    """What `lessons hook` prints in a trial. A corpus that is named by its URL is not joined."""
    problem = ""
    try:
        if not url:
            LocalCorpus(repo)
        elif url.startswith("/") and not Path(url).exists():
            problem = f"{url} is not on this machine. Put the corpus on a server. {AGAIN}"
    except (LessonsError, OSError) as error:
        problem = str(error)
    return json.dumps({"problem": problem}) + "\n"


def try_hook(run: Run) -> str:
    """What is wrong, or nothing."""
    answer, complaint = _first_answer(run, {}, is_all=True)
    if "problem" not in answer:
        return f"Its hook gave no answer: {complaint or 'it may be an older release'}. {AGAIN}"
    return text(answer, "problem") and f"Its hook cannot open the corpus. {answer['problem']}"


def try_server(run: Run) -> str:
    answer, complaint = _first_answer(run, _GREETING)
    if field(answer, "result", "serverInfo"):
        return ""
    return f"Its server did not start: {complaint or 'it gave no answer'}. {AGAIN}"


def _first_answer(run: Run, request: object, is_all: bool = False) -> tuple[dict[str, object], str]:
    """The first line of output, and the last line of errors."""
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                run.words,
                cwd=run.folder,
                env={**os.environ, **dict(run.variables), IN_TRIAL: "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
            )
        except OSError as error:
            return {}, f"{run.words[0]} cannot be run ({error.strerror})"
        with process:
            assert process.stdin and process.stdout
            output, lines = process.stdout, []
            reader = threading.Thread(target=lambda: lines.append(output.readline()), daemon=True)
            reader.start()
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(request).encode() + b"\n")
            if is_all:  # a server would stop without answering
                process.stdin.close()
            reader.join(_SECONDS)
            is_late = reader.is_alive()
            process.kill()
        errors.seek(0)
        last = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
    if is_late:
        return {}, f"it took over {_SECONDS} seconds"
    answer = leading_object(b"".join(lines).decode(errors="replace"))
    return answer, one_line(Gate().redact(last), 200).rstrip(".")
