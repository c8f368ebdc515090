"""Gemini CLI writes JSON Lines, and writes a message again each time it progresses."""

from collections.abc import Iterator
from pathlib import Path

from lessonbook.hosts.fields import Outcome, count, field, items, text
from lessonbook.hosts.gemini import SHELL_TOOL, shell_outcome
from lessonbook.hosts.transcripts.lines import read_lines
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Place, Step, Usage, moment
from lessonbook.hosts.transcripts.stream import Reader, Row

FILE_NAMES = ("*.jsonl",)
USUAL_PLACES = ("tmp/*/chats/**/*.jsonl",)


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    markers = (folder / ".project_root" for folder in path.parents[:3])
    cwd = next((file.read_text("utf-8", "replace") for file in markers if file.is_file()), "")
    return read_lines(path, cursor, _Reader(cwd.strip()), "Gemini CLI", _is_header)


def _is_header(row: Row) -> bool:
    return "sessionId" in row and "projectHash" in row


class _Reader(Reader):
    def __init__(self, cwd: str) -> None:
        super().__init__()
        self._cwd, self._session = cwd, ""

    def read(self, row: Row) -> Iterator[Step | Usage]:
        if _is_header(row):
            self.keep_header("session")
            self._session = text(row, "sessionId")
        if text(row, "type") != "gemini":
            return
        id, at = f"gemini:{text(row, 'id')}", moment(row.get("timestamp"))
        input, tool, cached, output, thoughts = (
            count(row, "tokens", name) for name in ("input", "tool", "cached", "output", "thoughts")
        )
        if input or output:
            place = Place(self._session, self._cwd, at)
            yield place.usage(id, input + tool - cached, cached, 0, output + thoughts)
        for call in items(row, "toolCalls"):
            if outcome := _outcome(call):
                name = text(call, "name")
                command = text(call, "args", "command") if name == SHELL_TOOL else ""
                place = Place(self._session, self._cwd, moment(field(call, "timestamp")) or at)
                yield place.step(f"{id}:{text(call, 'id')}", Call(name, command, at), outcome)


def _outcome(call: object) -> Outcome | None:
    status = text(call, "status")
    responses = [field(part, "functionResponse", "response") for part in items(call, "result")]
    output = "\n".join(text(part, "output") or text(part, "error") for part in responses)
    if text(call, "name") == SHELL_TOOL:
        return shell_outcome(output) if status == "success" else None
    return Outcome(output, None, status == "error") if status in ("success", "error") else None
