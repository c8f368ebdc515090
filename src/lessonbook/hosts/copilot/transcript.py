"""Copilot CLI writes a JSON Lines file of events for each session, with its sub-agents in it."""

from collections.abc import Iterator
from pathlib import Path

from lessonbook.hosts.copilot import SHELL_TOOLS, shell_outcome, stored_output
from lessonbook.hosts.fields import Outcome, count, exited, field, integer, text
from lessonbook.hosts.transcripts.lines import read_lines
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Place, Step, Usage, moment
from lessonbook.hosts.transcripts.stream import Reader, Row

FILE_NAMES = ("*.jsonl",)
USUAL_PLACES = ("session-state/*/events.jsonl",)
_TOKENS = ("input", "cacheRead", "cacheWrite", "output")


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    return read_lines(path, cursor, _Reader(), "Copilot CLI", _is_own)


def _is_own(row: Row) -> bool:
    return text(row, "type").startswith(("session.", "tool.execution_")) and "data" in row


class _Reader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._session = self._cwd = ""
        self._has_usage_records = False

    def read(self, row: Row) -> Iterator[Step | Usage]:
        kind, data = text(row, "type"), row.get("data")
        place = Place(self._session, self._cwd, moment(row.get("timestamp")))
        # Some providers number their calls from 0 in each session.
        key, id = f"copilot:{text(row, 'id') or self._session}", text(data, "toolCallId")
        match kind:
            case "session.start" | "session.resume" | "session.context_changed":
                self.keep_header(kind)
                self._session = self._session or text(data, "sessionId")
                self._cwd = text(data, "context", "cwd") or text(data, "cwd") or self._cwd
            case "session.usage_record":
                self.keep_header(kind)
                self._has_usage_records = True
                yield from _usage(place, key, field(data, "usage"), 1)
            case "session.shutdown" if not self._has_usage_records:  # older releases have no others
                models = field(data, "modelMetrics")
                for model, totals in models.items() if isinstance(models, dict) else ():
                    key, calls = (
                        f"copilot:{self._session}:{model}",
                        count(totals, "requests", "count"),
                    )
                    yield from _usage(place, key, field(totals, "usage"), calls)
            case "tool.execution_start":
                tool = text(data, "toolName")
                command = text(data, "arguments", "command") if tool in SHELL_TOOLS else ""
                self.open_call(id, Call(tool, command, place.at))
            case "tool.execution_complete":
                if (call := self.close_call(id)) and (outcome := _outcome(call, data)):
                    yield place.step(f"{key}:{id}", call, outcome)


def _usage(place: Place, key: str, tokens: object, calls: int) -> Iterator[Usage]:
    input, read, written, output = (count(tokens, f"{name}Tokens") for name in _TOKENS)
    if input or output:
        yield place.usage(key, input - read - written, read, written, output, calls)


def _outcome(call: Call, data: object) -> Outcome | None:
    failed = field(data, "success") is False
    if text(data, "error", "code") in ("denied", "rejected"):
        return None
    output = stored_output(field(data, "result"))
    if call.tool not in SHELL_TOOLS:
        return Outcome(output or text(data, "error", "message"), None, failed)
    outcome, code = shell_outcome(output), integer(data, "shellExecution", "exitCode")
    if code is None:
        return None if failed else outcome
    return exited(outcome.output, code)
