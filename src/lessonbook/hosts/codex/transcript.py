"""Codex writes a JSON Lines "rollout" for each session.

New releases record each command as a `CommandExecution` item and each model call as a
`token_usage_record`. Old ones have only function calls and running totals. A file can hold both.
"""

import re
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lessonbook.hosts.fields import (
    Outcome,
    content_text,
    count,
    exited,
    field,
    integer,
    items,
    leading_object,
    text,
)
from lessonbook.hosts.transcripts.lines import leading_rows, read_lines
from lessonbook.hosts.transcripts.model import (
    Call,
    Checkpoint,
    Place,
    Step,
    Usage,
    moment,
    storable,
)
from lessonbook.hosts.transcripts.stream import Reader, Row, remember

FILE_NAMES = ("*.jsonl",)
USUAL_PLACES = ("sessions/**/*.jsonl", "archived_sessions/**/*.jsonl")
_SHELL_TOOL = "exec_command"
_SHELL_TOOLS = (_SHELL_TOOL, "shell", "shell_command")
_POLL_TOOL = "write_stdin"


def read(path: Path, cursor: str | None) -> Iterator[Step | Usage | Checkpoint]:
    return read_lines(path, cursor, _Reader(), "Codex", _is_own)


def forks(path: Path) -> Iterator[tuple[str, str]]:
    """Each session in the file's first rows that has a parent, with that parent."""
    for row in leading_rows(path, lambda row: text(row, "type") == "session_meta"):
        if (id := text(row, "payload", "id")) and (parent := _parent(row.get("payload"))):
            yield storable(id), storable(parent)


def _parent(meta: object) -> str:
    spawned_by = text(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
    return text(meta, "forked_from_id") or spawned_by


def _is_own(row: Row) -> bool:
    return text(row, "type") in ("session_meta", "response_item", "event_msg") and "payload" in row


class _Reader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._session = self._ancestor = self._cwd = ""
        self._has_usage_records = False
        self._running: OrderedDict[str, str] = OrderedDict()  # call ids by process

    def read(self, row: Row) -> Iterator[Step | Usage]:
        payload = row.get("payload")
        kind = text(row, "type")
        if kind in ("event_msg", "response_item"):
            kind = text(payload, "type")
        place = Place(self._session, self._cwd, moment(row.get("timestamp")))
        if found := self._read(kind, payload, place):
            yield found

    def _read(self, kind: str, payload: object, place: Place) -> Step | Usage | None:
        match kind:
            case "session_meta":
                self._begin(payload)
            case "turn_context" if text(payload, "cwd"):
                self.keep_header(kind)
                self._cwd = text(payload, "cwd")
            case "token_usage_record" if id := text(payload, "response_id"):
                self.keep_header(kind)
                self._has_usage_records = True
                return _usage(place, id, field(payload, "usage"))
            case "token_count" if not self._has_usage_records:
                # The running total names the call, also where a fork replays the row.
                total = field(payload, "info", "total_token_usage")
                so_far = f"{count(total, 'input_tokens')}:{count(total, 'output_tokens')}"
                id = f"{self._ancestor}:{so_far}"
                usage = _usage(place, id, field(payload, "info", "last_token_usage"))
                return usage and replace(usage, ancestor=storable(self._ancestor))
            case "function_call" | "custom_tool_call":
                self._open(payload, place)
            case "function_call_output" | "custom_tool_call_output":
                return self._close(payload, place)
            case "item_completed" if text(payload, "item", "type") == "CommandExecution":
                return self._execution(field(payload, "item"), place)
        return None

    def _begin(self, meta: object) -> None:
        self.keep_header("ancestor" if self._session else "session")
        if not self._session:
            self._session, self._cwd = text(meta, "id"), text(meta, "cwd")
        self._ancestor = _parent(meta) or text(meta, "id")

    def _open(self, payload: object, place: Place) -> None:
        tool, arguments = text(payload, "name"), leading_object(field(payload, "arguments"))
        if tool == "exec":
            return  # JavaScript that calls the real tools; its commands come as items
        command = ""
        if tool in _SHELL_TOOLS:
            command = _script(arguments.get("cmd") or arguments.get("command"))
        elif tool == _POLL_TOOL:
            command = str(arguments.get("session_id"))
        self.open_call(text(payload, "call_id"), Call(tool, command, place.at))

    def _close(self, payload: object, place: Place) -> Step | None:
        id, result = text(payload, "call_id"), content_text(field(payload, "output"))
        header, _, output = result.partition("\nOutput:\n")
        running = re.search(r"^Process running with session ID (\d+)", header, re.MULTILINE)
        if running and self._running.get(running[1]) in (None, id):
            remember(self._running, running[1], id)
            self.extend_call(id)
            return None
        call = self.close_call(id)
        if call and call.tool not in (*_SHELL_TOOLS, _POLL_TOOL):
            return place.step(f"codex:{id}", call, Outcome(result, None, False))
        code = re.search(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})", header, re.M)
        if call and code and call.tool == _POLL_TOOL:
            id = self._running.pop(call.command, "")
            call = self.close_call(id)
        if not (call and code):
            return None
        return place.step(f"codex:{id}", call, exited(output, int(code[1])))

    def _execution(self, item: object, place: Place) -> Step | None:
        id = text(item, "id")
        self.close_call(id)
        if not id or text(item, "status") == "declined":
            return None
        folder = text(item, "cwd")
        if folder.startswith("file:///"):
            folder = url2pathname(urlsplit(folder).path)
        seconds = count(item, "duration", "secs") + count(item, "duration", "nanos") / 1e9
        return replace(place, cwd=folder or place.cwd).step(
            f"codex:{id}",
            Call(_SHELL_TOOL, _script(field(item, "command")), ""),
            exited(text(item, "aggregated_output"), integer(item, "exit_code")),
            seconds if field(item, "duration") else None,
        )


def _script(command: object) -> str:
    """What the agent typed, which in `bash -lc SCRIPT` is the last word."""
    words = [text(word) for word in items(command)]
    if len(words) > 2 and words[-2].lower() in ("-lc", "-c", "-command"):
        return words[-1]
    return text(command) or " ".join(words)


def _usage(place: Place, id: str, tokens: object) -> Usage | None:
    input, read, written, output = (
        count(tokens, f"{name}_tokens")
        for name in ("input", "cached_input", "cache_write_input", "output")
    )
    if not (input or output):
        return None
    return place.usage(f"codex:{id}", input - read - written, read, written, output)
