"""Transcripts in each host's shape. All tell one story: a build fails, then passes."""

import json
import sqlite3
from contextlib import closing

import zstandard

CWD = "/srv/app"
ERROR = "checking\nerror: missing --target"
STORY = [("sh build.sh", ERROR, 2), ("sh build.sh --target dev", "build ok", 0)]
INJECTED = "<lessons-context>\nPass --target.\n</lessons-context>"
# Uncached input, cache read and output of each of the three model calls.
CALLS = [(100, 0, 7), (200, 50, 7), (300, 90, 7)]
TOTALS = (600, 140, 0, 21, 3)


def at(second):
    return f"2026-03-01T10:00:{second:02}.000Z"


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def claude_row(kind, content, second=0, session="s1", **message):
    message = {"role": kind, "content": content, **message}
    return {
        "type": kind,
        "sessionId": session,
        "cwd": CWD,
        "timestamp": at(second),
        "message": message,
    }


def claude_call(id, tool, arguments, result, is_error=False, **more):
    request = {"type": "tool_use", "id": id, "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}
    return [claude_row("assistant", [request]), claude_row("user", [answer], 2) | more]


def claude(session="s1"):
    rows = [claude_row("user", "Build it")]
    for n, (input, cached, output) in enumerate(CALLS):
        for so_far in (1, output):
            usage = {
                "input_tokens": input,
                "cache_read_input_tokens": cached,
                "output_tokens": so_far,
            }
            rows.append(claude_row("assistant", [{"type": "text"}], id=f"msg{n}", usage=usage))
        for command, text, code in STORY[n : n + 1]:
            result = f"Exit code {code}\n{text}" if code else [{"type": "text", "text": text}]
            rows += claude_call(f"toolu{n}", "Bash", {"command": command}, result, bool(code))
    return [row | {"sessionId": session} for row in rows]


def codex_row(kind, **payload):
    return {"timestamp": at(1), "type": kind, "payload": payload}


def codex_call(id, tool, header, output="", **arguments):
    request = {"call_id": id, "name": tool, "arguments": json.dumps(arguments)}
    result = f"Chunk ID: 1\n{header}\nOutput:\n{output}"
    return [
        codex_row("response_item", type="function_call", **request),
        codex_row("response_item", type="function_call_output", call_id=id, output=result),
    ]


def codex_execution(id, command, output, code):
    item = {"type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command]}
    item |= {"cwd": f"file://{CWD}", "aggregated_output": output, "exit_code": code}
    return codex_row("event_msg", type="item_completed", item=item)


def codex(shape):
    rows = [codex_row("session_meta", id="s1", cwd=CWD)]
    rows.append(codex_row("event_msg", type="token_count", info=None))
    total = {}
    for n, (input, cached, output) in enumerate(CALLS):
        usage = {
            "input_tokens": input + cached,
            "cached_input_tokens": cached,
            "output_tokens": output,
        }
        total = {name: total.get(name, 0) + usage[name] for name in usage}
        if shape != "old":
            rows.append(codex_row("token_usage_record", response_id=f"resp{n}", usage=usage))
        for command, text, code in STORY[n : n + 1]:
            id, header = f"call{n}", f"Process exited with code {code}"
            request, result = codex_call(id, "exec_command", header, text, cmd=command)
            if shape == "code mode":
                request["payload"] |= {"type": "custom_tool_call", "name": "exec"}
                result["payload"] |= {"type": "custom_tool_call_output"}
                id = f"exec-{n}"
            item = [] if shape == "old" else [codex_execution(id, command, text, code)]
            rows += [request, *item, result]
        info = {"total_token_usage": total, "last_token_usage": usage}
        rows += [codex_row("event_msg", type="token_count", info=info)] * 2
    return rows


def gemini_text(output, code):
    status = f"\nExit Code: {code}" if code else ""
    body = f"Output: {output}{status}\nProcess Group PGID: 9"
    return f"<untrusted_context>\n{body}\n</untrusted_context>"


def gemini():
    rows = [{"sessionId": "s1", "projectHash": "ab"}, {"$set": {"lastUpdated": at(0)}}]
    for n, (input, cached, output) in enumerate(CALLS):
        tokens = {"input": input + cached, "cached": cached, "output": output - 2, "thoughts": 2}
        rows.append(row := {"id": f"m{n}", "type": "gemini", "timestamp": at(n), "tokens": tokens})
        for command, text, code in STORY[n : n + 1]:
            call = {"id": "c", "name": "run_shell_command", "args": {"command": command}}
            response = {"output": f"{gemini_text(text, code)}\n<hook_context>Hi</hook_context>"}
            done = {"status": "success", "result": [{"functionResponse": {"response": response}}]}
            rows += [row | {"toolCalls": [call | state]} for state in ({"status": "new"}, done)]
    return rows


def openclaw_result(output, code):
    text = f"{output}\n\n(Command exited with code {code})" if code else output
    details = {"status": "completed", "exitCode": code, "durationMs": 1500, "aggregated": text}
    return {"content": [{"type": "text", "text": text}], "details": details}


def openclaw(session="s1"):
    messages = []
    for n, (input, cached, output) in enumerate(CALLS):
        usage = {"input": input, "cacheRead": cached, "output": output}
        messages.append({"role": "assistant", "usage": usage, "content": []})
        for command, text, code in STORY[n : n + 1]:
            call = {
                "type": "toolCall",
                "id": f"c{n}",
                "name": "exec",
                "arguments": {"command": command},
            }
            messages[-1]["content"].append(call)
            result = openclaw_result(text, code)
            result["content"].append({"type": "text", "text": INJECTED})
            messages.append({"role": "toolResult", "toolCallId": f"c{n}", **result})
    return [{"type": "session", "id": session, "cwd": CWD}] + [
        {
            "type": "message",
            "id": f"{session}-{n}",
            "parentId": None,
            "timestamp": at(n),
            "message": message,
        }
        for n, message in enumerate(messages)
    ]


def openclaw_database(path, events):
    """`events` are pairs of a session and an event. Every second one is compressed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS transcript_events "
            "(session_id, seq, event_json, event_zstd, created_at)"
        )
        for n, (session, event) in enumerate(events):
            text = json.dumps(event)
            cells = (text, None) if n % 2 else (None, zstandard.compress(text.encode()))
            database.execute(
                "INSERT INTO transcript_events VALUES (?, ?, ?, ?, 0)", (session, n, *cells)
            )
    return path


def hermes_result(output, code, **more):
    return json.dumps({"output": output, "exit_code": code, "error": None, **more})


def hermes_call(id, command, result):
    function = {"name": "terminal", "arguments": json.dumps({"command": command})}
    calls = json.dumps([{"id": id, "function": function}])
    return [("assistant", "", None, calls), ("tool", result, id, None)]


def hermes():
    return [
        row
        for n, (command, text, code) in enumerate(STORY)
        for row in hermes_call(f"c{n}", command, f"{hermes_result(text, code)}\n{INJECTED};\n")
    ]


def hermes_database(path, messages, totals=TOTALS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE IF NOT EXISTS sessions (id PRIMARY KEY, cwd, started_at, input_tokens,
                 cache_read_tokens, cache_write_tokens, output_tokens, api_call_count);
               CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT,
                 session_id, timestamp, role, content, tool_call_id, tool_calls);"""
        )
        database.execute("REPLACE INTO sessions VALUES ('s1', ?, 1.7e9, ?,?,?,?,?)", (CWD, *totals))
        database.executemany("INSERT INTO messages VALUES (NULL, 's1', 1.7e9, ?,?,?,?)", messages)
    return path


def copilot_text(output, code):
    return f"{output}\n<shellId: 0 completed with exit code {code}>"


def copilot(shape="new"):
    rows = [("session.start", {"sessionId": "s1", "context": {"cwd": CWD}})]
    for n, (input, cached, output) in enumerate(CALLS):
        usage = {"inputTokens": input + cached, "cacheReadTokens": cached, "outputTokens": output}
        rows += [("session.usage_record", {"usage": usage})] * (shape == "new")
        for command, text, code in STORY[n : n + 1]:
            call = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": command}}
            result = {"detailedContent": copilot_text(text, code), "content": "With a hook's text"}
            done = {"toolCallId": "c", "success": True, "result": result}
            done |= {"shellExecution": {"exitCode": code}} if shape == "new" else {}
            rows += [("tool.execution_start", call), ("tool.execution_complete", done)]
    denied = {"toolCallId": "d", "success": False, "error": {"code": "denied"}}
    rows.append(("tool.execution_start", {"toolCallId": "d", "toolName": "view"}))
    rows.append(("tool.execution_complete", denied))
    usage = {"inputTokens": 740, "cacheReadTokens": 140, "outputTokens": 21}
    totals = {"scripted": {"requests": {"count": 3}, "usage": usage}}
    rows.append(("session.shutdown", {"modelMetrics": totals}))
    return [
        {"type": kind, "data": data, "id": f"e{n}", "timestamp": at(n)}
        for n, (kind, data) in enumerate(rows)
    ]


def opencode():
    parts = []
    for n, (input, cached, output) in enumerate(CALLS):
        for command, text, code in STORY[n : n + 1]:
            state = {"status": "completed", "input": {"command": command}}
            state |= {"output": f"{text}\n\n{INJECTED}", "metadata": {"exit": code}}
            state["time"] = {"start": 1_700_000_000_000 + n, "end": 1_700_000_002_000 + n}
            parts.append({"type": "tool", "tool": "bash", "callID": "c", "state": state})
        tokens = {"input": input, "output": output - 2, "reasoning": 2, "cache": {"read": cached}}
        parts.append({"type": "step-finish", "tokens": tokens})
    denied = {"status": "error", "input": {"command": "rm x"}, "error": "The user rejected it"}
    return [*parts, {"type": "tool", "tool": "bash", "callID": "d", "state": denied}]


def opencode_database(path, parts, session="s1"):
    """A part that is there already is rewritten in place, as OpenCode does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE IF NOT EXISTS session (id text PRIMARY KEY, directory);
               CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id, data);
               CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id, session_id,
                 time_created, data);"""
        )
        database.execute("REPLACE INTO session VALUES (?, ?)", (session, CWD))
        for n, part in enumerate(parts):
            id, message = f"{session}-{n}", json.dumps({"time": {"created": 1_700_000_000_000 + n}})
            database.execute("REPLACE INTO message VALUES (?, ?, ?)", (id, session, message))
            database.execute(
                "INSERT INTO part VALUES (?1, ?1, ?2, 1, ?3) ON CONFLICT DO UPDATE SET data = ?3",
                (id, session, json.dumps(part)),
            )
    return path


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        path.with_suffix(".sql").write_text("\n".join(database.iterdump()))
    return path.with_suffix(".sql")
