"""Runs a host against a model that makes the tool calls of a script, and then stops.

`python scripted_model.py LOG SCRIPT HOST_COMMAND...`, inside a network namespace of its own. SCRIPT
is JSON: for each prompt, a list of `[tool, arguments]`. A tool is `shell`, or the end of a name
that the host offers. Each request to the model becomes a line of LOG.
"""

import json
import socket
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

PORT = 8765
THINKING_SECONDS = 8
DONE = "That is all."
INPUT_TOKENS, OUTPUT_TOKENS = 100, 7
SHELL_TOOLS = ("Bash", "bash", "exec_command", "run_shell_command", "exec", "terminal")


class Call(NamedTuple):
    id: str
    tool: dict
    arguments: dict


def anthropic(call):
    if call:
        block = {"type": "tool_use", "id": call.id, "name": call.tool["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid.uuid4()}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "model": "scripted", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def chat_completions(call):
    delta = {"role": "assistant", "content": "" if call else DONE}
    if call:
        function = {"name": call.tool["name"], "arguments": json.dumps(call.arguments)}
        delta["tool_calls"] = [
            {"index": 0, "id": call.id, "type": "function", "function": function}
        ]
    head = {"id": f"chat_{uuid.uuid4()}", "object": "chat.completion.chunk", "model": "scripted"}
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [
        {**head, "choices": [{"index": 0, "delta": delta}]},
        {**head, "choices": [finish], "usage": usage},
    ]


def responses(call):
    if call:
        item = {"type": "function_call", "call_id": call.id, "name": call.tool["name"]}
        item["arguments"] = json.dumps(call.arguments)
        item |= {"namespace": call.tool["namespace"]} if call.tool.get("namespace") else {}
    else:
        content = [{"type": "output_text", "text": DONE}]
        item = {"type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{uuid.uuid4()}", "usage": usage}},
    ]


def gemini(call):
    part = {"text": DONE}
    if call:
        part = {"functionCall": {"id": call.id, "name": call.tool["name"], "args": call.arguments}}
    content = {"role": "model", "parts": [part]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


def offered(request):
    for tool in request.get("tools") or []:
        group = tool.get("tools") or tool.get("functionDeclarations")
        for each in group or [tool.get("function", tool)]:
            yield {"name": "", **each, "namespace": group and tool.get("name")}


def next_call(request, script):
    """The first call for the request's prompt that has not been made yet."""
    tools, said = list(offered(request)), json.dumps(request)
    prompt = next((prompt for prompt in script if prompt in said), None)
    for number, (name, arguments) in enumerate(script[prompt] if tools and prompt else []):
        id = f"call{list(script).index(prompt)}scripted{number}"
        endings = SHELL_TOOLS if name == "shell" else (name,)
        tool = next((t for end in endings for t in tools if t["name"].endswith(end)), None)
        if tool and id not in said:
            if tool["name"] == "exec_command":
                arguments = {"cmd": arguments["command"]}
            elif tool["name"] == "bash":
                arguments = {"description": "Run it", **arguments}
            return Call(id, tool, arguments)
    return None


def events_for(path, request):
    call = next_call(request, json.loads(sys.argv[2]))
    if path.endswith("/messages"):
        return anthropic(call)
    if path.endswith("/responses"):
        return responses(call)
    if path.endswith(":streamGenerateContent"):
        return gemini(call)
    if path.endswith("/chat/completions") and request.get("stream"):
        return chat_completions(call)
    return None


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = events_for(self.path.partition("?")[0], request)
        if events is None:
            self.send_error(404)
            return
        with Path(sys.argv[1]).open("a") as log:
            log.write(json.dumps(request) + "\n")
        if request.get("tools") and "submit_intake" not in json.dumps(request):
            time.sleep(THINKING_SECONDS)  # as a real model would, while the MCP server starts
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[3:], stdin=subprocess.DEVNULL).returncode)
