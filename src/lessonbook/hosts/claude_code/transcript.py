"""Claude Code writes a JSON Lines file for each session and each subagent."""

from collections.abc import Iterator
from pathlib import Path

from lessonbook.hosts.claude_code import SHELL_TOOLS, failure, success
from lessonbook.hosts.fields import Outcome, content_text, count, field, items, text
from lessonbook.hosts.transcripts.lines import read_lines
from lessonbook.hosts.transcripts.model import Call, Checkpoint, Place, Step, Usage, moment
from lessonbook.hosts.transcripts.stream import Reader, Row

FILE_NAMES = ("*.jsonl",)
USUAL_PLACES = ("projects/**/*.jsonl",)
_TOKENS = ("input", "cache_read_input", "cache_creation_input", "output")


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    return read_lines(path, cursor, _Reader(), "Claude Code", _is_own)


def _is_own(row: Row) -> bool:
    kind = text(row, "type")
    return kind in ("summary", "file-history-snapshot") or bool(kind and text(row, "sessionId"))


class _Reader(Reader):
    def read(self, row: Row) -> Iterator[Step | Usage]:
        kind = text(row, "type")
        if kind not in ("assistant", "user"):
            return
        place = Place(text(row, "sessionId"), text(row, "cwd"), moment(row.get("timestamp")))
        tokens = [count(row, "message", "usage", f"{name}_tokens") for name in _TOKENS]
        if any(tokens) and (id := text(row, "message", "id")):
            yield place.usage(f"claude-code:{id}", *tokens)
        for block in items(row, "message", "content"):
            if text(block, "type") == "tool_use":
                tool = text(block, "name")
                command = text(block, "input", "command") if tool in SHELL_TOOLS else ""
                self.open_call(text(block, "id"), Call(tool, command, place.at))
            elif text(block, "type") == "tool_result":
                id = text(block, "tool_use_id")
                if (call := self.close_call(id)) and (outcome := _outcome(call, block, row)):
                    yield place.step(f"claude-code:{id}", call, outcome)


def _outcome(call: Call, result: Row, row: Row) -> Outcome | None:
    output, is_error = content_text(result.get("content")), result.get("is_error") is True
    if row.get("toolDenialKind"):
        return None
    if call.tool not in SHELL_TOOLS:
        return Outcome(output, None, is_error)
    return failure(output) if is_error else success(output, field(row, "toolUseResult"))
