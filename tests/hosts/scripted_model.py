"""Runs a host against a model that asks for one shell command and then stops.

`python scripted_model.py LOG HOST_COMMAND...`, inside a network namespace of its own. Each request
to the model becomes a line of LOG.
"""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8765
COMMAND = "sh build.sh"
CALL = "call_scripted"
DONE = "That is all."
INPUT_TOKENS, OUTPUT_TOKENS = 100, 7


def anthropic(calls_tool):
    if calls_tool:
        block = {"type": "tool_use", "id": CALL, "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": COMMAND})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{calls_tool}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if calls_tool else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "model": "scripted", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def chat_completions(tool):
    delta = {"role": "assistant", "content": "" if tool else DONE}
    if tool:
        function = {"name": tool, "arguments": json.dumps({"command": COMMAND})}
        delta["tool_calls"] = [{"index": 0, "id": CALL, "type": "function", "function": function}]
    head = {"id": f"chat_{tool}", "object": "chat.completion.chunk", "model": "scripted"}
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [
        {**head, "choices": [{"index": 0, "delta": delta}]},
        {**head, "choices": [finish], "usage": usage},
    ]


def responses(calls_tool):
    if calls_tool:
        item = {"type": "function_call", "call_id": CALL, "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": COMMAND})
    else:
        content = [{"type": "output_text", "text": DONE}]
        item = {"type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{calls_tool}", "usage": usage}},
    ]


def gemini(calls_tool):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": COMMAND}}}
    content = {"role": "model", "parts": [call if calls_tool else {"text": DONE}]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


def events_for(path, request):
    calls_tool = bool(request.get("tools")) and COMMAND not in json.dumps(request)
    if path.endswith("/messages"):
        return anthropic(calls_tool)
    if path.endswith("/responses"):
        return responses(calls_tool)
    if path.endswith(":streamGenerateContent"):
        return gemini(calls_tool)
    if path.endswith("/chat/completions") and request.get("stream"):
        names = {tool["function"]["name"] for tool in request.get("tools", [])}
        return chat_completions(calls_tool and ("exec" if "exec" in names else "terminal"))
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
    sys.exit(subprocess.run(sys.argv[2:], stdin=subprocess.DEVNULL).returncode)
